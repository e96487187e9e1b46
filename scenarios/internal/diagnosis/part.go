package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
)

// partAtFault is the cause's own part, or else one that the failure's circumstances settle.
func partAtFault(cause Cause, f Failure, facts Facts) report.Role {
	switch {
	case cause.Part != "":
		return cause.Part
	case cause.ID == forwardsWatchList && f.Aggregated:
		return report.RoleAggregated
	case cause.ID == progressDisabled && (!f.Aggregated || facts.ProgressDisabled()):
		return report.RoleStore
	case cause.ID == noProgressInterval && !f.Aggregated && facts.Store() == "":
		return report.RoleStore
	case cause.ID == progressDropped && facts.Store() == etcdcheck.Proxy:
		return report.RoleStoreProxy
	case (f.InEtcd || cause.ID == noProgressInterval && !f.Aggregated) && cause.ID != progressDropped:
		if sort := facts.Store(); sort == etcdcheck.Etcd || sort == etcdcheck.Kine {
			return report.RoleStore
		}
	}
	return ""
}
