package matrix

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/watchmatrix/watchmatrix/internal/textfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const fileVersion = "1"

// fileKeys are the top level of a matrix file.
type fileKeys struct {
	entryKeys `yaml:",inline"`
	Version   scalar                   `yaml:"version"`
	Schema    scalar                   `yaml:"$schema"`
	Exclude   list[mapping[gridKeys]]  `yaml:"exclude"`
	Include   list[mapping[entryKeys]] `yaml:"include"`
}

// Load reads a matrix file, in YAML or JSON. An error in it is given as "file:line: cause".
func Load(path string) ([]Cell, error) {
	data, err := textfile.Read(path, maxFileMiB)
	if err != nil {
		return nil, fmt.Errorf("reading the matrix file: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("finding the folder of %s: %w", path, err)
	}
	cells, err := parseFile(dir, data)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return cells, nil
}

// parseFile starts the file's relative paths at dir.
func parseFile(dir string, data []byte) ([]Cell, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	var file mapping[fileKeys]
	if err := cmp.Or(checkFileVersion(root), decode(root, &file)); err != nil {
		return nil, err
	}
	top, err := file.keys.over(entry{dir: dir})
	if err != nil {
		return nil, err
	}

	var cells []Cell
	if !top.versions.isEmpty() || len(top.clients) > 0 && len(file.keys.Include.items) == 0 {
		if cells, err = top.cells(); err != nil {
			return nil, lineError{file.line, err}
		}
	}
	if cells, err = exclude(cells, file.keys.Exclude); err != nil {
		return nil, err
	}
	if err := validateAll(cells); err != nil {
		return nil, lineError{file.line, err}
	}
	if cells, err = include(cells, file.keys.Include, top); err != nil {
		return nil, err
	}
	if len(cells) == 0 {
		return nil, errorAt(file.line, "the file gives no cell: it needs kubernetes and etcd versions that are not all excluded, or an include")
	}
	return cells, nil
}

// checkFileVersion comes first, so that a newer file is refused as such and not for a key that is new in it.
func checkFileVersion(root *yaml.Node) error {
	var file struct{ Version scalar }
	if err := decodeMapping(root, &file); err != nil {
		return err
	}
	if version := file.Version; version.isSet() && strings.TrimSuffix(version.text, ".0") != fileVersion {
		return errorAt(version.line, "this watchmatrix reads matrix files of version %s, not %.80q", fileVersion, version.text)
	}
	return nil
}

func exclude(cells []Cell, excludes list[mapping[gridKeys]]) ([]Cell, error) {
	if err := excludes.checkLength(len(excludes.items), maxCells); err != nil {
		return nil, err
	}
	kept := slices.Clone(cells)
	for _, item := range excludes.items {
		var filter grid
		if err := item.keys.addTo(&filter); err != nil {
			return nil, err
		}
		if filter.isEmpty() {
			return nil, errorAt(item.line, "exclude: name the kubernetes, kcp, etcd or kine versions to leave out")
		}
		if err := filter.checkMatches(cells); err != nil {
			return nil, errorAt(item.line, "exclude: %w", err)
		}
		kept = slices.DeleteFunc(kept, filter.matches)
	}
	return kept, nil
}

func include(cells []Cell, includes list[mapping[entryKeys]], top entry) ([]Cell, error) {
	taken := map[report.CellID]bool{}
	for _, cell := range cells {
		taken[cell.ID()] = true
	}
	// Each item gives a cell, so the limit on cells also bounds the list.
	for _, item := range includes.items {
		included, err := item.keys.over(top)
		if err != nil {
			return nil, err
		}
		added, err := included.cells()
		if err := cmp.Or(err, checkCellCount(len(cells)+len(added)), validateAll(added)); err != nil {
			return nil, errorAt(item.line, "include: %w", err)
		}
		for _, cell := range added {
			if taken[cell.ID()] {
				return nil, errorAt(item.line, "include: there is already a cell %s: give this one a name of its own, or exclude the other", cell.ID())
			}
			taken[cell.ID()] = true
		}
		cells = append(cells, added...)
	}
	return cells, nil
}
