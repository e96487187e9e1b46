package matrix

import (
	_ "embed"
	"path"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// KnownIssue says that a scenario is expected to fail, and how. It never changes an outcome.
type KnownIssue struct {
	// Scenario is a scenario's ID, or a pattern such as "watchlist/*".
	Scenario string `json:"scenario"`
	// Violation is the code that the failure must have.
	Violation string    `json:"violation"`
	Cause     string    `json:"cause,omitempty"`
	Link      string    `json:"link,omitempty"`
	When      Condition `json:"when,omitzero"`
	// Context and Resource narrow a known issue of live clusters.
	Context  string `json:"context,omitempty"`
	Resource string `json:"resource,omitempty"`
}

// Covers reports whether the issue is about the scenario with this ID.
func (k KnownIssue) Covers(scenario string) bool {
	matched, err := path.Match(k.Scenario, scenario)
	return err == nil && matched
}

// AppliesTo tells whether a known issue of live clusters is about this context and resource, on such servers.
func (k KnownIssue) AppliesTo(context, resource string, observed Observed) bool {
	return (k.Context == "" || k.Context == context) && (k.Resource == "" || k.Resource == resource) && k.When.holds(Cell{}, observed)
}

// Condition limits a known issue to some cells. All that is set must hold.
type Condition struct {
	Kubernetes Range `json:"kubernetes,omitempty"`
	KCP        Range `json:"kcp,omitempty"`
	Etcd       Range `json:"etcd,omitempty"`
	Kine       Range `json:"kine,omitempty"`
	// Gates are the API server's feature gates. One that it does not report is neither on nor off.
	Gates map[string]bool `json:"gates,omitempty"`
	// WatchCache is false for an API server with --watch-cache=false.
	WatchCache *bool `json:"watchCache,omitempty"`
	EtcdProxy  *bool `json:"etcdProxy,omitempty"`
	EtcdAuth   *bool `json:"etcdAuth,omitempty"`
	// ProgressNotifyAtLeast holds where etcd's progress interval is this long or longer. Off is ten minutes.
	ProgressNotifyAtLeast ProgressInterval `json:"progressNotifyAtLeast,omitzero"`
}

// Range is a set of versions, such as "1.33" or "<3.4.31 || >=3.5.0 <3.5.13". Empty means any.
type Range string

// Observed is what a cell's running servers say of themselves.
type Observed struct {
	// Etcd is the version of the oldest member. The etcd that kine emulates does not count.
	Kubernetes, KCP, Etcd, Kine Version
	Gates                       map[string]bool
}

// ObservedIn reads a report's account of a cell. A server that it lacks, or that never answered, has no version.
func ObservedIn(environment report.Environment) Observed {
	version := func(component report.Component) Version {
		parsed, _ := ParseVersion(component.Observed)
		return parsed
	}
	return Observed{
		Kubernetes: version(environment.Kubernetes), KCP: version(environment.KCP),
		Etcd: version(environment.Etcd), Kine: version(environment.Kine), Gates: environment.Gates,
	}
}

// Judge decides whether a result was expected, given the known issues that apply. It never changes the outcome.
func Judge(result report.Result, known []KnownIssue) report.Result {
	result.Expected = result.Outcome == report.Pass || result.Outcome == report.Skip
	if result.Outcome != report.Pass && result.Outcome != report.Fail {
		return result
	}
	for _, issue := range known {
		if !issue.Covers(string(result.Scenario)) {
			continue
		}
		violation := report.Violation(issue.Violation)
		result.KnownIssue = &report.KnownIssue{Violation: violation, Cause: issue.Cause, Link: issue.Link}
		result.Expected = result.Outcome == report.Fail && result.Violation == violation
		if result.Expected {
			break
		}
	}
	return result
}

// Expectations gives the known issues that apply to the running cell: its own, then the built-in ones.
func (c Cell) Expectations(observed Observed) []KnownIssue {
	return c.applying(slices.Concat(c.KnownIssues, builtInIssues()), observed)
}

// OwnExpectations leaves the built-in ones out.
func (c Cell) OwnExpectations(observed Observed) []KnownIssue {
	return c.applying(c.KnownIssues, observed)
}

func (c Cell) applying(issues []KnownIssue, observed Observed) []KnownIssue {
	return slices.DeleteFunc(slices.Clone(issues), func(issue KnownIssue) bool { return !issue.When.holds(c, observed) })
}

func (w Condition) holds(cell Cell, observed Observed) bool {
	for gate, on := range w.Gates {
		if seen, reported := observed.Gates[gate]; !reported || seen != on {
			return false
		}
	}
	atLeast := time.Duration(w.ProgressNotifyAtLeast)
	if w.ProgressNotifyAtLeast == ProgressOff {
		atLeast = etcdProgressInterval
	}
	return w.Kubernetes.contains(observed.Kubernetes) &&
		w.KCP.contains(observed.KCP) &&
		w.Etcd.contains(observed.Etcd) &&
		w.Kine.contains(observed.Kine) &&
		(w.WatchCache == nil || *w.WatchCache == cell.hasWatchCache()) &&
		(w.EtcdProxy == nil || *w.EtcdProxy == cell.EtcdProxy) &&
		(w.EtcdAuth == nil || *w.EtcdAuth == cell.EtcdAuth) &&
		cell.effectiveProgressInterval() >= atLeast
}

// contains is false for a version that was not observed: a failure is never excused on a guess.
func (r Range) contains(version Version) bool {
	if r == "" {
		return true
	}
	constraints, err := semver.NewConstraint(string(r))
	return err == nil && !version.IsZero() && constraints.Check(version.release())
}

//go:embed known-issues.yaml
var builtInIssuesFile string

func builtInIssues() []KnownIssue {
	issues, err := parseIssuesFile([]byte(builtInIssuesFile), parseCellIssue)
	if err != nil {
		panic(err) // The file is compiled in.
	}
	return issues
}
