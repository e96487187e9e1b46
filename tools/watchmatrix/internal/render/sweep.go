package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// IsSwept holds for a result of the sweep, which asks the same of every resource in a cluster.
func (r resultView) IsSwept() bool {
	scenario, _ := r.definition()
	return r.Resource != "" && scenario.Scope == scenarios.ScopeEachResource
}

// answer is the resources of a sweep that answered in the same way.
type answer struct {
	Outcome report.Outcome
	How     string
	Count   int
	APIs    []api
}

// api is some of the resources of one APIService.
type api struct {
	Name    string
	Results []resultView
}

func (a api) Resources() []string {
	return xslices.Distinct(a.Results, func(r resultView) string { return r.Resource })
}

// shortNames leaves out the group, which the APIService's name gives.
func (a api) shortNames() []string {
	_, group, _ := strings.Cut(a.Name, ".")
	return xslices.Distinct(a.Results, func(r resultView) string {
		return strings.TrimSuffix(strings.TrimSuffix(r.Resource, "."+a.Name), prefixed(".", group))
	})
}

func byAPI(results []resultView) []api {
	var apis []api
	for _, group := range xslices.GroupBy(results, func(r resultView) string { return r.APIService }) {
		apis = append(apis, api{cmp.Or(strings.TrimSuffix(group[0].APIService, "."), "resources"), group})
	}
	// The core and built-in groups have the fewest dots, and come before the custom ones.
	slices.SortStableFunc(apis, func(a, b api) int { return strings.Count(a.Name, ".") - strings.Count(b.Name, ".") })
	return apis
}

// Answers groups the results of the sweep, the worst first.
func (c *cellView) Answers() []answer {
	// The sweep only reads, so its pass is not the last word on a resource.
	failed := xslices.Filter(c.Scenarios(), func(r resultView) bool { return r.Outcome == report.Fail })
	type verdict struct {
		outcome report.Outcome
		how     string
	}
	judge := func(r resultView) verdict {
		switch {
		case r.Outcome != report.Pass:
			return verdict{r.Outcome, words(": ", verb(r.Outcome), string(r.Violation))}
		case slices.ContainsFunc(failed, func(other resultView) bool { return other.Resource == r.Resource }):
			return verdict{report.Fail, "can be read, but failed other scenarios"}
		case len(failed) > 0:
			return verdict{report.Pass, "passed the read-only probes" + r.streaming()}
		case r.streaming() == "":
			return verdict{report.Pass, verb(report.Pass)}
		}
		return verdict{report.Pass, "work" + r.streaming()}
	}
	var answers []answer
	for _, group := range xslices.GroupBy(xslices.Filter(c.Results, resultView.IsSwept), judge) {
		v := judge(group[0])
		answers = append(answers, answer{v.outcome, v.how, len(api{Results: group}.Resources()), byAPI(group)})
	}
	severity := func(a answer) int { return report.Result{Outcome: a.Outcome}.Severity() }
	slices.SortStableFunc(answers, func(a, b answer) int { return severity(b) - severity(a) })
	return answers
}

// streaming says how a resource that passed took a streaming list, worded to follow a verb.
func (r resultView) streaming() string {
	switch r.WatchList {
	case report.Refused:
		return ", and offer no streaming lists, which is harmless: clients use LIST"
	case report.Streamed:
		return ", streaming lists included"
	}
	return ""
}

// The most that a summary lists. The files hold everything.
const (
	listedAPIs      = 12
	listedResources = 6
)

func apiLines(prefix string, apis []api) []string {
	var lines []string
	for _, a := range apis[:min(len(apis), listedAPIs)] {
		lines = append(lines, prefix+a.Name+": "+firstFew(a.shortNames(), listedResources))
	}
	if rest := len(apis) - listedAPIs; rest > 0 {
		lines = append(lines, fmt.Sprintf("and %s, listed in %s", plural(rest, "more APIService"), resultfile.HTML))
	}
	return lines
}

// APISummary counts the resources of the first few APIServices, on one line.
func (a answer) APISummary() string {
	counts := xslices.Map(a.APIs, func(api api) string { return fmt.Sprintf("%s (%d)", api.Name, len(api.Resources())) })
	return firstFew(counts, listedResources)
}

// IsNotable holds for the resources that a reader wants by name. Refusals are, if others stream.
func (c *cellView) IsNotable(a answer) bool {
	streams := func(r resultView) bool { return r.WatchList == report.Streamed }
	return a.Outcome != report.Skip && (a.Outcome != report.Pass ||
		a.APIs[0].Results[0].WatchList == report.Refused && slices.ContainsFunc(c.Results, streams))
}
