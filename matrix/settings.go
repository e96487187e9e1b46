package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Setting is something in which a cell can differ from a stock one. A backend refuses those that it does not list.
type Setting struct {
	// Key is its key in the matrix file, with a dot for each level.
	Key report.Setting
	// What names it in a message.
	What string
	// Component is the server that it changes, so that every scenario which passes that server exercises it.
	// Without one, only the scenarios that name the setting do.
	Component report.Role

	// describe gives the cell's value as a line for people, or nothing if that is the stock one.
	describe func(Cell) string
	// describedElsewhere is set if the cell's ID or the line of another setting gives the value.
	describedElsewhere bool
	// store is set if it has a meaning only with that one.
	store string
}

// Settings lists every setting.
func Settings() []Setting {
	const store, apiServer = report.RoleStore, report.RoleAPIServer
	return []Setting{
		{
			Key: "kcp", What: "a kcp cell", Component: apiServer, describedElsewhere: true,
			describe: func(c Cell) string { return c.KCP.String() },
		}, {
			Key: "kine", What: "a kine cell", Component: store, describedElsewhere: true,
			describe: func(c Cell) string { return c.Kine.String() },
		}, {
			Key: "progressNotify", What: "a progress interval", Component: store,
			describe: describeProgress,
		}, {
			Key: "apiserverArgs", What: "flags for the API server", Component: apiServer,
			describe: func(c Cell) string { return labelled("API server flags", c.APIServerArgs...) },
		}, {
			Key: "etcdArgs", What: "flags for etcd", Component: store, store: etcdStore,
			describe: func(c Cell) string { return labelled("etcd flags", c.EtcdArgs...) },
		}, {
			Key: "kineArgs", What: "flags for kine", Component: store, store: kineStore,
			describe: func(c Cell) string { return labelled("kine flags", c.KineArgs...) },
		}, {
			Key: "binaries.apiserver", What: "binaries of your own", Component: apiServer,
			describe: func(c Cell) string { return labelled("API server binary", c.Binaries.APIServer) },
		}, {
			Key: "binaries.kcp", What: "binaries of your own", Component: apiServer,
			describe: func(c Cell) string { return labelled("kcp binary", c.Binaries.KCP) },
		}, {
			Key: "binaries.etcd", What: "binaries of your own", Component: store, store: etcdStore,
			describe: func(c Cell) string { return labelled("etcd binary", c.Binaries.Etcd) },
		}, {
			Key: "binaries.kine", What: "binaries of your own", Component: store, store: kineStore,
			describe: func(c Cell) string { return labelled("kine binary", c.Binaries.Kine) },
		}, {
			Key: "images.node", What: "images", Component: apiServer,
			describe: func(c Cell) string { return labelled("node image", c.Images.Node) },
		}, {
			Key: "images.etcd", What: "images", Component: store, store: etcdStore,
			describe: func(c Cell) string { return labelled("etcd image", c.Images.Etcd) },
		}, {
			Key: "etcdProxy", What: "an etcd grpc-proxy", Component: report.RoleStoreProxy, store: etcdStore,
			describe: func(c Cell) string { return lineIf(c.EtcdProxy, "etcd behind grpc-proxy") },
		}, {
			Key: "etcdAuth", What: "etcd's authentication", Component: store, store: etcdStore,
			describe: func(c Cell) string { return lineIf(c.EtcdAuth, "etcd with authentication") },
		}, {
			Key: "etcdMembers", What: "a list of etcd members", Component: store, store: etcdStore,
			describe: describeMembers,
		}, {
			Key: "etcdMembers.advertiseHost", What: "a name for an etcd member", describedElsewhere: true, store: etcdStore,
			describe: func(c Cell) string {
				return lineIf(slices.ContainsFunc(c.EtcdMembers, func(m EtcdMember) bool { return m.AdvertiseHost != "" }), describeMembers(c))
			},
		}, {
			Key: "clients", What: "a client to test", Component: report.RoleClient,
			describe: describeClient,
		}, {
			Key: "clients.workload", What: "a controller's workload",
			describe: func(c Cell) string { return labelled("workload", cmp.Or(c.Client, &Client{}).Workload) },
		}, {
			Key: "front", What: "a proxy of your own", Component: report.RoleFront,
			describe: func(c Cell) string { return labelled("front", strings.Fields(c.Front.Run)...) },
		}, {
			Key: "apiService", What: "an aggregated API server of your own", Component: report.RoleAggregated,
			describe: describeAPIService,
		}, {
			Key: "aggregated", What: "an aggregated API server",
			describe: func(c Cell) string { return labelled("aggregated API server", string(c.Aggregated)) },
		}, {
			Key: "upgrade.to", What: "an etcd upgrade", store: etcdStore,
			describe: func(c Cell) string { return labelled("upgrade to etcd", c.Upgrade.To.String()) },
		}, {
			Key: "upgrade.kubernetes", What: "an upgrade of the API server",
			describe: func(c Cell) string { return labelled("upgrade to Kubernetes", c.Upgrade.Kubernetes.String()) },
		}, {
			Key: "upgrade.steps", What: "an upgrade path",
			describe: func(c Cell) string { return labelled("upgrade path", describeSteps(c.Upgrade.Steps)) },
		}, {
			Key: "upgrade.skipRestart", What: "an etcd upgrade", store: etcdStore,
			describe: func(c Cell) string { return lineIf(c.Upgrade.SkipRestart, "no API server restart after the upgrade") },
		}, {
			Key: "upgrade.skipRevisionBump", What: "an etcd restore", store: etcdStore,
			describe: func(c Cell) string { return lineIf(c.Upgrade.SkipRevisionBump, "no revision bump on restore") },
		}, {
			Key: "seed", What: "a seed for random faults",
			describe: func(c Cell) string { return labelled("seed", c.Seed.String()) },
		}, {
			Key: "duration", What: "a duration of random faults",
			describe: func(c Cell) string { return lineIf(c.Duration != 0, "random faults for "+c.Duration.String()) },
		},
	}
}

