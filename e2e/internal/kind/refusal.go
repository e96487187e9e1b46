package kind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Refusal implements cluster.Backend.
func (Backend) Refusal(cell matrix.Cell) error {
	if setting := unhonoured(cell); setting != "" {
		return fmt.Errorf("kind cannot honour %s", setting)
	}
	return cluster.RefuseWiring(cell)
}

func unhonoured(cell matrix.Cell) string {
	switch {
	case !cell.KCP.IsZero():
		return "a kcp cell"
	case cell.Binaries != matrix.Binaries{}:
		return "binaries of your own"
	case cell.EtcdProxy:
		return "an etcd grpc-proxy"
	case len(cell.EtcdMembers) > 1 || len(cell.EtcdMembers) == 1 && cell.EtcdMembers[0] != matrix.EtcdMember{}:
		return "a list of etcd members"
	case cell.Aggregated != "":
		return "an aggregated API server"
	case cell.Upgrade != matrix.Upgrade{}:
		return "an etcd upgrade"
	case lacksProbes(cell.Etcd):
		return "an etcd before 3.5.11, which does not answer kubeadm's probes"
	}
	for _, arg := range slices.Concat(cell.APIServerArgs, cell.EtcdArgs) {
		if name := cluster.FlagName(arg); slices.Contains([]string{"anonymous-auth", "authorization-mode", "listen-metrics-urls"}, name) {
			return "--" + name + ", as the kubelet depends on kubeadm's value"
		}
		if namesFile(arg) {
			return "--" + cluster.FlagName(arg) + ", as a node does not see this machine's files"
		}
	}
	return ""
}

// lacksProbes tells an etcd that has no /readyz and /livez, so that the kubelet would keep restarting it.
func lacksProbes(etcd matrix.Version) bool {
	return etcd.Major() == 3 && (etcd.Minor() < 5 || etcd.Minor() == 5 && etcd.HasPatch() && etcd.Patch() < 11)
}

func namesFile(arg string) bool {
	name := cluster.FlagName(arg)
	_, value, _ := strings.Cut(arg, "=")
	if value == "" || value == "-" || name == "etcd-prefix" || name == "runtime-config" {
		return false
	}
	return strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") ||
		slices.ContainsFunc([]string{"file", "-dir", "-path", "config"}, func(end string) bool { return strings.HasSuffix(name, end) })
}
