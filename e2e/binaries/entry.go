package binaries

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"
)

const lockPoll = 100 * time.Millisecond

// entry is the cache's folder for one binary. The record is written last: without it, the entry is empty.
type entry struct {
	dir  string
	name string
}

// record is a binary's checksum, and the state of the file when that was last computed.
type record struct {
	SHA256 string    `json:"sha256"`
	File   fileState `json:"file"`
}

// fileState changes with every write to a file: unlike the modification time, no program can set ctime back.
type fileState struct {
	Size  int64  `json:"size"`
	Mode  uint32 `json:"mode"`
	Inode uint64 `json:"inode"`
	Ctime int64  `json:"ctime"`
}

func (s *Store) binDir() string { return filepath.Join(s.dir, "bin", runtime.GOOS+"-"+runtime.GOARCH) }

func (s *Store) entry(name, key string) entry {
	return entry{dir: filepath.Join(s.binDir(), name+"-"+key), name: name}
}

func (e entry) binary() string     { return filepath.Join(e.dir, e.name) }
func (e entry) recordFile() string { return filepath.Join(e.dir, "checksum.json") }

func (e entry) filled() bool {
	_, err := os.Stat(e.recordFile())
	return err == nil
}

// ensure returns the checksum of the entry's binary. If that is missing or damaged, produce writes a new one to out.
func (s *Store) ensure(ctx context.Context, e entry, produce func(workDir, out string) error) (string, error) {
	if sum, err := e.verify(); err == nil {
		return sum, nil
	}
	unlock, err := s.lock(ctx, filepath.Join(e.dir, "lock"), "another run that is getting "+filepath.Base(e.dir))
	if err != nil {
		return "", err
	}
	defer unlock()
	sum, err := e.verify()
	if err == nil {
		return sum, nil
	}
	if e.filled() {
		s.progressf("the cached %s is damaged and will be replaced: %v", e.binary(), err)
	}
	return e.fill(produce)
}

// verify reads the whole binary only if the file may have changed since it was last read.
func (e entry) verify() (string, error) {
	data, err := os.ReadFile(e.recordFile())
	if err != nil {
		return "", err
	}
	var known record
	if err := json.Unmarshal(data, &known); err != nil {
		return "", fmt.Errorf("read %s: %w", e.recordFile(), err)
	}
	state, err := stat(e.binary())
	if err != nil {
		return "", err
	}
	// File times are coarse. A write in the same tick as the record would leave no trace, so that tick is not trusted.
	if written, err := stat(e.recordFile()); err == nil && state == known.File && state.Ctime < written.Ctime {
		return known.SHA256, nil
	}
	found, err := measure(e.binary())
	switch {
	case err != nil:
		return "", err
	case found.SHA256 != known.SHA256:
		return "", fmt.Errorf("its checksum is %s and should be %s", found.SHA256, known.SHA256)
	case found.File.Mode&unix.S_IXUSR == 0:
		return "", errors.New("it is not executable")
	}
	_ = e.write(found) // Only saves time: a read-only cache still works.
	return found.SHA256, nil
}

// fill needs the entry's lock.
func (e entry) fill(produce func(workDir, out string) error) (string, error) {
	// A killed run leaves its folder behind, and perhaps a compiler that still writes to it.
	abandoned, _ := fs.Glob(os.DirFS(e.dir), "work-*")
	for _, name := range abandoned {
		_ = os.RemoveAll(filepath.Join(e.dir, name))
	}
	workDir, err := os.MkdirTemp(e.dir, "work-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(workDir)

	out := filepath.Join(workDir, "result")
	if err := produce(workDir, out); err != nil {
		return "", err
	}
	if err := os.Chmod(out, 0o755); err != nil {
		return "", err
	}
	if err := os.Rename(out, e.binary()); err != nil {
		return "", err
	}
	made, err := measure(e.binary())
	if err != nil {
		return "", err
	}
	return made.SHA256, e.write(made)
}

func (e entry) write(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(e.recordFile(), data, 0o644, renameio.WithTempDir(e.dir))
}

func measure(path string) (record, error) {
	state, err := stat(path)
	if err != nil {
		return record{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	sum, err := digest.FromReader(file)
	if err != nil {
		return record{}, err
	}
	return record{SHA256: sum.Encoded(), File: state}, nil
}

func stat(path string) (fileState, error) {
	var info unix.Stat_t
	if err := unix.Stat(path, &info); err != nil {
		return fileState{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	mode := uint32(info.Mode) //nolint:unconvert // It has 16 bits on macOS.
	return fileState{Size: info.Size, Mode: mode, Inode: info.Ino, Ctime: info.Ctim.Nano()}, nil
}

// lock takes a file lock, which the kernel releases when its holder dies.
func (s *Store) lock(ctx context.Context, path, holder string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("write to the cache (WATCHMATRIX_CACHE chooses another): %w", err)
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		s.progressf("waiting for %s", holder)
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}
