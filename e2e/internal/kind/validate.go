package kind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Validate implements cluster.Backend.
func (Backend) Validate(cell matrix.Cell) error {
	var refusal error
	if settings := unhonoured(cell); len(settings) > 0 {
		refusal = fmt.Errorf("kind cannot honour %s", strings.Join(settings, ", nor "))
	}
	return errors.Join(refusal, cluster.ValidateClient(cell), cluster.ValidateWiring(cell))
}

func unhonoured(cell matrix.Cell) []string {
	settings := cluster.Unsupported(cell, "progressNotify", "apiserverArgs", "etcdArgs", "images.node", "images.etcd", "seed", "duration",
		"clients", "clients.workload", "front", "apiService")
	if cell.APIService.Run != "" && cell.APIService.Install == "" {
		settings = append(settings, `an apiService with no line to "install" it`)
	}
	if lacksProbes(cell.Etcd) {
		settings = append(settings, "an etcd before 3.5.11, which does not answer kubeadm's probes")
	}
	for _, arg := range slices.Concat(cell.APIServerArgs, cell.EtcdArgs) {
		if name := cluster.FlagName(arg); slices.Contains([]string{"anonymous-auth", "authorization-mode", "listen-metrics-urls"}, name) {
			settings = append(settings, "--"+name+", as the kubelet depends on kubeadm's value")
		} else if namesFile(arg) {
			settings = append(settings, "--"+name+", as a node does not see this machine's files")
		}
	}
	return settings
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
