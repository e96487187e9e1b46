package cli

import (
	"errors"
	"fmt"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

// publication says where a report goes and how it is judged.
type publication struct {
	// out is the folder for the report's files. Empty means none.
	out    string
	strict bool
	// unstored is why some of the results could not be saved earlier.
	unstored error
}

// publish writes a report in every form and returns its exit status. The verdicts reach the screen even if no
// file can be written; the status is then at least "could not be run".
func (a *app) publish(rep report.Report, to publication) error {
	options := render.Options{Strict: to.strict, Color: a.colourful()}
	trouble := to.unstored
	if to.out != "" {
		trouble = errors.Join(trouble, render.Files(to.out, rep, options))
	}
	if a.getenv("GITHUB_ACTIONS") == "true" {
		trouble = errors.Join(trouble, render.Actions(a.stdout, a.getenv("GITHUB_STEP_SUMMARY"), rep, options))
	}
	trouble = errors.Join(trouble, render.Text(a.stdout, rep, options))

	status := exitStatus(rep.Verdict(to.strict).ExitStatus)
	if trouble != nil {
		a.complain(trouble)
		if status == exitOK {
			status = exitNotJudged
			fmt.Fprintf(a.stdout, "But the results could not all be saved, so the exit status is %d\n", status)
		}
	}
	return status
}
