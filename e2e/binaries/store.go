// Package binaries gets real servers: from a cache, by a verified download, or by compiling pinned Go modules.
package binaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e/internal/aggregated"
	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Options set up a Store. An empty field is read from the environment.
type Options struct {
	// Dir is the cache: WATCHMATRIX_CACHE, or "watchmatrix" in the user's cache folder.
	Dir string
	// Source is WATCHMATRIX_SOURCE, or Auto.
	Source Source
	// Progress gets a line for each slow step. Nil is silent.
	Progress io.Writer

	// mirror is WATCHMATRIX_MIRROR: a URL that serves https://HOST/PATH of each download as URL/HOST/PATH.
	mirror string
}

// Store is a cache of binaries. Any number of goroutines and processes may share its folder.
type Store struct {
	dir    string
	source Source
	mirror *url.URL
	stall  time.Duration

	progressMu sync.Mutex
	progress   io.Writer
}

// Binary is a verified executable in the cache.
type Binary struct {
	Path string
	// Version always has a patch number.
	Version matrix.Version
	// SHA256 is the file's checksum in hexadecimal.
	SHA256 string
}

// New checks the options. It touches neither the disk nor the network.
func New(options Options) (*Store, error) {
	source, err := parseSource(cmp.Or(string(options.Source), os.Getenv("WATCHMATRIX_SOURCE"), string(Auto)))
	if err != nil {
		if options.Source == "" {
			err = fmt.Errorf("WATCHMATRIX_SOURCE: %w", err)
		}
		return nil, err
	}
	dir, err := cacheDir(cmp.Or(options.Dir, os.Getenv("WATCHMATRIX_CACHE")))
	if err != nil {
		return nil, fmt.Errorf("find a cache folder (set WATCHMATRIX_CACHE): %w", err)
	}
	mirror, err := parseMirror(cmp.Or(options.mirror, os.Getenv("WATCHMATRIX_MIRROR")))
	if err != nil {
		return nil, err
	}
	store := &Store{dir: dir, source: source, mirror: mirror, stall: defaultStall, progress: options.Progress}
	if store.progress == nil {
		store.progress = io.Discard
	}
	return store, nil
}

func parseMirror(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	mirror, err := url.Parse(text)
	if err != nil || mirror.Host == "" || mirror.Scheme != "http" && mirror.Scheme != "https" {
		// The text is not quoted, as it may hold a password.
		return nil, errors.New("the mirror (WATCHMATRIX_MIRROR) must be a URL that starts with http:// or https://")
	}
	return mirror, nil
}

func cacheDir(chosen string) (string, error) {
	if chosen != "" {
		return filepath.Abs(chosen)
	}
	base, err := os.UserCacheDir()
	return filepath.Join(base, "watchmatrix"), err
}

// Dir is the absolute path of the cache.
func (s *Store) Dir() string { return s.dir }

// Source is where missing binaries come from.
func (s *Store) Source() Source { return s.source }

// Get returns the program, filling the cache first if need be. A version without a patch number means
// that minor's pin; if there is none, its newest patch in the cache, or else on the Go module proxy.
func (s *Store) Get(ctx context.Context, program Program, version matrix.Version) (Binary, error) {
	if program == AggregatedAPIServer {
		return s.buildMain(ctx, string(program), aggregated.Source(), version)
	}
	if err := pin.ValidateProgram(string(program)); err != nil {
		return Binary{}, err
	}
	exact, err := s.exactVersion(ctx, program, version)
	if err != nil {
		return Binary{}, err
	}
	wanted := release{program, exact}
	entry := s.entry(string(program), exact.String())
	sum, err := s.ensure(ctx, entry, func(workDir, out string) error { return s.obtain(ctx, wanted, workDir, out) })
	if err != nil {
		return Binary{}, fmt.Errorf("get %s: %w", wanted, err)
	}
	return Binary{Path: entry.binary(), Version: exact, SHA256: sum}, nil
}

// Has tells whether Get would find the program whole in the cache.
func (s *Store) Has(program Program, version matrix.Version) bool {
	exact, known := s.knownPatch(program, version)
	_, err := s.entry(string(program), exact.String()).verify()
	return known && err == nil
}

func (s *Store) obtain(ctx context.Context, wanted release, workDir, out string) error {
	if s.source == Build {
		return s.build(ctx, wanted, workDir, out)
	}
	if s.source == Auto {
		if path, found := findInEnvtest(ctx, wanted); found {
			s.progressf("taking %s from %s", wanted, filepath.Dir(path))
			program, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(out, program, 0o600)
		}
	}
	downloadErr := s.download(ctx, wanted, workDir, out)
	if downloadErr == nil || s.source == Download || ctx.Err() != nil {
		return downloadErr
	}
	s.progressf("could not download %s, so it is built from source: %v", wanted, downloadErr)
	if err := s.build(ctx, wanted, workDir, out); err != nil {
		return fmt.Errorf("the download failed (%w), and so did the build: %w", downloadErr, err)
	}
	return nil
}
