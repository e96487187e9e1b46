package render

import (
	"cmp"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

type baselineView struct {
	// Source says which run the baseline was.
	Source string
	Groups []changeGroup
}

type changeGroup struct {
	Title string
	Tone  report.Outcome
	Lines []string
}

func newBaselineView(c report.Comparison) *baselineView {
	b := &baselineView{Source: words(" · ",
		prefixed("watchmatrix ", c.Tool), timestamp(c.Started), prefixed("a partial run: ", strings.Join(c.Gaps, "; ")))}
	add := func(kind report.ChangeKind, title string, tone report.Outcome) {
		group := changeGroup{Title: title, Tone: tone}
		for _, change := range c.Of(kind) {
			group.Lines = append(group.Lines, changeLine(change))
		}
		if len(group.Lines) > 0 {
			b.Groups = append(b.Groups, group)
		}
	}
	add(report.NewlyFailing, "Newly failing", report.Fail)
	add(report.NewlyFixed, "Newly fixed", report.Pass)
	add(report.Added, "Added", report.Skip)
	add(report.Removed, "Removed", report.Skip)
	add(report.Changed, "Otherwise changed", report.Error)
	return b
}

func changeLine(c report.Change) string {
	move := cmp.Or(string(c.Before), "absent") + " → " + cmp.Or(string(c.After), "absent")
	return words(" ", string(c.Cell), string(c.Scenario), c.Resource) + ": " + words(" ", move, bracketed(string(c.Violation)))
}
