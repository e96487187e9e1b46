package binaries

import (
	"fmt"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Program is an executable that a Store can get. Its value is the file's name.
type Program string

// The servers of the process backend, and the further programs of a kind node.
const (
	KubeAPIServer Program = "kube-apiserver"
	Etcd          Program = "etcd"
	Etcdutl       Program = "etcdutl"
	KCP           Program = "kcp"
	Kine          Program = "kine"
	// AggregatedAPIServer is watchmatrix's own, and always built. Its version is that of its Kubernetes libraries.
	AggregatedAPIServer Program = "aggregated-apiserver"

	Kubeadm               Program = "kubeadm"
	Kubelet               Program = "kubelet"
	Kubectl               Program = "kubectl"
	KubeControllerManager Program = "kube-controller-manager"
	KubeScheduler         Program = "kube-scheduler"
)

func (p Program) project() pin.Project { return pin.ProjectOf(string(p)) }

func (p Program) mainPackage() string { return p.project().MainPackage(string(p)) }

// release is a program at an exact version.
type release struct {
	program Program
	version matrix.Version
}

func (r release) String() string { return fmt.Sprintf("%s %s", r.program, r.version) }
