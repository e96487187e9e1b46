package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

type resultView struct {
	*report.Result
	Cell   *cellView
	Anchor string
}

// definition is the scenario in the catalogue, which has none for a test of the user's own.
func (r resultView) definition() (scenarios.Scenario, bool) {
	scenario, found := r.Cell.catalogue[r.Scenario]
	return scenario, found
}

func (r resultView) Name() string { return words(" ", string(r.Scenario), r.Resource) }

func (r resultView) Badge() string { return strings.ToUpper(string(r.Outcome)) }

func (r resultView) Took() string { return duration(float64(r.DurationMS)) }

func (r resultView) isUnexpectedPass() bool { return r.Outcome == report.Pass && !r.Expected }

func (r resultView) isTrouble() bool { return r.Outcome != report.Pass || !r.Expected }

// NeedsAttention holds for a failure, an error and an unexpected pass.
func (r resultView) NeedsAttention() bool { return r.isTrouble() && r.Outcome != report.Skip }

// isCutShort holds for a scenario that the cell's problem kept from running.
func (r resultView) isCutShort() bool { return r.Message == report.NoResult && r.Cell.Problem != "" }

// Mark says how the result stands to the known issues.
func (r resultView) Mark() string {
	switch {
	case r.isUnexpectedPass():
		return "unexpected: a known issue passed"
	case r.Outcome == report.Skip && r.Inapplicable:
		return "does not apply"
	case r.Outcome == report.Skip:
		return "untested"
	case r.Outcome != report.Fail:
		return ""
	case r.Expected:
		return "known issue"
	case r.KnownIssue != nil && r.KnownIssue.Violation != r.Violation:
		return fmt.Sprintf("unexpected: the known issue is %s, this is %s", r.KnownIssue.Violation, r.Violation)
	case r.KnownIssue != nil:
		return "unexpected: a known issue, but not in every run"
	}
	return ""
}

// Runs is "failed 3 of 10" and the like for a scenario that was repeated.
func (r resultView) Runs() string {
	total := 0
	for _, n := range r.Repeats {
		total += n
	}
	return tally(r.Repeats, fmt.Sprintf("%%s %%d of %d", total))
}

// Tags are the short remarks beside a result.
func (r resultView) Tags() []string {
	tags := []string{string(r.Violation), r.Mark(), prefixed("WatchList ", r.watchList()), r.Runs()}
	if r.NoRequest {
		tags = append(tags, "no request")
	}
	return nonEmpty(tags...)
}

func (r resultView) Request() string {
	if r.Evidence == nil {
		return ""
	}
	return r.Evidence.Request
}

func (r resultView) status() int {
	if r.Evidence == nil {
		return 0
	}
	return r.Evidence.Status
}

func (r resultView) cause() string {
	switch {
	case r.isUnexpectedPass():
		return "a known issue expects a failure here, and there was none"
	case r.Outcome == report.Fail && r.Expected && r.KnownIssue != nil:
		return cmp.Or(r.Cause, r.KnownIssue.Cause)
	}
	return r.Cause
}

// knownAs is the known issue's own account, where that adds to the diagnosis.
func (r resultView) knownAs() string {
	if r.KnownIssue == nil || r.KnownIssue.Cause == r.cause() {
		return ""
	}
	return r.KnownIssue.Cause
}

func (r resultView) remedy() string {
	if r.isUnexpectedPass() {
		return "if the fault is gone, remove or narrow the known issue"
	}
	return r.Remedy
}

func (r resultView) link() string {
	if r.KnownIssue == nil {
		return ""
	}
	return r.KnownIssue.Link
}
