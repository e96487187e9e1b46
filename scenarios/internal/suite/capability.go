package suite

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Capability is something that a scenario needs of its target, beyond reading from an API server.
type Capability string

// The capabilities. Quorum counts on Testbed coming before it, and GarbageCollector on Program.
const (
	// Write is creating objects through the API server.
	Write Capability = "write"
	// Live is a cluster that somebody else runs.
	Live Capability = "live"
	// Disposable is a cluster that may be loaded, and whose store may be written and compacted.
	Disposable Capability = "disposable"
	// ConsistentCache is the promise that came with the gate ConsistentListFromCache.
	ConsistentCache Capability = "consistent-cache"
	// Etcd is access to the store.
	Etcd Capability = "etcd"
	// Compaction and Members are what etcd has and kine has not.
	Compaction Capability = "compaction"
	Members    Capability = "members"
	// EtcdControl is a copy of the control plane whose etcd can be restarted, and Snapshots the tool to save and restore it.
	EtcdControl Capability = "etcd-control"
	Snapshots   Capability = "snapshots"
	// NewerEtcd and NewerAPIServer are versions to upgrade to.
	NewerEtcd      Capability = "newer-etcd"
	NewerAPIServer Capability = "newer-apiserver"
	// UpgradePath is several steps to take.
	UpgradePath Capability = "upgrade-path"
	// APIService is an aggregated API server of the user's.
	APIService Capability = "api-service"
	// Aggregator and Replicas start an aggregated API server, and further API servers.
	Aggregator Capability = "aggregator"
	Replicas   Capability = "replicas"
	// Testbed is a control plane in which faults can be injected, and Quorum three members in its store.
	Testbed Capability = "testbed"
	Quorum  Capability = "quorum"
	// Program is a client to test.
	Program Capability = "program"
	// GarbageCollector deletes that program's objects when their owners have gone.
	GarbageCollector Capability = "garbage-collector"
)

// require ends the scenario if the target lacks the capability. A skip leaves something untested, and an
// inapplicable scenario has no meaning on the target.
func (t *T) require(c Capability) {
	on := t.Target
	isKine := func() bool { return etcdcheck.Identify(t.Context(), on.Etcd) == etcdcheck.Kine }
	upgrades := func(kind target.UpgradeKind) bool { return on.Upgrades != nil && len(on.Upgrades.Steps(kind)) > 0 }
	switch {
	case c == Live && on.Live == nil:
		t.Inapplicablef("it is for a live cluster")
	case c == Disposable && (on.Etcd == nil || !on.Etcd.Disposable()):
		t.Skipf("it is disruptive, and the cluster may be a live one")
	case c == ConsistentCache && !t.hasConsistentCache():
		t.Inapplicablef("before Kubernetes 1.31, a quiet type's cache follows the store only by periodic progress, and promises no more")
	case c == Etcd && (on.Etcd == nil || len(on.Etcd.ClientConfig().Endpoints) == 0):
		t.Skipf("the target gives no access to etcd")
	case c == Compaction && isKine():
		t.Inapplicablef("the store is kine, which does not compact its latest revisions")
	case c == Members && isKine():
		t.Inapplicablef("the store is kine, which has no members")
	case (c == EtcdControl || c == Snapshots) && on.Upgrades == nil:
		t.Skipf("the target cannot upgrade or restore its etcd")
	case c == NewerEtcd && !upgrades(target.OfEtcd):
		t.Inapplicablef("there is no etcd version to upgrade to: set upgrade.to in the matrix file")
	case c == NewerAPIServer && !upgrades(target.OfAPIServers):
		t.Inapplicablef("there is no Kubernetes version to upgrade to: set upgrade.kubernetes in the matrix file")
	case c == UpgradePath && !upgrades(target.OfPath):
		t.Inapplicablef("there is no path to take: set upgrade.steps in the matrix file")
	case c == APIService && on.APIService == nil:
		t.Inapplicablef("there is no aggregated API server of your own: set apiService in the matrix file")
	case c == Aggregator && on.Aggregator == nil:
		t.Skipf("the target cannot start an aggregated API server")
	case c == Replicas && on.Replicas == nil:
		t.Skipf("the target cannot start further API servers")
	case c == Testbed && on.Testbeds == nil:
		t.Skipf("the target cannot start a control plane to inject faults into")
	case c == Quorum && on.Testbeds.OneNode():
		t.Skipf("it needs three etcd members, and a kind node has one: pass --backend process")
	case c == Program && on.Client == nil:
		t.Skipf("the target has no program to test")
	case c == GarbageCollector && on.Client.StartGarbageCollector == nil:
		t.Skipf("the target has no garbage collector")
	}
}

func (t *T) hasConsistentCache() bool {
	if !apiserver.PredatesConsistentCache(apiserver.Identify(t.Context(), t.Client).Version) {
		return true
	}
	gates, _ := apiserver.Gates(t.Context(), t.Client)
	return gates["ConsistentListFromCache"]
}
