package kind

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

const (
	nodePatchDir = "/watchmatrix/patches"
	nodePKIDir   = "/etc/kubernetes/pki"
	// loadedEtcd is the name in the node of an etcd image that is copied from the engine.
	loadedEtcd = localEtcdRepository + ":loaded"
	// firstMinorWithTimeouts is where kind moves to a version of kubeadm's API that has them.
	firstMinorWithTimeouts = 36
)

// ports are the cluster's on this machine's loopback.
type ports struct{ apiServer, etcd child.Port }

// config describes the node. The patches name no apiVersion: kind changes kubeadm's between Kubernetes
// versions, and silently ignores a patch for another.
func (c *kindCluster) config() *v1alpha4.Cluster {
	config := &v1alpha4.Cluster{
		Networking: v1alpha4.Networking{APIServerAddress: child.Loopback, APIServerPort: int32(c.ports.apiServer)},
		Nodes: []v1alpha4.Node{{
			Role:  v1alpha4.ControlPlaneRole,
			Image: c.images.node.Name,
			ExtraMounts: []v1alpha4.Mount{
				{HostPath: c.patchDir(), ContainerPath: nodePatchDir, Readonly: true},
				{HostPath: c.kubeletDropIn(), ContainerPath: nodeKubeletDropIn, Readonly: true},
			},
			ExtraPortMappings: []v1alpha4.PortMapping{{ListenAddress: child.Loopback, HostPort: int32(c.ports.etcd), ContainerPort: 2379}},
		}},
		KubeadmConfigPatches: []string{
			"kind: InitConfiguration\npatches: {directory: " + nodePatchDir + "}",
			// From 1.35 the kubelet refuses a host with cgroup v1 unless told otherwise.
			"kind: KubeletConfiguration\nfailCgroupV1: false",
		},
	}
	if c.spec.Cell.Kubernetes.Minor() >= firstMinorWithTimeouts {
		// kubeadm calls the API server before it waits for it, and would give a busy machine only a minute.
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, "kind: InitConfiguration\ntimeouts: {kubernetesAPICall: 4m}")
	}
	if !c.spec.PodNetwork || !c.images.node.hasPodNetwork() {
		config.Networking.DisableDefaultCNI = true
		config.Networking.KubeProxyMode = "none"
	}
	return config
}

// etcdCommand stands in for kubeadm's, whose flags suit only the etcd that it ships with and cannot be removed
// one by one. It differs from that in its addresses: the advertised one works in the node and on this machine.
func (c *kindCluster) etcdCommand() []string {
	const peerURL = "https://127.0.0.1:2380"
	corruptCheck := "--feature-gates=InitialCorruptCheck=true"
	if version := c.spec.Cell.Etcd; version.Major() == 3 && version.Minor() < 6 {
		corruptCheck = "--experimental-initial-corrupt-check=true"
	}
	kubeadms := []string{
		"etcd", "--name=" + c.node.name(), "--data-dir=/var/lib/etcd", "--snapshot-count=10000", corruptCheck,
		"--listen-client-urls=https://0.0.0.0:2379," + c.ports.etcd.URL(), "--advertise-client-urls=" + c.ports.etcd.URL(),
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=" + c.node.name() + "=" + peerURL,
		"--listen-metrics-urls=http://127.0.0.1:2381",
		"--client-cert-auth=true", "--trusted-ca-file=" + nodePKIDir + "/etcd/ca.crt",
		"--cert-file=" + nodePKIDir + "/etcd/server.crt", "--key-file=" + nodePKIDir + "/etcd/server.key",
		"--peer-client-cert-auth=true", "--peer-trusted-ca-file=" + nodePKIDir + "/etcd/ca.crt",
		"--peer-cert-file=" + nodePKIDir + "/etcd/peer.crt", "--peer-key-file=" + nodePKIDir + "/etcd/peer.key",
	}
	return cluster.Override(kubeadms, c.etcdSettings())
}

func (c *kindCluster) etcdSettings() []string {
	return cluster.EtcdSettings(c.spec.Cell, c.spec.Cell.Etcd)
}

// operation is one step of a JSON patch to a static pod's container.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func set[T string | []string](field string, value T) operation {
	return operation{Op: "add", Path: "/spec/containers/0/" + field, Value: value}
}

// literal keeps the kubelet from expanding $(NAME) in a flag.
func literal(arg string) string { return strings.ReplaceAll(arg, "$", "$$") }

func (c *kindCluster) podPatches() map[server][]operation {
	image := loadedEtcd
	if c.images.etcdBundled {
		image = c.images.etcd.Name
	}
	var command []string
	for _, arg := range c.etcdCommand() {
		command = append(command, literal(arg))
	}
	patches := map[server][]operation{etcdServer: {set("image", image), set("imagePullPolicy", "Never"), set("command", command)}}
	// With no kube-proxy, a Service's own address leads nowhere.
	if !c.spec.Cell.APIService.IsZero() && !c.images.node.hasPodNetwork() {
		patches[apiServer] = []operation{set("command/-", "--enable-aggregator-routing=true")}
	}
	// Unlike kubeadm's extraArgs, this keeps a flag that is given twice.
	for _, arg := range c.spec.Cell.APIServerArgs {
		patches[apiServer] = append(patches[apiServer], set("command/-", literal(arg)))
	}
	return patches
}

func (c *kindCluster) patchDir() string { return filepath.Join(c.spec.StateDir, "patches") }

func (c *kindCluster) writePatches() error {
	if err := os.MkdirAll(c.patchDir(), 0o700); err != nil {
		return fmt.Errorf("making the folder for kubeadm's patches: %w", err)
	}
	if err := os.WriteFile(c.kubeletDropIn(), []byte(kubeletDropIn()), 0o644); err != nil {
		return fmt.Errorf("writing the kubelet's drop-in: %w", err)
	}
	for target, operations := range c.podPatches() {
		data, err := json.Marshal(operations)
		if err == nil {
			err = os.WriteFile(filepath.Join(c.patchDir(), string(target)+"+json.json"), data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("writing kubeadm's patch for %s: %w", target, err)
		}
	}
	return nil
}
