package matrix

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

//go:embed default.yaml
var defaultFile string

// Default is the stock matrix: every pinned Kubernetes minor on every pinned etcd.
func Default() []Cell {
	cells, err := parseFile("", []byte(defaultFile))
	if err != nil {
		panic(err) // The file is compiled in.
	}
	return cells
}

// Selection is a choice of cells, as made on a command line.
type Selection struct {
	// File is a matrix file. With one, the versions filter its cells. Without, they are the axes:
	// an axis left empty is that of Default, but KCP alone gives only kcp cells, and Kine alone only kine cells.
	File                        string
	Kubernetes, Etcd, KCP, Kine []Version

	// ProgressNotify, Seed and Duration, unless zero, replace each cell's.
	ProgressNotify ProgressInterval
	Seed           Seed
	Duration       time.Duration
	// APIServerArgs and EtcdArgs come after each cell's own.
	APIServerArgs, EtcdArgs []string
	// Suites and Focus, if either is set, replace each cell's choice of scenarios.
	Suites, Focus []string
	// Client, unless nil, is tested in each cell. It needs no File, and an axis left empty has the newest stock version.
	Client *Client
}

// Cells gives at least one cell, or an error that names what is wrong with the selection.
func (s Selection) Cells() ([]Cell, error) {
	apiServerArgs, err := parseEach(s.APIServerArgs, parseFlag)
	if err != nil {
		return nil, fmt.Errorf("API server flags: %w", err)
	}
	etcdArgs, err := parseEach(s.EtcdArgs, parseFlag)
	if err != nil {
		return nil, fmt.Errorf("etcd flags: %w", err)
	}
	cells, err := s.chosen()
	if err != nil {
		return nil, err
	}
	for i := range cells {
		cell := &cells[i]
		cell.ProgressNotify = cmp.Or(s.ProgressNotify, cell.ProgressNotify)
		cell.Seed, cell.Duration = cmp.Or(s.Seed, cell.Seed), cmp.Or(s.Duration, cell.Duration)
		cell.APIServerArgs = slices.Concat(cell.APIServerArgs, apiServerArgs)
		cell.EtcdArgs = slices.Concat(cell.EtcdArgs, etcdArgs)
		if len(s.Suites)+len(s.Focus) > 0 {
			cell.Suites, cell.Focus = s.Suites, s.Focus
		}
		if err := cell.CheckStore(); err != nil {
			return nil, fmt.Errorf("cell %s: %w", cell.ID(), err)
		}
	}
	return cells, nil
}

func (s Selection) chosen() ([]Cell, error) {
	versions := grid{kubernetes: s.Kubernetes, kcp: s.KCP, etcd: s.Etcd, kine: s.Kine}
	if s.Client != nil {
		return versions.withClients(Cell{}, []Client{*s.Client})
	}
	if s.File == "" {
		return versions.orElse(gridOf(Default())).cells(Cell{})
	}
	cells, err := Load(s.File)
	if err != nil {
		return nil, err
	}
	if err := versions.checkMatches(cells); err != nil {
		return nil, fmt.Errorf("filtering %s: %w", s.File, err)
	}
	return xslices.Filter(cells, versions.matches), nil
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			return nil, err
		}
	}
	return values, nil
}
