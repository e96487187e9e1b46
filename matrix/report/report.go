package report

import "time"

// Missing is the status of a planned cell that has no result. No scenario has this outcome.
const Missing Outcome = "missing"

// CellID names a cell, such as "k8s-1.35_etcd-3.5.12".
type CellID string

// Report is a plan with what became of each of its cells.
type Report struct {
	// Origin marks the file as one that a new run may replace.
	Origin        string `json:"origin"`
	SchemaVersion int    `json:"schemaVersion"`
	Plan          Plan   `json:"plan"`
	// Cells are in the plan's order. The report of one shard holds only that shard's.
	Cells []Cell `json:"cells"`
	// Baseline is set if the report was compared with an earlier one.
	Baseline *Comparison `json:"baseline,omitempty"`
}

// Plan is everything that a run set out to do. Every shard of the run stores the same plan.
type Plan struct {
	// Tool is the version of watchmatrix.
	Tool  string        `json:"tool"`
	Kind  Kind          `json:"kind,omitempty"`
	Cells []PlannedCell `json:"cells"`
	// Partial gives the reasons why the run is no qualification, such as a focus.
	Partial []string `json:"partial,omitempty"`
	// KnownIssues marks a check that was given known issues. In any other check, every failure counts.
	KnownIssues bool `json:"knownIssues,omitempty"`
}

// PlannedCell is a cell as it was asked for.
type PlannedCell struct {
	ID         CellID `json:"id"`
	Name       string `json:"name,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	KCP        string `json:"kcp,omitempty"`
	Etcd       string `json:"etcd,omitempty"`
	Kine       string `json:"kine,omitempty"`
	// Client is the name of the program that the cell tests.
	Client string `json:"client,omitempty"`
	// Settings say, a line each, how the cell differs from a stock one.
	Settings  []string     `json:"settings,omitempty"`
	Scenarios []ScenarioID `json:"scenarios"`
	// ExercisedBy gives, for each setting of the cell, the planned scenarios that put it to the test.
	ExercisedBy map[Setting][]ScenarioID `json:"exercisedBy,omitempty"`
	// Command is the user's own, which runs after the scenarios.
	Command string `json:"command,omitempty"`
	// Digest covers the cell's whole definition, so that parts of different plans are told apart.
	Digest string `json:"digest,omitempty"`
}

// Cell is what was observed in one cell.
type Cell struct {
	ID     CellID  `json:"id"`
	Status Outcome `json:"status"`
	Environment
	// BackendReason says why that backend was taken.
	BackendReason string `json:"backendReason,omitempty"`
	// Problem is what kept the cell from starting or finishing.
	Problem    string    `json:"problem,omitempty"`
	Started    time.Time `json:"started,omitzero"`
	DurationMS int64     `json:"durationMs"`
	Results    []Result  `json:"results"`
	// Untested is what was asked of the cell and not done. New works it out.
	Untested []Untested `json:"untested,omitempty"`
	// Forecast is set by a check that was asked about an upgrade.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Programs holds the checksums of watchmatrix, of the user's own binaries and of the files that flags name, by
	// which a resumed run tells a change.
	Programs map[string]string `json:"programs,omitempty"`
}

// Environment is a cluster as read back from its running servers.
type Environment struct {
	Backend    string    `json:"backend" redact:"-"`
	Kubernetes Component `json:"kubernetes"`
	KCP        Component `json:"kcp,omitzero"`
	Etcd       Component `json:"etcd"`
	// Kine is set in place of Etcd where it is the store.
	Kine Component `json:"kine,omitzero"`
	// Components are what an event passes, from the store up.
	Components []Component `json:"components,omitempty"`
	// Gates are the API server's feature gates that bear on LIST and WATCH.
	Gates map[string]bool `json:"gates,omitempty"`
}

// Component is one server of a cell.
type Component struct {
	// Role and Name are set in a cell's Components.
	Role      Role   `json:"role,omitempty"`
	Name      string `json:"name,omitempty" redact:"-"`
	Requested string `json:"requested" redact:"-"`
	Observed  string `json:"observed" redact:"-"`
	// Emulates is the version of etcd that kine claims to be.
	Emulates string `json:"emulates,omitempty" redact:"-"`
	// Image is set on kind.
	Image string `json:"image,omitempty"`
	// Digest is the image's digest or the binary's checksum, as "sha256:…".
	Digest string   `json:"digest,omitempty" redact:"-"`
	Flags  []string `json:"flags,omitempty"`
}
