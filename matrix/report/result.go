// Package report holds the results of a run: their types, their files, and the verdicts drawn from them.
package report

// Outcome is what happened to a scenario, or to a cell as a whole.
type Outcome string

// The outcomes.
const (
	Pass  Outcome = "pass"
	Fail  Outcome = "fail"  // a promise broke
	Skip  Outcome = "skip"  // the target lacks something that the scenario needs
	Error Outcome = "error" // it could not be told
)

// ScenarioID names a scenario as "suite/name".
type ScenarioID string

// Violation is the code of the guarantee that broke, such as "lost-event".
type Violation string

// CauseID names a diagnosis, such as "etcd-too-old". "watchmatrix explain" takes it.
type CauseID string

// Result is the verdict on one scenario in one cell.
type Result struct {
	Scenario ScenarioID `json:"scenario"`
	// Resource and APIService tell apart the results of a scenario that runs once per resource.
	Resource   string  `json:"resource,omitempty"`
	APIService string  `json:"apiService,omitempty"`
	Outcome    Outcome `json:"outcome"`
	// Expected is false for an error, a failure that no known issue covers, and a known issue that passed.
	Expected bool `json:"expected"`
	// Inapplicable marks a skip of what has no meaning in the cell. Any other skip leaves something untested.
	Inapplicable bool `json:"inapplicable,omitempty"`
	// NoRequest marks a command of the user's that sent the cell nothing.
	NoRequest bool      `json:"noRequest,omitempty"`
	Violation Violation `json:"violation,omitempty"`
	// Part is the role at fault, where the evidence settles it.
	Part Role `json:"part,omitempty"`
	// Step is how far an upgrade or a restore had come when it failed, such as "after upgrading API server 1".
	// It is empty before the first step.
	Step string `json:"step,omitempty"`
	// Message says what was seen, or why the scenario was skipped.
	Message string  `json:"message,omitempty"`
	CauseID CauseID `json:"causeId,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	Remedy  string  `json:"remedy,omitempty"`
	// Rerun is a shell command that reproduces the result.
	Rerun      string      `json:"rerun,omitempty"`
	KnownIssue *KnownIssue `json:"knownIssue,omitempty"`
	// WatchList is how streaming lists were answered, where the scenario asked for one.
	WatchList WatchList `json:"watchList,omitempty"`
	// StreamError is what made an informer fall back, if that was no harmless refusal.
	StreamError string `json:"streamError,omitempty"`
	// Belief is set by a scenario that tests a client.
	Belief Belief `json:"belief,omitempty"`
	// Seed is what a random scenario drew its choices from.
	Seed int64 `json:"seed,omitempty"`
	// Point names the place in a controller's workload at which a fault made it fail. --point takes it.
	Point string `json:"point,omitempty"`
	// LeftOut says what the scenario should also have covered, and why it did not.
	LeftOut []string `json:"leftOut,omitempty"`
	// Notes are what the scenario measured or saw, whatever its outcome.
	Notes    []string  `json:"notes,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
	// Retries has the reason for each attempt that gave no verdict and was repeated.
	Retries []string `json:"setUpAgain,omitempty"`
	// Resent counts the requests that were sent again after a gateway's refusal, a broken connection or a failed write.
	Resent int `json:"resent,omitempty"`
	// Repeats counts the outcomes when the scenario ran more than once.
	Repeats    map[Outcome]int `json:"repeats,omitempty"`
	DurationMS int64           `json:"durationMs"`
	// Elsewhere are the failures with another violation at the cluster's other API servers. Reports have them as notes.
	Elsewhere []Result `json:"-"`
}

// KnownIssue is the entry that expected a failure here.
type KnownIssue struct {
	Violation Violation `json:"violation"`
	Cause     string    `json:"cause,omitempty"`
	Link      string    `json:"link,omitempty"`
}

// WatchList is how a server answered a streaming list.
type WatchList string

// The answers to a streaming list.
const (
	Streamed WatchList = "streamed"
	Refused  WatchList = "refused"   // a clean HTTP error, on which clients fall back to LIST
	FellBack WatchList = "fell-back" // an informer asked for a stream and synced by LIST
)

// Belief is what a client's observed state was judged by. Its requests always are.
type Belief string

// The ways to judge a client's observed state.
const (
	BeliefFromEvents Belief = "events"    // the events that it prints
	BeliefVerified   Belief = "verify"    // a command of the user's, and any events
	BeliefCompared   Belief = "reference" // the objects that it leaves in its runs with no fault
	BeliefNotJudged  Belief = "not-judged"
)

// Evidence is what was seen on the wire. It never holds object contents or credentials, unless a client prints them.
type Evidence struct {
	// Request is the method and the path with its query.
	Request string `json:"request,omitempty"`
	// Status is the HTTP status, or zero if no headers came.
	Status   int      `json:"status,omitempty"`
	Timeline []Moment `json:"timeline,omitempty"`
	// Omitted counts the moments left out of a long timeline.
	Omitted int `json:"omitted,omitempty"`
}

// Moment is one entry of a timeline.
type Moment struct {
	// AtMS counts from the request, or for a client from the fault; what led up to it is negative.
	AtMS float64    `json:"atMs"`
	Kind MomentKind `json:"kind"`
	Text string     `json:"text"`
}

// MomentKind is the lane of a timeline that a moment belongs in.
type MomentKind string

// The kinds of moment.
const (
	MomentRequest  MomentKind = "request" // a request, its headers or its end
	MomentWrite    MomentKind = "write"
	MomentEvent    MomentKind = "event"
	MomentBookmark MomentKind = "bookmark"
	MomentError    MomentKind = "error"
	MomentFault    MomentKind = "fault"  // a client's connection breaks or heals
	MomentOutput   MomentKind = "output" // a line that a client printed
)
