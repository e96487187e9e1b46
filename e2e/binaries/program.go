package binaries

import (
	"fmt"
	"slices"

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

	Kubeadm               Program = "kubeadm"
	Kubelet               Program = "kubelet"
	Kubectl               Program = "kubectl"
	KubeControllerManager Program = "kube-controller-manager"
	KubeScheduler         Program = "kube-scheduler"
)

// project is a Go module that holds programs. It gives its name to the pin files.
type project string

const (
	kubernetesProject project = "kubernetes"
	etcdProject       project = "etcd"
	etcdutlProject    project = "etcdutl"
	kcpProject        project = "kcp"
	kineProject       project = "kine"
)

func programs() []Program {
	return []Program{KubeAPIServer, Etcd, Etcdutl, KCP, Kine, Kubeadm, Kubelet, Kubectl, KubeControllerManager, KubeScheduler}
}

func (p Program) validate() error {
	if !slices.Contains(programs(), p) {
		return fmt.Errorf("unknown program %q: use one of %v", p, programs())
	}
	return nil
}

func (p Program) project() project {
	switch p {
	case Etcd:
		return etcdProject
	case Etcdutl:
		return etcdutlProject
	case KCP:
		return kcpProject
	case Kine:
		return kineProject
	default:
		return kubernetesProject
	}
}

func (p Program) mainPackage() string {
	if p == Etcd || p == Etcdutl || p == Kine {
		return p.project().module()
	}
	return p.project().module() + "/cmd/" + string(p)
}

func (p project) module() string {
	switch p {
	case etcdProject:
		return "go.etcd.io/etcd/server/v3"
	case etcdutlProject:
		return "go.etcd.io/etcd/etcdutl/v3"
	case kcpProject:
		return "github.com/kcp-dev/kcp"
	case kineProject:
		return "github.com/k3s-io/kine"
	default:
		return "k8s.io/kubernetes"
	}
}

// release is a program at an exact version.
type release struct {
	program Program
	version matrix.Version
}

func (r release) String() string { return fmt.Sprintf("%s %s", r.program, r.version) }
