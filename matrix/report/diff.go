package report

import (
	"strings"
	"time"
)

// Comparison is how a report differs from an earlier one.
type Comparison struct {
	// Tool and Started identify the baseline.
	Tool    string    `json:"tool"`
	Started time.Time `json:"started,omitzero"`
	// Gaps are the baseline's own: what it did not run cannot have changed.
	Gaps    []string `json:"gaps,omitempty"`
	Changes []Change `json:"changes"`
}

// Change is one difference: of a result, or of a whole cell if Scenario is empty.
type Change struct {
	Kind     ChangeKind `json:"kind"`
	Cell     CellID     `json:"cell"`
	Scenario ScenarioID `json:"scenario,omitempty"`
	Resource string     `json:"resource,omitempty"`
	// Before is empty for what was added, and After for what was removed.
	Before Outcome `json:"before,omitempty"`
	After  Outcome `json:"after,omitempty"`
	// Violation is the code of a new failure.
	Violation Violation `json:"violation,omitempty"`
}

// ChangeKind sorts the differences from a baseline.
type ChangeKind string

// The kinds of change.
const (
	NewlyFailing ChangeKind = "newly-failing" // it fails, and did not, or did with another code
	NewlyFixed   ChangeKind = "newly-fixed"   // it failed, and passes
	Added        ChangeKind = "added"
	Removed      ChangeKind = "removed"
	Changed      ChangeKind = "changed" // any other change of outcome, such as from pass to skip
)

// Of returns the changes of one kind.
func (c Comparison) Of(kind ChangeKind) []Change {
	var changes []Change
	for _, change := range c.Changes {
		if change.Kind == kind {
			changes = append(changes, change)
		}
	}
	return changes
}

// nowSkipped counts what the baseline judged and this run did not. A failure that is skipped has not been fixed.
func (c Comparison) nowSkipped() (count int) {
	for _, change := range c.Changes {
		if change.After == Skip && (change.Before == Pass || change.Before == Fail) {
			count++
		}
	}
	return count
}

// Started is when the report's first cell started, or zero if none did.
func (r Report) Started() time.Time {
	var first time.Time
	for _, cell := range r.Cells {
		if !cell.Started.IsZero() && (first.IsZero() || cell.Started.Before(first)) {
			first = cell.Started
		}
	}
	return first
}

// Diff compares a report with a baseline. Cells are matched by ID, and results by scenario and resource.
func Diff(baseline, current Report) *Comparison {
	c := &Comparison{Tool: baseline.Plan.Tool, Started: baseline.Started(), Gaps: baseline.Gaps(), Changes: []Change{}}
	pair(baseline.Cells, current.Cells, func(cell Cell) CellID { return cell.ID }, func(id CellID, before, after *Cell) {
		switch {
		case before == nil || before.Status == Missing && after != nil && after.Status != Missing:
			c.Changes = append(c.Changes, Change{Kind: Added, Cell: id, After: after.Status})
		case after == nil:
			c.Changes = append(c.Changes, Change{Kind: Removed, Cell: id, Before: before.Status})
		case after.Status == Missing && before.Status != Missing:
			c.Changes = append(c.Changes, Change{Kind: Changed, Cell: id, Before: before.Status, After: Missing})
		default:
			c.Changes = append(c.Changes, diffResults(*before, *after)...)
		}
	})
	return c
}

type resultKey struct {
	scenario ScenarioID
	resource string
}

func (k resultKey) String() string { return strings.TrimSpace(string(k.scenario) + " " + k.resource) }

func (r Result) key() resultKey { return resultKey{r.Scenario, r.Resource} }

func diffResults(baseline, current Cell) []Change {
	var changes []Change
	pair(baseline.Results, current.Results, Result.key, func(key resultKey, before, after *Result) {
		change := Change{Cell: current.ID, Scenario: key.scenario, Resource: key.resource}
		if before != nil {
			change.Before = before.Outcome
		}
		if after != nil {
			change.After = after.Outcome
		}
		switch {
		case before == nil:
			change.Kind = Added
		case after == nil:
			change.Kind = Removed
		case after.Outcome == Fail && (before.Outcome != Fail || before.Violation != after.Violation):
			change.Kind, change.Violation = NewlyFailing, after.Violation
		case before.Outcome == after.Outcome:
			return
		case before.Outcome == Fail && after.Outcome == Pass:
			change.Kind = NewlyFixed
		default:
			change.Kind = Changed
		}
		changes = append(changes, change)
	})
	return changes
}

// pair visits the items of two lists side by side, with nil for the side that lacks one.
func pair[T any, K comparable](before, after []T, key func(T) K, visit func(key K, before, after *T)) {
	unmatched := map[K][]*T{}
	for i, item := range before {
		unmatched[key(item)] = append(unmatched[key(item)], &before[i])
	}
	take := func(k K) (first *T) {
		if queue := unmatched[k]; len(queue) > 0 {
			first, unmatched[k] = queue[0], queue[1:]
		}
		return first
	}
	for i, item := range after {
		visit(key(item), take(key(item)), &after[i])
	}
	for _, item := range before {
		if left := take(key(item)); left != nil {
			visit(key(item), left, nil)
		}
	}
}
