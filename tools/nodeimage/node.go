package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// The kind backend finds a node and the etcd versions in it by these names. docs/backends.md promises them.
const (
	nodeRepository = "localhost/watchmatrix/node"
	etcdRepository = "localhost/watchmatrix/etcd"
	etcdLabel      = "watchmatrix.etcd"
)

const (
	// kubeadmRegistry is where kubeadm expects the control plane's images.
	kubeadmRegistry = "registry.k8s.io"
	searchPath      = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// nodes returns an image for each Kubernetes version. They share all layers but the last.
func (w workshop) nodes(ctx context.Context, asked request) ([]image, error) {
	kind, err := kindFiles(ctx)
	if err != nil {
		return nil, err
	}
	system, err := systemFiles(kind)
	if err != nil {
		return nil, err
	}
	root, err := w.debianRoot(ctx)
	if err != nil {
		return nil, err
	}
	pause, err := root.read(pauseProgram)
	if err != nil {
		return nil, err
	}
	pauseArchive, err := w.podImage(ctx, pauseImage, file{name: "pause", data: pause}, "/pause", "-P")
	if err != nil {
		return nil, err
	}
	etcdArchives, etcdTags, err := w.etcdImages(ctx, asked.etcd)
	if err != nil {
		return nil, err
	}
	shared, err := w.tar(ctx, slices.Concat(system, etcdArchives, []file{pauseArchive})...)
	if err != nil {
		return nil, err
	}
	config := v1.Config{
		Env:        []string{searchPath, "container=docker"},
		Entrypoint: []string{"/" + entrypoint, "/usr/local/bin/entrypoint", "/sbin/init"},
		StopSignal: "SIGRTMIN+3", // systemd's request to halt
		Labels:     map[string]string{etcdLabel: strings.Join(etcdTags, ",")},
	}
	var images []image
	for _, version := range asked.kubernetes {
		programs, tag, err := w.kubernetesLayer(ctx, version)
		if err != nil {
			return nil, err
		}
		images = append(images, image{name: nodeRepository + ":" + tag, config: config, layers: []tarFile{root, shared, programs}})
	}
	return images, nil
}

func (w workshop) etcdImages(ctx context.Context, versions []matrix.Version) (archives []file, tags []string, err error) {
	for _, version := range versions {
		etcd, err := w.store.Get(ctx, binaries.Etcd, version)
		if err != nil {
			return nil, nil, err
		}
		tag := etcd.Version.String()
		if slices.Contains(tags, tag) {
			continue
		}
		archive, err := w.podImage(ctx, etcdRepository+":"+tag, file{name: "usr/local/bin/etcd", from: etcd.Path})
		if err != nil {
			return nil, nil, err
		}
		archives, tags = append(archives, archive), append(tags, tag)
	}
	return archives, tags, nil
}

func (w workshop) kubernetesLayer(ctx context.Context, version matrix.Version) (layer tarFile, tag string, err error) {
	var files []file
	inPods := []binaries.Program{binaries.KubeAPIServer, binaries.KubeControllerManager, binaries.KubeScheduler}
	for _, program := range append(inPods, binaries.Kubeadm, binaries.Kubelet, binaries.Kubectl) {
		binary, err := w.store.Get(ctx, program, version)
		if err != nil {
			return "", "", err
		}
		// The first program settles the patch of a minor that has no pin.
		version, tag = binary.Version, "v"+binary.Version.String()
		f := file{name: "usr/bin/" + string(program), from: binary.Path, executable: true}
		if slices.Contains(inPods, program) {
			if f, err = w.podImage(ctx, kubeadmRegistry+"/"+string(program)+":"+tag, f); err != nil {
				return "", "", err
			}
			defer os.Remove(f.from)
		}
		files = append(files, f)
	}
	fmt.Fprintf(os.Stderr, "packing Kubernetes %s\n", version)
	layer, err = w.tar(ctx, append(files, file{name: "kind/version", data: []byte(tag)})...)
	return layer, tag, err
}

// podImage wraps a static program in an image, as a file that the node imports when it boots.
func (w workshop) podImage(ctx context.Context, name string, program file, entrypoint ...string) (file, error) {
	program.executable = true
	layer, err := w.tar(ctx, program)
	if err != nil {
		return file{}, err
	}
	defer os.Remove(string(layer))
	archive, err := w.archive(image{name: name, config: v1.Config{Env: []string{searchPath}, Entrypoint: entrypoint}, layers: []tarFile{layer}})
	return file{name: "kind/images/" + strings.NewReplacer("/", "_", ":", "_").Replace(name) + ".tar", from: string(archive)}, err
}
