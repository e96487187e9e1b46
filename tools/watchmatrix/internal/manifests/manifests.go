// Package manifests turns kubeadm's static pod manifests into a matrix file.
package manifests

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix"
)

const (
	apiServerProgram = "kube-apiserver"
	etcdProgram      = "etcd"
)

// Versions take the place of those that the images' tags give, where they are set.
type Versions struct{ Kubernetes, Etcd matrix.Version }

// server is what a folder of manifests says about one program.
type server struct {
	program string
	// option is the flag of ours that names its version.
	option       string
	parseVersion func(string) ([]matrix.Version, error)

	version matrix.Version
	// file is empty if the program has no manifest.
	file  string
	flags []flag
	// notes become comments. Whatever they quote from the folder is escaped.
	notes []string
}

// MatrixFile gives the text of a matrix file whose one cell is like the control plane that dir describes.
func MatrixFile(dir string, versions Versions) (string, error) {
	apiServer := server{program: apiServerProgram, option: "--k8s", parseVersion: matrix.ParseKubernetes, version: versions.Kubernetes}
	etcd := server{program: etcdProgram, option: "--etcd", parseVersion: matrix.ParseEtcd, version: versions.Etcd}
	entries, err := os.ReadDir(dir)
	if err == nil {
		err = errors.Join(apiServer.read(dir, entries), etcd.read(dir, entries))
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%w (kubeadm lets only root read its manifests: use sudo, or a copy)", err)
	case err != nil:
		return "", err
	case apiServer.file == "":
		return "", fmt.Errorf("%s has no kube-apiserver.yaml: name a control plane node's /etc/kubernetes/manifests, or a copy of it", dir)
	case etcd.version.IsZero():
		return "", fmt.Errorf(`%s has no etcd.yaml, so etcd runs elsewhere: name its version with --etcd ("etcdctl endpoint status" shows it)`, dir)
	}
	return write(apiServer, etcd)
}

func (s *server) read(dir string, entries []fs.DirEntry) error {
	var related []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.program) && !entry.IsDir() {
			related = append(related, entry.Name())
		}
	}
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		if s.file == "" && slices.Contains(related, s.program+extension) {
			s.file = filepath.Join(dir, s.program+extension)
		}
	}
	for _, name := range related {
		if name != filepath.Base(s.file) {
			s.notef("%q was not read. The kubelet reads every file of its folder, so if that is a copy, it may be the one that runs.", name)
		}
	}
	if s.file == "" {
		return nil
	}
	c, err := readContainer(s.file, s.program)
	if err == nil {
		s.flags, err = c.flags(s.program)
	}
	if err == nil {
		err = s.takeVersion(c.imageTag())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.file, err)
	}
	return nil
}

// releaseTag parts a release from what an image's maker adds: the "-0" of etcd's images, or a vendor's "-eks-1-33-9".
var releaseTag = regexp.MustCompile(`^(v?\d+\.\d+(?:\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)?)(?:-\d+|([-_+].*))?$`)

func (s *server) takeVersion(tag string) error {
	if !s.version.IsZero() {
		s.notef("%s gave the version of %s. Its image's tag is %.100q, and the flags are for that.", s.option, s.program, tag)
		return nil
	}
	parts := releaseTag.FindStringSubmatch(tag)
	if parts == nil {
		return fmt.Errorf("the tag of its image, %.100q, is not a version: name one with %s", tag, s.option)
	}
	versions, err := s.parseVersion(parts[1])
	if err != nil {
		return fmt.Errorf("the tag of its image: %w; name one with %s", err, s.option)
	}
	s.version = versions[0]
	if parts[2] != "" {
		s.notef("The stock %s %s stands in for the image tagged %.100q. To test that very build, name it under binaries.", s.program, s.version, tag)
	}
	return nil
}

func (s *server) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