// Asked gives the keys of the settings in which the cell differs from a stock one.
func (c Cell) Asked() (keys []report.Setting) {
	for _, setting := range Settings() {
		if setting.describe(c) != "" {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}

// Settings say, a line each, how the cell's servers differ from stock ones. They hold no secret.
func (c Cell) Settings() (lines []string) {
	c = redact.Fields(redact.New(nil, redact.Lines(c)...), c)
	for _, setting := range Settings() {
		if line := setting.describe(c); line != "" && !setting.describedElsewhere {
			lines = append(lines, line)
		}
	}
	return lines
}

func lineIf(set bool, line string) string {
	if set {
		return line
	}
	return ""
}

func labelled(label string, values ...string) string {
	value := strings.Join(values, " ")
	return lineIf(value != "", label+" "+value)
}

func describeProgress(c Cell) string {
	interval, _ := c.ProgressNotify.Duration()
	return lineIf(interval != kubeadmProgressInterval, "progress interval "+c.ProgressNotify.String())
}

func describeMembers(c Cell) string {
	members := make([]string, len(c.EtcdMembers))
	for i, member := range c.EtcdMembers {
		members[i] = cmp.Or(member.Version, c.Etcd).String()
		if member.AdvertiseHost != "" {
			members[i] += fmt.Sprintf(" (advertised as %s)", member.AdvertiseHost)
		}
	}
	stock := len(members) == 0 || slices.Equal(c.EtcdMembers, []EtcdMember{{}})
	return lineIf(!stock, "etcd members "+strings.Join(members, ", "))
}

func describeClient(c Cell) string {
	if c.Client == nil {
		return ""
	}
	return joinSet(
		"client "+c.Client.Run, labelled("resource", c.Client.Resource), labelled("sample", c.Client.Sample),
		labelled("apply", c.Client.Apply...), labelled("verify", c.Client.Verify), lineIf(c.Client.Restart, "started again when it exits"),
	)
}

func describeAPIService(c Cell) string {
	s := c.APIService
	return joinSet(
		labelled("aggregated API server", strings.Fields(s.Run)...), labelled("aggregated API server installed by", strings.Fields(s.Install)...),
		labelled("images", s.Images...), labelled("sample", s.Sample),
	)
}

func joinSet(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "; ")
}
