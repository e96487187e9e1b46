package report

import (
	"encoding/json"
	"slices"
)

// Kind says what a run tests.
type Kind string

// The kinds of run.
const (
	KindRun    Kind = "run"    // servers that watchmatrix starts
	KindClient Kind = "client" // the user's programs, in every cell
	KindCheck  Kind = "check"  // live clusters
)

// KindOf gives the kind of a run that starts these cells.
func KindOf(cells []PlannedCell) Kind {
	if slices.ContainsFunc(cells, func(c PlannedCell) bool { return c.Client == "" }) {
		return KindRun
	}
	return KindClient
}

// plainPlan has none of the methods of Plan.
type plainPlan Plan

// storedPlan has the key by which plans told a check before they had a kind.
type storedPlan struct {
	plainPlan
	AlwaysStrict bool `json:"alwaysStrict,omitempty"`
}

// MarshalJSON keeps alwaysStrict, as no field is removed within a schema version.
func (p Plan) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedPlan{plainPlan(p), p.Kind == KindCheck})
}

// UnmarshalJSON derives the kind of a plan that states none.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var stored storedPlan
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	switch *p = Plan(stored.plainPlan); {
	case p.Kind != "":
	case stored.AlwaysStrict:
		p.Kind = KindCheck
	default:
		p.Kind = KindOf(p.Cells)
	}
	return nil
}
