package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/store"
)

// partAtFault is the cause's own part, or else one that the failure's circumstances settle.
func partAtFault(cause Cause, f Failure, inquiry Inquiry) report.Role {
	switch {
	case cause.Part != "":
		return cause.Part
	case cause.ID == forwardsWatchList && f.Aggregated:
		return report.RoleAggregated
	case cause.ID == progressDisabled && (!f.Aggregated || inquiry.ProgressDisabled()):
		return report.RoleStore
	case cause.ID == noProgressInterval && !f.Aggregated && inquiry.Store() == "":
		return report.RoleStore
	case cause.ID == progressDropped && inquiry.Store() == store.Proxy:
		return report.RoleStoreProxy
	case (f.InEtcd || cause.ID == noProgressInterval && !f.Aggregated) && cause.ID != progressDropped:
		if sort := inquiry.Store(); sort == store.Etcd || sort == store.Kine {
			return report.RoleStore
		}
	}
	return ""
}
