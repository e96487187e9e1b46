package scenarios

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// The suites are written against these types, and so they are declared below this package.
type (
	// Scenario is one promise with its test: an ID, a Promise, the capabilities that it Needs, its Cost and its Scope.
	Scenario = suite.Scenario
	// Capability is something that a scenario needs of its target.
	Capability = suite.Capability

	// Target is what scenarios run against. Only its Config is required.
	Target = target.Target
	// Subject is a type that scenarios write and watch.
	Subject = target.Subject
	// Etcd is the store behind the API server, which may also be kine.
	Etcd = target.Etcd
	// Resource is a watchable type in the server's discovery, or an API group that did not answer it.
	Resource = apiserver.Resource
)

// What a backend or "watchmatrix check" puts into a Target.
//
//nolint:revive // package target documents each
type (
	Live        = target.Live
	Client      = target.Client
	Program     = target.Program
	Step        = target.Step
	Wildcard    = target.Wildcard
	Replicas    = target.Replicas
	Replica     = target.Replica
	APIService  = target.APIService
	Upgrades    = target.Upgrades
	Upgrade     = target.Upgrade
	UpgradeKind = target.UpgradeKind
	UpgradeStep = target.UpgradeStep
	Testbeds    = target.Testbeds
	Testbed     = target.Testbed
	Member      = target.Member
	APIServer   = target.APIServer
	Server      = target.Server
	Gate        = target.Gate
	Random      = target.Random
	RootedEtcd  = target.RootedEtcd
)

// ErrKilled is the cause of a context's end that leaves its Program no time to shut down.
var ErrKilled = target.ErrKilled

// The capabilities by which a run is planned.
const (
	CapabilityWrite            = suite.Write
	CapabilityLive             = suite.Live
	CapabilityEtcd             = suite.Etcd
	CapabilitySnapshots        = suite.Snapshots
	CapabilityNewerEtcd        = suite.NewerEtcd
	CapabilityNewerAPIServer   = suite.NewerAPIServer
	CapabilityUpgradePath      = suite.UpgradePath
	CapabilityAggregator       = suite.Aggregator
	CapabilityProgram          = suite.Program
	CapabilityGarbageCollector = suite.GarbageCollector
)

// The kinds of upgrade.
const (
	UpgradeOfEtcd       = target.OfEtcd
	UpgradeOfAPIServers = target.OfAPIServers
	UpgradeOfPath       = target.OfPath
)

// The costs by which a run is planned. Later ones take more.
const (
	CostIdles        = suite.Idles
	CostLoad         = suite.Load
	CostServers      = suite.Servers
	CostWholeMachine = suite.WholeMachine
)

// The scopes by which results are shown.
const (
	// ScopeEachResource gives a result for each type that the server serves.
	ScopeEachResource = suite.EachResource
	// ScopeCluster says nothing of any one type.
	ScopeCluster = suite.Cluster
	// ScopeController judges what a program writes, at many points of a workload.
	ScopeController = suite.Controller
)

// The settings of a live cluster, for SelectFor and a scenario's Exercises.
const (
	LiveSetting     = suite.LiveSetting
	ForecastSetting = suite.ForecastSetting
)
