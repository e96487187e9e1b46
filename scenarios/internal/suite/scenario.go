// Package suite is what the suites are made of: a Scenario as data, the Env in which it runs, and the T that its body gets.
package suite

import (
	"path"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Scenario is one promise of LIST and WATCH, with its test.
type Scenario struct {
	ID report.ScenarioID
	// Promise is a sentence that says what must hold.
	Promise string
	// Needs are checked in order, and the first that the target lacks skips the scenario.
	Needs []Capability
	Cost  Cost
	Scope Scope
	// IgnoresSubject is for a scenario of the scope Resource that always runs on a type of the API server's own.
	IgnoresSubject bool
	Reach          Reach
	// Background scenarios write nothing that another reads, so they may run beside others.
	Background bool
	// OptIn scenarios run only when they are asked for.
	OptIn bool
	// DefaultWith, unless empty, makes the scenario a default only in a cell with one of these settings.
	DefaultWith []report.Setting
	// Exercises are the settings that only a scenario which names them puts to the test.
	Exercises []report.Setting
	Run       func(*T)
}

// The settings that no matrix file has.
const (
	// LiveSetting is that of a cluster which somebody else runs.
	LiveSetting report.Setting = "live"
	// ForecastSetting is that of a live cluster whose upgrade is to be forecast.
	ForecastSetting report.Setting = "upgrade-to"
)

// Cost is what a scenario takes from the machine. Later ones take more.
type Cost int

// The costs.
const (
	// Quick is a few requests.
	Quick Cost = iota
	// Waits is seconds of waiting for the servers' timers.
	Waits
	// Idles is a watch that is held open for as long as other scenarios run.
	Idles
	// Load is many or large writes.
	Load
	// Servers is further servers.
	Servers
	// WholeMachine leaves no room for another cell.
	WholeMachine
)

func (c Cost) String() string {
	return [...]string{"quick", "waits", "idles", "load", "servers", "whole-machine"}[c]
}

// Scope is what a scenario judges.
type Scope int

// The scopes.
const (
	// Resource is the target's Subject, or another type, on the whole path from the store to the client.
	Resource Scope = iota
	// EachResource is that for every type that the server serves, with a result for each.
	EachResource
	// Cluster is that path, whatever the type.
	Cluster
	// Store is etcd or kine, and nothing above it.
	Store
	// OwnServers are servers that the scenario starts, with no reverse proxy before them.
	OwnServers
	// ClientProgram is how the target's Client lists and watches.
	ClientProgram
	// Controller is what that program writes.
	Controller
)

// Reach is on how many connections a scenario runs in a live cluster.
type Reach int

// The reaches.
const (
	OneConnection Reach = iota
	EachServer
	// EachConnection also reaches the API servers that cannot be told apart.
	EachConnection
)

// Suite is the ID up to its slash.
func (s Scenario) Suite() string { return path.Dir(string(s.ID)) }

// Requires tells whether the scenario Needs the capability.
func (s Scenario) Requires(c Capability) bool { return slices.Contains(s.Needs, c) }

// Disruptive scenarios would harm a live cluster, or starve the scenarios beside them.
func (s Scenario) Disruptive() bool { return s.Requires(Disposable) || s.Cost >= Load }

// PassesProxy tells whether the scenario's requests go through the target's reverse proxy, if it has one.
func (s Scenario) PassesProxy() bool {
	return s.Scope == Resource || s.Scope == EachResource || s.Scope == Cluster
}

// Covers tells whether running the scenario puts a cell's setting to the test. The role is that of the component
// which the setting changes, if there is one.
func (s Scenario) Covers(setting report.Setting, role report.Role) bool {
	switch {
	case slices.Contains(s.Exercises, setting):
		return true
	case role == report.RoleFront:
		return s.PassesProxy()
	case role == report.RoleAggregated:
		return s.Scope == Resource && !s.IgnoresSubject
	case s.Scope == Store:
		return role == report.RoleStore || role == report.RoleStoreProxy
	}
	return role != ""
}
