package trial

import (
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// FailWith is Check for a finding that rests on more than one request, and so brings its own evidence.
func (t *T) FailWith(finding history.Finding, evidence report.Evidence, since time.Time) {
	end := t.failure(Exchange{Sent: since}, finding)
	end.Evidence = &evidence
	panic(end)
}
