package binaries

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// versionsIn finds the files named prefix+VERSION+suffix and returns their versions, oldest first.
func versionsIn(files []fs.DirEntry, prefix, suffix string) []matrix.Version {
	var versions []matrix.Version
	for _, file := range files {
		text, hasPrefix := strings.CutPrefix(file.Name(), prefix)
		text, hasSuffix := strings.CutSuffix(text, suffix)
		if version, err := matrix.ParseVersion(text); hasPrefix && hasSuffix && err == nil && version.HasPatch() {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, matrix.Version.Compare)
	return versions
}

func (s *Store) exactVersion(ctx context.Context, program Program, version matrix.Version) (matrix.Version, error) {
	if version.IsZero() {
		return version, fmt.Errorf("no version of %s was named", program)
	}
	if exact, known := s.knownPatch(program, version); known {
		return exact, nil
	}
	newest, err := newestPatch(ctx, program.project(), version)
	if err != nil {
		return version, fmt.Errorf("%s %s has no pin (pinned: %v) and its newest patch was not found; name one, such as %s.0: %w",
			program, version, Pinned(program), version, err)
	}
	return newest, nil
}

// knownPatch settles a version without the network, if it can.
func (s *Store) knownPatch(program Program, version matrix.Version) (exact matrix.Version, known bool) {
	if version.HasPatch() {
		return version, true
	}
	for _, pinned := range slices.Backward(Pinned(program)) {
		if version.Accepts(pinned) {
			return pinned, true
		}
	}
	entries, _ := os.ReadDir(s.binDir()) // A cache that is not there yet holds nothing.
	for _, cached := range slices.Backward(versionsIn(entries, string(program)+"-", "")) {
		if version.Accepts(cached) && s.entry(string(program), cached.String()).filled() {
			return cached, true
		}
	}
	return version, false
}

func newestPatch(ctx context.Context, project pin.Project, minor matrix.Version) (matrix.Version, error) {
	dir, err := os.MkdirTemp("", "watchmatrix-query-")
	if err != nil {
		return minor, err
	}
	defer os.RemoveAll(dir)
	tool, err := pin.NewGoTool(ctx, dir)
	if err != nil {
		return minor, err
	}
	found, err := tool.Run(ctx, "list", "-m", "-f", "{{.Version}}", project.Module()+"@v"+minor.String())
	if err != nil {
		return minor, err
	}
	return matrix.ParseVersion(found)
}
