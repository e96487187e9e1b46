package main

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

const (
	debianSuite = "bookworm"
	// pauseProgram is static, and with -P only waits. Each pod is held open by one.
	pauseProgram = "usr/bin/catatonit"
)

// debianRecipe is what mmdebstrap is told, besides where to fetch from and write to.
func debianRecipe() []string {
	return []string{
		"--variant=apt", "--format=tar",
		"--include=systemd,systemd-sysv,dbus,containerd,runc,catatonit,containernetworking-plugins,conntrack,iptables,nftables,iproute2,ethtool," +
			"util-linux,mount,kmod,bash,ca-certificates,curl,jq,procps",
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
		// A node starts only the units that the next layer enables, and keeps no trace of the machine that built it.
		`--customize-hook=cd "$1" && rm -rf etc/systemd/system/*.wants etc/apt/sources.list etc/apt/sources.list.d/* etc/hostname etc/resolv.conf`,
	}
}

// debianRoot is the lowest layer of every node. It is made once and kept in the cache.
func (w workshop) debianRoot(ctx context.Context) (tarFile, error) {
	recipe := sha256.Sum256([]byte(strings.Join(debianRecipe(), "\n")))
	cached := filepath.Join(w.store.Dir(), "node", fmt.Sprintf("%s-%s-%x.tar", debianSuite, runtime.GOARCH, recipe[:6]))
	if _, err := os.Stat(cached); errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(os.Stderr, "making a Debian %s root; it takes a minute or two, then it is cached\n", debianSuite)
		if err := bootstrap(ctx, cached); err != nil {
			return "", fmt.Errorf("making the Debian root: %w", err)
		}
	}
	return tarFile(cached), nil
}

func bootstrap(ctx context.Context, target string) error {
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("it needs mmdebstrap: install the package of that name")
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(target), "work-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	made := filepath.Join(dir, "root.tar")
	cmd := exec.CommandContext(ctx, "mmdebstrap", slices.Concat(debianRecipe(), []string{debianSuite, made}, aptSources(ctx))...)
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // It has mounts to undo.
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("mmdebstrap: %w", err)
	}
	return os.Rename(made, target)
}

// aptSources are this machine's mirrors of the suite. With none, mmdebstrap takes Debian's own.
func aptSources(ctx context.Context) []string {
	listed, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main",
		"Origin: Debian", "Created-By: Packages", "Component: main").Output()
	var sources []string
	for line := range strings.Lines(string(listed)) {
		if line = strings.TrimSpace(line); strings.Contains(line, " "+debianSuite) && !slices.Contains(sources, line) {
			sources = append(sources, line)
		}
	}
	return sources
}

// read returns a regular file of the tar file.
func (t tarFile) read(name string) ([]byte, error) {
	source, err := os.Open(string(t))
	if err != nil {
		return nil, err
	}
	defer source.Close()
	for files := tar.NewReader(source); ; {
		header, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("looking for %s in %s: %w", name, t, err)
		}
		if path.Clean(header.Name) == name && header.Typeflag == tar.TypeReg {
			return io.ReadAll(files)
		}
	}
}
