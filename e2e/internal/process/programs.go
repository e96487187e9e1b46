package process

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/opencontainers/go-digest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// serverProgram is the cell's kube-apiserver or kcp.
func serverProgram(ctx context.Context, spec cluster.Spec) (binaries.Binary, error) {
	program, version, own := binaries.KubeAPIServer, spec.Cell.Kubernetes, spec.Cell.Binaries.APIServer
	if !spec.Cell.KCP.IsZero() {
		program, version, own = binaries.KCP, spec.Cell.KCP, spec.Cell.Binaries.KCP
	}
	if own != "" {
		return ownProgram(own, version)
	}
	return spec.Binaries.Get(ctx, program, version)
}

// etcdProgram is etcd at a version. The user's own binary stands for the cell's version only.
func etcdProgram(ctx context.Context, spec cluster.Spec, version matrix.Version) (binaries.Binary, error) {
	if spec.Cell.Binaries.Etcd == "" || version != spec.Cell.Etcd {
		return spec.Binaries.Get(ctx, binaries.Etcd, version)
	}
	binary, err := ownProgram(spec.Cell.Binaries.Etcd, version)
	if err != nil {
		return binary, err
	}
	// Flags are spelled for what the binary is, so that a wrong one starts and is then reported as wrong.
	binary.Version = cmp.Or(printedVersion(ctx, binary), version)
	return binary, nil
}

// printedVersion is what the program says of itself, or zero.
func printedVersion(ctx context.Context, program binaries.Binary) matrix.Version {
	output, _ := exec.CommandContext(ctx, program.Path, "--version").Output() // if it cannot run, its start will say why
	version, _ := matrix.ParseVersion(regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(string(output)))
	return version
}

// etcdutlProgram is of the release that the cell's etcd begins at.
func etcdutlProgram(ctx context.Context, spec cluster.Spec) (binaries.Binary, error) {
	return spec.Binaries.Get(ctx, binaries.Etcdutl, spec.Cell.Etcd)
}

func ownProgram(path string, version matrix.Version) (binaries.Binary, error) {
	absolute, err := filepath.Abs(path)
	if err == nil {
		_, err = exec.LookPath(absolute)
	}
	if err != nil {
		return binaries.Binary{}, fmt.Errorf("the cell's own binary cannot be run: %w", err)
	}
	file, err := os.Open(absolute)
	if err != nil {
		return binaries.Binary{}, fmt.Errorf("reading the cell's own binary: %w", err)
	}
	defer file.Close()
	sum, err := digest.FromReader(file)
	if err != nil {
		return binaries.Binary{}, fmt.Errorf("reading the cell's own binary: %w", err)
	}
	return binaries.Binary{Path: absolute, Version: version, SHA256: sum.Encoded()}, nil
}
