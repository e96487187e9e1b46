package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

// namePrefix starts the name of every cluster, so that ours are told from the user's.
const namePrefix = "watchmatrix-"

const backendFile = "backend"

// ErrInUse says that a cluster's owner is still alive.
var ErrInUse = errors.New("a live run still uses it")

// ErrLeftBehind says that a failed Create could not remove all that it had made. The folder is then kept for Remove.
var ErrLeftBehind = errors.New("part of the cluster is left behind")

// State is the private folder of a named cluster. Whoever holds it holds a lock, which ends with the process.
type State struct {
	Name string
	Dir  string
	// Backend is empty if the owner died before it started anything.
	Backend string

	lock *flock.Flock
}

// NewName returns a name that no other cluster has.
func NewName() string { return namePrefix + strings.ToLower(rand.Text()[:10]) }

// checkName accepts only names that are safe as a folder's and short enough for a container's host name.
func checkName(name string) error {
	if !regexp.MustCompile(`^` + namePrefix + `[a-z0-9][a-z0-9-]{0,35}$`).MatchString(name) {
		return fmt.Errorf("cluster name %q: want %q and then up to 36 lower-case letters, digits and hyphens", name, namePrefix)
	}
	return nil
}

// Claim makes the folder of a new cluster in the cache.
func Claim(cacheDir, name, backend string) (*State, error) {
	if err := os.MkdirAll(stateRoot(cacheDir), 0o700); err != nil {
		return nil, fmt.Errorf("making the folder for clusters: %w", err)
	}
	state, err := lockState(cacheDir, name)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(state.Dir, 0o700); err != nil {
		return nil, errors.Join(fmt.Errorf("making the folder of cluster %s: %w", name, err), state.Release())
	}
	state.Backend = backend
	if err := os.WriteFile(filepath.Join(state.Dir, backendFile), []byte(backend), 0o600); err != nil {
		return nil, errors.Join(fmt.Errorf("recording the backend of cluster %s: %w", name, err), state.Delete())
	}
	return state, nil
}

// Adopt takes over a cluster whose owner has gone. Its error is ErrInUse if the owner lives,
// and fs.ErrNotExist if there is no such cluster.
func Adopt(cacheDir, name string) (*State, error) {
	state, err := lockState(cacheDir, name)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(state.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("cluster %s: %w", name, err), state.Delete())
	}
	backend, err := os.ReadFile(filepath.Join(state.Dir, backendFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("reading the backend of cluster %s: %w", name, err), state.Release())
	}
	state.Backend = string(backend)
	return state, nil
}

// Names lists the clusters that have a folder, in use or not.
func Names(cacheDir string) ([]string, error) {
	entries, err := os.ReadDir(stateRoot(cacheDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing clusters: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && checkName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// Release gives the folder up and leaves it for a later Adopt.
func (s *State) Release() error {
	return s.lock.Unlock()
}

// Delete removes the folder and gives it up.
func (s *State) Delete() error {
	if err := os.RemoveAll(s.Dir); err != nil {
		return errors.Join(fmt.Errorf("removing the folder of cluster %s: %w", s.Name, err), s.Release())
	}
	return errors.Join(os.RemoveAll(s.lock.Path()), s.Release())
}

func stateRoot(cacheDir string) string {
	return filepath.Join(cacheDir, "clusters")
}

// lockState locks a file beside the folder, so that the folder is never seen without its lock.
func lockState(cacheDir, name string) (*State, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Join(stateRoot(cacheDir), name))
	if err != nil {
		return nil, fmt.Errorf("finding the folder of cluster %s: %w", name, err)
	}
	lock := flock.New(dir + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking cluster %s: %w", name, err)
	}
	if !locked {
		return nil, fmt.Errorf("cluster %s: %w", name, ErrInUse)
	}
	return &State{Name: name, Dir: dir, lock: lock}, nil
}
