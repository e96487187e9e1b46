package render

import "github.com/watchmatrix/watchmatrix/internal/resultfile"

// retries lists, a line each, what had to be done again before the cell's verdicts were reached.
func (c *cellView) retries() (lines []string) {
	resent := 0
	for _, r := range c.Results {
		resent += r.Resent
		for _, reason := range r.Retries {
			lines = append(lines, r.Name()+" was retried: "+reason)
		}
	}
	if resent > 0 {
		lines = append(lines, plural(resent, "request")+" had to be sent again, after a gateway's refusal, a broken connection or a failed write")
	}
	return lines
}

func (t *terminal) retries(cell *cellView) {
	lines := cell.retries()
	if len(lines) == 0 {
		return
	}
	t.line("Tried again in ", Clean(cell.Label()))
	const most = 12
	for _, line := range lines[:min(len(lines), most)] {
		t.line("  ", Clean(line))
	}
	if len(lines) > most {
		t.line("  and ", plural(len(lines)-most, "more line"), ", in ", resultfile.HTML)
	}
	t.line()
}
