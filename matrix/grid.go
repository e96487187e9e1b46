package matrix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

// maxCells is far above real use; GitHub Actions stops at 256 jobs.
const maxCells = 1000

// A grid is versions on each axis. It stands for the cells that pair them, or serves as a filter on cells.
type grid struct {
	kubernetes, kcp, etcd, kine []Version
}

// gridOf gives the versions that the cells use.
func gridOf(cells []Cell) grid {
	var g grid
	for _, cell := range cells {
		g.kubernetes = append(g.kubernetes, cell.Kubernetes)
		g.kcp = append(g.kcp, cell.KCP)
		g.etcd = append(g.etcd, cell.Etcd)
		g.kine = append(g.kine, cell.Kine)
	}
	return grid{xslices.Unique(g.kubernetes), xslices.Unique(g.kcp), xslices.Unique(g.etcd), xslices.Unique(g.kine)}
}

func (g grid) hasServer() bool { return len(g.kubernetes)+len(g.kcp) > 0 }

func (g grid) hasStore() bool { return len(g.etcd)+len(g.kine) > 0 }

func (g grid) isEmpty() bool { return !g.hasServer() && !g.hasStore() }

// orElse fills in the API servers, or the stores, if the grid has none.
func (g grid) orElse(defaults grid) grid {
	if !g.hasServer() {
		g.kubernetes = defaults.kubernetes
	}
	if !g.hasStore() {
		g.etcd = defaults.etcd
	}
	return g
}

// cells pairs each Kubernetes and each kcp with each etcd and each kine, in copies of the template.
func (g grid) cells(template Cell) ([]Cell, error) {
	kubernetes, kcp, etcd, kine := xslices.Unique(g.kubernetes), xslices.Unique(g.kcp), xslices.Unique(g.etcd), xslices.Unique(g.kine)
	if err := checkCellCount((len(kubernetes) + len(kcp)) * (len(etcd) + len(kine))); err != nil {
		return nil, err
	}
	var cells []Cell
	pairWithStores := func(kubernetes, kcp Version) {
		cell := template
		cell.Kubernetes, cell.KCP = kubernetes, kcp
		for _, version := range etcd {
			cell.Etcd, cell.Kine = version, Version{}
			cells = append(cells, cell)
		}
		for _, version := range kine {
			cell.Etcd, cell.Kine = Version{}, version
			cells = append(cells, cell)
		}
	}
	for _, version := range kubernetes {
		pairWithStores(version, Version{})
	}
	for _, version := range kcp {
		pairWithStores(Version{}, version)
	}
	return cells, nil
}

// withClients gives each of the grid's cells once for each client. An axis with no versions has the newest stock one.
func (g grid) withClients(template Cell, clients []Client) ([]Cell, error) {
	stock := gridOf(Default())
	g = g.orElse(grid{
		kubernetes: []Version{slices.MaxFunc(stock.kubernetes, Version.Compare)},
		etcd:       []Version{slices.MaxFunc(stock.etcd, Version.Compare)},
	})
	cells, err := g.cells(template)
	if err := cmp.Or(err, checkCellCount(len(cells)*len(clients))); err != nil {
		return nil, err
	}
	for i, client := range clients {
		if slices.ContainsFunc(clients[:i], func(other Client) bool { return slug(other.Name) == slug(client.Name) }) {
			return nil, fmt.Errorf("two clients are both called %q in a cell's ID", slug(client.Name))
		}
	}
	var all []Cell
	for _, cell := range cells {
		for _, client := range clients {
			tested := cell
			tested.Client, tested.KnownIssues = &client, slices.Concat(client.knownIssues, cell.KnownIssues)
			all = append(all, tested)
		}
	}
	return all, nil
}

// matches reports whether the cell lies on the grid. An axis with no versions takes any.
func (g grid) matches(cell Cell) bool {
	server := !g.hasServer() || anyAccepts(g.kubernetes, cell.Kubernetes) || anyAccepts(g.kcp, cell.KCP)
	return server && (!g.hasStore() || anyAccepts(g.etcd, cell.Etcd) || anyAccepts(g.kine, cell.Kine))
}

func anyAccepts(requests []Version, version Version) bool {
	return slices.ContainsFunc(requests, func(request Version) bool { return request.Accepts(version) })
}

// checkMatches makes sure that each version of the filter picks a cell, as one that does not is a mistake.
func (g grid) checkMatches(cells []Cell) error {
	all := gridOf(cells)
	matched := gridOf(xslices.Filter(cells, g.matches))
	axes := []struct {
		axis
		wanted, all, matched []Version
	}{
		{kubernetesAxis(), g.kubernetes, all.kubernetes, matched.kubernetes},
		{kcpAxis(), g.kcp, all.kcp, matched.kcp},
		{etcdAxis(), g.etcd, all.etcd, matched.etcd},
		{kineAxis(), g.kine, all.kine, matched.kine},
	}
	for _, a := range axes {
		for _, version := range a.wanted {
			if !slices.ContainsFunc(a.all, version.Accepts) {
				return fmt.Errorf("no cell has %s %s; the cells have %s %v", a.server, version, a.server, a.all)
			}
		}
	}
	for _, a := range axes {
		for _, version := range a.wanted {
			if !slices.ContainsFunc(a.matched, version.Accepts) {
				return fmt.Errorf("no cell has %s %s together with the other versions given", a.server, version)
			}
		}
	}
	return nil
}

func checkCellCount(count int) error {
	if count > maxCells {
		return fmt.Errorf("%d cells are more than the limit of %d", count, maxCells)
	}
	return nil
}
