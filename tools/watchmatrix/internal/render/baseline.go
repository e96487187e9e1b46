package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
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
		changes := c.Of(kind)
		group := changeGroup{Title: fmt.Sprintf("%s (%d)", title, len(changes)), Tone: tone}
		group.Lines = xslices.Map(xslices.GroupBy(changes, withoutResource), changeLine)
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

// changeLine describes changes that differ only in their resource.
func changeLine(changes []report.Change) string {
	c := changes[0]
	resources := firstFew(xslices.Distinct(changes, func(c report.Change) string { return c.Resource }), listedResources)
	move := cmp.Or(string(c.Before), "absent") + " → " + cmp.Or(string(c.After), "absent")
	return words(" ", string(c.Cell), string(c.Scenario), prefixed("on ", resources)) + ": " + words(" ", move, bracketed(string(c.Violation)))
}

func withoutResource(c report.Change) report.Change {
	c.Resource = ""
	return c
}
