package matrix

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/internal/yamlfile"
)

const (
	fileVersion = "1"
	// maxListItems bounds every list but include and exclude, as each cell gets a copy of them.
	maxListItems = 200
)

// Load reads a matrix file, in YAML or JSON. An error in it is given as "file:line: cause".
func Load(path string) ([]Cell, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the matrix file: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("finding the folder of %s: %w", path, err)
	}
	return parseFile(path, dir, data)
}

// parseFile names path in errors, and starts the file's relative paths at dir.
func parseFile(path, dir string, data []byte) ([]Cell, error) {
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if err := checkFileVersion(root); err != nil {
		return nil, err
	}

	top := entry{dir: dir}
	var includes, excludes []yamlfile.Value
	fields := top.fields()
	maps.Copy(fields, yamlfile.Fields{
		"version": yamlfile.Ignore,
		"$schema": yamlfile.Ignore,
		"include": yamlfile.Items(&includes, maxCells),
		"exclude": yamlfile.Items(&excludes, maxCells),
	})
	if err := root.Read(fields); err != nil {
		return nil, err
	}

	var cells []Cell
	if !top.versions.isEmpty() || len(top.clients) > 0 && len(includes) == 0 {
		if cells, err = top.cells(); err != nil {
			return nil, root.Errorf("%w", err)
		}
	}
	if cells, err = exclude(cells, excludes); err != nil {
		return nil, err
	}
	if err := checkAll(cells, root); err != nil {
		return nil, err
	}
	if cells, err = include(cells, includes, top); err != nil {
		return nil, err
	}
	if len(cells) == 0 {
		return nil, root.Errorf("the file gives no cell: it needs kubernetes and etcd versions that are not all excluded, or an include")
	}
	return cells, nil
}

// checkFileVersion comes first, so that a newer file is refused as such and not for a key that is new in it.
func checkFileVersion(root yamlfile.Value) error {
	entries, err := root.Entries()
	if err != nil {
		return err
	}
	for _, value := range entries {
		if value.Key() != "version" {
			continue
		}
		return yamlfile.Scalar(new(string), func(text string) (string, error) {
			if strings.TrimSuffix(text, ".0") != fileVersion {
				return "", fmt.Errorf("this watchmatrix reads matrix files of version %s, not %.80q", fileVersion, text)
			}
			return text, nil
		})(value)
	}
	return nil
}

func exclude(cells []Cell, excludes []yamlfile.Value) ([]Cell, error) {
	kept := slices.Clone(cells)
	for _, value := range excludes {
		var filter grid
		if err := value.Read(filter.fields()); err != nil {
			return nil, err
		}
		if filter.isEmpty() {
			return nil, value.Errorf("name the kubernetes, kcp, etcd or kine versions to leave out")
		}
		if err := filter.checkMatches(cells); err != nil {
			return nil, value.Errorf("%w", err)
		}
		kept = slices.DeleteFunc(kept, filter.matches)
	}
	return kept, nil
}

func include(cells []Cell, includes []yamlfile.Value, top entry) ([]Cell, error) {
	taken := map[CellID]bool{}
	for _, cell := range cells {
		taken[cell.ID()] = true
	}
	for _, value := range includes {
		included := top.child()
		if err := value.Read(included.fields()); err != nil {
			return nil, err
		}
		added, err := included.cells()
		if err == nil {
			err = checkCellCount(len(cells) + len(added))
		}
		if err != nil {
			return nil, value.Errorf("%w", err)
		}
		if err := checkAll(added, value); err != nil {
			return nil, err
		}
		for _, cell := range added {
			if taken[cell.ID()] {
				return nil, value.Errorf("there is already a cell %s: give this one a name of its own, or exclude the other", cell.ID())
			}
			taken[cell.ID()] = true
		}
		cells = append(cells, added...)
	}
	return cells, nil
}

// An entry is the top level of a file or an item of include: versions to pair, and the settings of those cells.
type entry struct {
	versions grid
	settings Cell
	clients  []Client
	// dir is where relative paths start.
	dir string
}

// child is an entry that starts out with the settings of e, but not its name or versions.
func (e *entry) child() entry {
	child := entry{settings: e.settings, clients: e.clients, dir: e.dir}
	child.settings.Name = ""
	return child
}

func (e *entry) cells() ([]Cell, error) {
	if len(e.clients) > 0 {
		return e.versions.withClients(e.settings, e.clients)
	}
	switch {
	case !e.versions.hasServer():
		return nil, errors.New(`there is no "kubernetes" or "kcp": add one, such as "kubernetes: 1.33"`)
	case !e.versions.hasStore():
		return nil, errors.New(`there is no "etcd" or "kine": add one, such as "etcd: 3.6"`)
	}
	return e.versions.cells(e.settings)
}

func checkAll(cells []Cell, source yamlfile.Value) error {
	for _, cell := range cells {
		if err := cell.checkSettings(); err != nil {
			return source.Errorf("%s: %w", cell.ID(), err)
		}
	}
	return nil
}

// checkSettings refuses what the cell would otherwise have to ignore.
func (c Cell) checkSettings() error {
	if err := c.CheckStore(); err != nil {
		return err
	}
	to := c.Upgrade.To
	switch {
	case c.Binaries.APIServer != "" && c.Kubernetes.IsZero():
		return errors.New("a kcp cell has no use for binaries.apiserver: set binaries.kcp")
	case c.Front.Run != "" && c.Kubernetes.IsZero():
		return errors.New(`a kcp cell cannot have a front: set "front: false" for it`)
	case c.Front.Run != "" && c.Client != nil:
		return errors.New(`a client is tested behind the fault proxy, and would be blamed for what a front does: set "front: false" for it`)
	case c.Binaries.KCP != "" && c.KCP.IsZero():
		return errors.New("a Kubernetes cell has no use for binaries.kcp: set binaries.apiserver")
	case !to.IsZero() && !to.Accepts(c.Etcd) && to.Compare(c.Etcd) < 0:
		return fmt.Errorf("upgrade.to is %s, which is older than the cell's etcd", to)
	}
	return c.checkKubernetesStep()
}
