package trial

import (
	"fmt"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Inapplicablef ends a scenario that has no meaning on the target. Unlike Skipf, it leaves nothing untested.
func (t *T) Inapplicablef(format string, args ...any) {
	panic(ending{kind: skipped, Result: report.Result{Outcome: report.Skip, Inapplicable: true, Message: fmt.Sprintf(format, args...)}})
}
