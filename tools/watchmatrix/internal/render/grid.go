package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

// grid has a column for each store, and a row for each API server and cell name.
type grid struct {
	Columns []string
	Rows    []gridRow
}

type gridRow struct {
	Server, Name string
	// Cells has nil where no such cell was planned.
	Cells []*cellView
}

func (r gridRow) Label() string { return words(" ", r.Server, bracketed(r.Name)) }

func newGrid(cells []*cellView) grid {
	type columnKey struct{ product, version string }
	columnOf := func(c *cellView) columnKey {
		product, store := c.store()
		return columnKey{product, store.Requested}
	}
	stores := xslices.Distinct(cells, columnOf)
	slices.SortStableFunc(stores, func(a, b columnKey) int {
		return cmp.Or(strings.Compare(a.product, b.product), compareVersions(a.version, b.version))
	})

	var g grid
	for _, store := range stores {
		observed := xslices.Distinct(xslices.Filter(cells, func(c *cellView) bool { return columnOf(c) == store }), func(c *cellView) string {
			_, server := c.store()
			return server.Observed
		})
		g.Columns = append(g.Columns, store.product+" "+heading(store.version, observed))
	}
	for _, row := range rowsOf(cells) {
		observed := xslices.Distinct(row, func(c *cellView) string { return c.server().Observed })
		server := row[0].product() + " " + heading(row[0].server().Requested, observed)
		name := words(", ", row[0].Planned.Name, cmp.Or(xslices.Map(row, (*cellView).apiService)...))
		shared := gridRow{server, name, make([]*cellView, len(stores))}
		g.Rows = append(g.Rows, shared)
		for _, cell := range row {
			column, into := slices.Index(stores, columnOf(cell)), shared
			if shared.Cells[column] != nil {
				// No cell may hide another: only its ID tells this one apart.
				into = gridRow{server, string(cell.ID), make([]*cellView, len(stores))}
				g.Rows = append(g.Rows, into)
			}
			into.Cells[column] = cell
		}
	}
	return g
}

// rowsOf keeps a cell that ran out of a row that names another aggregated API server than its own.
func rowsOf(cells []*cellView) (rows [][]*cellView) {
	type rowKey struct{ product, version, name string }
	for _, row := range xslices.GroupBy(cells, func(c *cellView) rowKey { return rowKey{c.product(), c.server().Requested, c.Planned.Name} }) {
		if ran := xslices.Filter(row, func(c *cellView) bool { return len(c.Results) > 0 }); len(xslices.GroupBy(ran, (*cellView).apiService)) > 1 {
			rows = append(rows, xslices.GroupBy(row, (*cellView).apiService)...)
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

// heading is the version that was asked for, or failing that the one observed.
func heading(requested string, observed []string) string {
	switch {
	case requested != "":
		return requested
	case len(observed) == 1:
		return observed[0]
	default:
		return "unknown"
	}
}

func compareVersions(a, b string) int {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	if errA != nil || errB != nil {
		return strings.Compare(a, b)
	}
	return first.Compare(second)
}
