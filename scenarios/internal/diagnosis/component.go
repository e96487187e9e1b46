package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
)

// componentAtFault is the cause's own component, or else one that the failure's circumstances settle.
func componentAtFault(cause Cause, f Failure, facts Facts) report.Role {
	switch {
	case cause.Component != "":
		return cause.Component
	case cause.ID == forwardsWatchList && f.Aggregated:
		return report.RoleAggregated
	case cause.ID == progressDisabled && (!f.Aggregated || facts.ProgressDisabled()):
		return report.RoleStore
	case cause.ID == noProgressInterval && !f.Aggregated && facts.Store() == "":
		return report.RoleStore
	case cause.ID == progressDropped && facts.Store() == etcdcheck.Proxy:
		return report.RoleStoreProxy
	case (f.InEtcd || cause.ID == noProgressInterval && !f.Aggregated) && cause.ID != progressDropped:
		if kind := facts.Store(); kind == etcdcheck.Etcd || kind == etcdcheck.Kine {
			return report.RoleStore
		}
	}
	return ""
}
