package pin

import (
	"fmt"
	"slices"
)

// Project is a Go module that holds programs. It gives its name to the pin files.
type Project string

// The projects.
const (
	Kubernetes Project = "kubernetes"
	Etcd       Project = "etcd"
	Etcdutl    Project = "etcdutl"
	KCP        Project = "kcp"
	Kine       Project = "kine"
)

// programs are those of the project that watchmatrix runs.
func (p Project) programs() []string {
	if p == Kubernetes {
		return []string{"kube-apiserver", "kubeadm", "kubelet", "kubectl", "kube-controller-manager", "kube-scheduler"}
	}
	return []string{string(p)}
}

func projects() []Project { return []Project{Kubernetes, Etcd, Etcdutl, KCP, Kine} }

// ProjectOf is the project that holds a program, or empty.
func ProjectOf(program string) Project {
	for _, project := range projects() {
		if slices.Contains(project.programs(), program) {
			return project
		}
	}
	return ""
}

// ValidateProgram refuses a program that no project holds.
func ValidateProgram(program string) error {
	var known []string
	for _, project := range projects() {
		known = append(known, project.programs()...)
	}
	if !slices.Contains(known, program) {
		return fmt.Errorf("unknown program %q: use one of %v", program, known)
	}
	return nil
}

// MainPackage is the import path of one of the project's programs.
func (p Project) MainPackage(program string) string {
	if p == Kubernetes || p == KCP {
		return p.Module() + "/cmd/" + program
	}
	return p.Module()
}

// Module is the project's module path.
func (p Project) Module() string {
	switch p {
	case Etcd:
		return "go.etcd.io/etcd/server/v3"
	case Etcdutl:
		return "go.etcd.io/etcd/etcdutl/v3"
	case KCP:
		return "github.com/kcp-dev/kcp"
	case Kine:
		return "github.com/k3s-io/kine"
	default:
		return "k8s.io/kubernetes"
	}
}
