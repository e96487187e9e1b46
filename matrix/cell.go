// Package matrix says what to run: versions, cells, the matrix file, known issues and shards.
package matrix

import "time"

// Cell is one control plane to test. Beyond the versions, zero values give a stock cluster.
type Cell struct {
	// Name tells apart cells with the same versions, and becomes part of the ID.
	Name string `json:"name,omitempty"`
	// Kubernetes is the version of kube-apiserver. A kcp cell has none.
	Kubernetes Version `json:"kubernetes,omitzero"`
	// KCP is the version of kcp, which then takes the place of kube-apiserver.
	KCP  Version `json:"kcp,omitzero"`
	Etcd Version `json:"etcd"`
	// Kine is the version of kine, which then takes the place of etcd.
	Kine Version `json:"kine,omitzero"`

	ProgressNotify ProgressInterval `json:"progressNotify,omitzero"`
	// APIServerArgs are further flags for kube-apiserver or kcp. Any flag may hold a secret.
	APIServerArgs []string `json:"apiserverArgs,omitempty" redact:"flags"`
	EtcdArgs      []string `json:"etcdArgs,omitempty" redact:"flags"`
	KineArgs      []string `json:"kineArgs,omitempty" redact:"flags"`
	Binaries      Binaries `json:"binaries,omitzero"`
	Images        Images   `json:"images,omitzero"`
	// EtcdProxy puts "etcd grpc-proxy" between the API server and etcd.
	EtcdProxy bool `json:"etcdProxy,omitempty"`
	// EtcdAuth makes the API server a user of etcd who may touch only its own prefix.
	EtcdAuth bool `json:"etcdAuth,omitempty"`
	// EtcdMembers makes etcd a cluster of these members.
	EtcdMembers []EtcdMember `json:"etcdMembers,omitempty"`
	// Front is the user's own reverse proxy, which scenarios go through.
	Front Front `json:"front,omitzero"`
	// APIService is the user's own aggregated API server, on whose types the scenarios run.
	APIService APIService `json:"apiService,omitzero"`
	// Aggregated is how the server that watchlist/aggregated starts treats streaming lists.
	Aggregated AggregatedMode `json:"aggregated,omitempty"`
	Upgrade    Upgrade        `json:"upgrade,omitzero"`
	// Seed and Duration are those of robustness/random and the controller suite. With no seed, each run draws one.
	Seed     Seed          `json:"seed,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	// Client, unless nil, is a program to test in place of the servers.
	Client *Client `json:"client,omitempty"`

	// Suites and Focus choose the scenarios. With neither, the default suites run.
	Suites []string `json:"suites,omitempty"`
	Focus  []string `json:"focus,omitempty"`
	// KnownIssues are the user's own; the built-in ones apply as well.
	KnownIssues []KnownIssue `json:"knownIssues,omitempty"`
}

// The stores, by their keys in the matrix file.
const (
	etcdStore = "etcd"
	kineStore = "kine"
)

// store gives the name and the version of the cell's store.
func (c Cell) store() (string, Version) {
	if !c.Kine.IsZero() {
		return kineStore, c.Kine
	}
	return etcdStore, c.Etcd
}

// Binaries are paths to the user's own servers, used in place of cached ones.
type Binaries struct {
	APIServer string `json:"apiserver,omitempty"`
	Etcd      string `json:"etcd,omitempty"`
	KCP       string `json:"kcp,omitempty"`
	Kine      string `json:"kine,omitempty"`
}

// Images are the user's own images for the kind backend.
type Images struct {
	Node string `json:"node,omitempty"`
	Etcd string `json:"etcd,omitempty"`
}

// EtcdMember is one member of a cell's etcd.
type EtcdMember struct {
	// Version is the cell's etcd version unless set.
	Version Version `json:"version,omitzero"`
	// AdvertiseHost is the name that the member gives to clients, in place of its loopback address.
	AdvertiseHost string `json:"advertiseHost,omitempty"`
}

// Front is the user's own reverse proxy, which stands between the API server and its clients.
type Front struct {
	// Run is a shell line that serves for as long as the cell lives.
	Run string `json:"run" redact:"line"`
	// Dir is where it runs. By default it is the working folder.
	Dir string `json:"dir,omitempty"`
}

// APIService is the user's own aggregated API server. It has Run, Install, or both.
type APIService struct {
	// Run is a shell line that serves for as long as the cell lives, on the process backend.
	Run string `json:"run,omitempty" redact:"line"`
	// Install is a shell line that installs the server on kind, once Images have been loaded into the node.
	Install string   `json:"install,omitempty" redact:"line"`
	Images  []string `json:"images,omitempty"`
	// Sample is a file with a valid object of each type to test.
	Sample string `json:"sample"`
	// Dir is where the lines run, and where a relative path starts. By default it is the working folder.
	Dir string `json:"dir,omitempty"`
}

// IsZero reports whether there is no server.
func (s APIService) IsZero() bool { return s.Run == "" && s.Install == "" }

// RunsUsersLines reports whether the cell has a shell line, which may read any file and print any secret.
func (c Cell) RunsUsersLines() bool {
	return c.Front.Run != "" || c.Client != nil || !c.APIService.IsZero()
}

// AggregatedMode is how an aggregated API server treats streaming lists. Empty means AggregatedGateOff.
type AggregatedMode string

// The behaviours of an aggregated API server that stores its objects on the host.
const (
	AggregatedForward AggregatedMode = "forward"
	AggregatedStrip   AggregatedMode = "strip"
	AggregatedGateOff AggregatedMode = "gate-off"
)

// Upgrade configures the upgrade suite.
type Upgrade struct {
	// To is the etcd version to upgrade to.
	To Version `json:"to,omitzero"`
	// Kubernetes is the version that the API servers are upgraded to.
	Kubernetes Version `json:"kubernetes,omitzero"`
	// Steps are those of upgrade/path.
	Steps []UpgradeStep `json:"steps,omitempty"`
	// SkipRestart leaves the API server running after etcd was upgraded.
	SkipRestart bool `json:"skipRestart,omitempty"`
	// SkipRevisionBump restores a snapshot at its own, older revision.
	SkipRevisionBump bool `json:"skipRevisionBump,omitempty"`
}

// Client is a program that watches. A cell that has one runs the client and controller scenarios on it, in place of all others.
type Client struct {
	// Name becomes part of the cell's ID.
	Name string `json:"name"`
	// Run and Verify are shell lines. Verify, if set, exits 0 once a controller has done its work.
	Run    string `json:"run" redact:"line"`
	Verify string `json:"verify,omitempty" redact:"line"`
	// Dir is where they run, and where relative paths start. By default it is the working folder.
	Dir string `json:"dir,omitempty"`
	// Resource, unless empty, is the only type to test.
	Resource string `json:"resource,omitempty"`
	// Sample is a file with a valid object of that type. Apply are files or folders of what the program needs.
	Sample string   `json:"sample,omitempty"`
	Apply  []string `json:"apply,omitempty"`
	// Workload is a folder with a file for each step of the controller suite.
	Workload string `json:"workload,omitempty"`
	// Restart starts the program again when it exits.
	Restart bool `json:"restart,omitempty"`

	// knownIssues hold for this program alone, and go to its cells.
	knownIssues []KnownIssue
}
