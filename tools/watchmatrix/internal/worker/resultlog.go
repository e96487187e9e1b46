package worker

import (
	"fmt"
	"io"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// resultLog notes each result and what comes next, so that the log of a worker that hangs or dies shows how far it came.
type resultLog struct {
	to  io.Writer
	due []scenarios.Scenario
}

func (l *resultLog) add(result report.Result) {
	if i := slices.IndexFunc(l.due, func(s scenarios.Scenario) bool { return s.ID == result.Scenario }); i >= 0 {
		l.due = slices.Delete(l.due, i, i+1)
	}
	line := fmt.Sprintf("%-5s %s in %d ms", result.Outcome, result.Scenario, result.DurationMS)
	if len(l.due) > 0 {
		line += "; waiting for " + string(l.due[0].ID)
	}
	fmt.Fprintln(l.to, line)
}
