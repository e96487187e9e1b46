package child

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	kubeDir = ".kube"
	// homeInfix follows the cluster's folder in the path of a home, and starts the name of its record in that folder.
	homeInfix = ".home-"
)

// home is a program's folder of links to all that the user's holds, except for a .kube of its own. It lies beside the
// cluster's folder, so that what cannot be moved out of it outlives the cluster. Its record lets Sweep empty it.
type home struct {
	dir, record string

	Real       string
	Kubeconfig string
	// Content tells a copy of the kubeconfig.
	Content content
}

func homeOf(stateDir, suffix string) *home {
	return &home{dir: stateDir + suffix, record: filepath.Join(stateDir, suffix)}
}

func newHome(stateDir, realHome, kubeconfig string) (*home, error) {
	h := homeOf(stateDir, homeInfix+rand.Text()[:8])
	h.Real, h.Kubeconfig = realHome, kubeconfig
	h.Content, _ = contentOf(kubeconfig) // a program may be given none
	record, err := json.Marshal(h)
	if err == nil {
		err = os.WriteFile(h.record, record, 0o600)
	}
	if err == nil {
		err = h.link()
	}
	if err != nil {
		h.leave()
	}
	return h, err
}

func (h *home) link() error {
	// In a container, the home folder may not exist.
	entries, _ := os.ReadDir(h.Real)
	problems := []error{os.MkdirAll(filepath.Join(h.dir, kubeDir), 0o700)}
	if h.Kubeconfig != "" {
		problems = append(problems, os.Symlink(h.Kubeconfig, filepath.Join(h.dir, kubeDir, "config")))
	}
	for _, entry := range entries {
		if entry.Name() != kubeDir {
			problems = append(problems, os.Symlink(filepath.Join(h.Real, entry.Name()), filepath.Join(h.dir, entry.Name())))
		}
	}
	return errors.Join(problems...)
}

// sweepHome is leave for a program whose owner has gone.
func sweepHome(stateDir, name string) {
	h := homeOf(stateDir, name)
	if record, err := os.ReadFile(h.record); err == nil && json.Unmarshal(record, h) == nil {
		h.leave()
	}
}

// KeptHomes lists the homes of a cluster's ended programs that still hold something.
func KeptHomes(stateDir string) (homes []string) {
	entries, _ := os.ReadDir(filepath.Dir(stateDir))
	for _, entry := range entries {
		if id, found := strings.CutPrefix(entry.Name(), filepath.Base(stateDir)+homeInfix); found {
			h := homeOf(stateDir, homeInfix+id)
			if _, err := os.Stat(h.record); err != nil {
				homes = append(homes, h.dir)
			}
		}
	}
	return homes
}

// leave merges what the program made into the real home, and replaces nothing there. What fails to move stays, and
// so do the folders above it, which is how KeptHomes learns of it.
func (h *home) leave() {
	// kubectl's caches are of the cell. A .kube that is a link leads to someone else's.
	if info, err := os.Lstat(filepath.Join(h.dir, kubeDir)); err == nil && info.IsDir() {
		for _, cache := range []string{"cache", "http-cache"} {
			_ = os.RemoveAll(filepath.Join(h.dir, kubeDir, cache))
		}
	}
	h.moveEntries(".", h.Real != "")
	_, _ = os.Remove(h.dir), os.Remove(h.record)
}

// moveEntries only removes what is ours, unless the real home is open to the folder's entries.
func (h *home) moveEntries(folder string, open bool) {
	entries, _ := os.ReadDir(filepath.Join(h.dir, folder))
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if info, err := entry.Info(); err == nil && h.move(path, info, open && path != kubeDir) {
			_ = os.Remove(filepath.Join(h.dir, path)) // fails for a folder that is not empty
		}
	}
}

// move tells whether the entry is no longer needed.
func (h *home) move(path string, info fs.FileInfo, open bool) bool {
	from, to := filepath.Join(h.dir, path), filepath.Join(h.Real, path)
	switch {
	case info.IsDir():
		made := open && os.Mkdir(to, 0o700) == nil
		there, err := os.Stat(to)
		_ = os.Chmod(from, info.Mode()|0o700) // Go's module cache is read-only
		h.moveEntries(path, open && err == nil && there.IsDir() && !os.SameFile(info, there))
		if made {
			_ = os.Chmod(to, info.Mode())
		}
		return true
	case info.Mode().Type() == fs.ModeSymlink:
		return h.moveLink(from, to, open)
	case info.Mode().IsRegular():
		if info.Size() > 0 && h.Content.isIn(from) {
			return true
		}
		if !open {
			return false
		}
		// Unlike a rename, neither of these replaces what another cell has just put there.
		if os.Link(from, to) == nil || copyNew(from, to, info) == nil {
			return true
		}
		there, err := os.Lstat(to)
		if err != nil || !there.Mode().IsRegular() {
			return false
		}
		ours, err := contentOf(from)
		return err == nil && ours.isIn(to)
	}
	return true // a socket or a pipe holds nothing
}

func (h *home) moveLink(from, to string, open bool) bool {
	target, err := os.Readlink(from)
	if err != nil {
		return false
	}
	reached := target
	if !filepath.IsAbs(target) {
		reached = filepath.Join(filepath.Dir(from), target)
	}
	// In the real home, a link to .kube would lead to the user's own cluster.
	if slices.Contains([]string{to, h.Kubeconfig, filepath.Join(h.dir, kubeDir), filepath.Join(h.dir, kubeDir, "config")}, reached) {
		return true
	}
	if below, found := strings.CutPrefix(target, h.dir); found {
		target = h.Real + below
	}
	there, _ := os.Readlink(to)
	return open && (there == target || os.Symlink(target, to) == nil)
}

func copyNew(from, to string, info fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	_, _ = os.Chmod(to, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()) // not every file system has these
	return nil
}

// content identifies a file's bytes.
type content struct {
	Size   int64
	Digest [sha256.Size]byte
}

func contentOf(path string) (content, error) {
	file, err := os.Open(path)
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return content{size, [sha256.Size]byte(hash.Sum(nil))}, err
}

func (c content) isIn(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != c.Size {
		return false
	}
	found, err := contentOf(path)
	return err == nil && found == c
}
