// Package outcome words a result for a test framework's failure message.
package outcome

import (
	"cmp"
	"fmt"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Describe gives what was seen, the request, the cause and the fix, a line each.
func Describe(result report.Result) string {
	text := fmt.Sprintf("%s: %s", cmp.Or(string(result.Violation), string(result.Outcome)), result.Message)
	if result.Evidence != nil {
		text += "\nrequest " + result.Evidence.Request
	}
	if result.Cause != "" {
		text += fmt.Sprintf("\ncause   %s\nfix     %s", result.Cause, result.Remedy)
	}
	return text
}
