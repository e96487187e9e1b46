package upgrade

import (
	"fmt"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const reverseProxy = "the reverse proxy"

// pair is an upgrade of a control plane with two API servers.
type pair struct {
	*upgradeTest
	servers  [2]*wire.Client
	versions [2]string
	excused  excuses
}

// excuses are for the servers whose old store breaks their streaming lists before the first step. That may be the
// reason for the upgrade, so they are asked for none until they have been restarted.
type excuses struct {
	apiServers [2]bool
	apiService bool
}

func newPair(u *upgradeTest) *pair {
	configs := u.plane.APIServers()
	return &pair{upgradeTest: u, servers: [2]*wire.Client{u.Connect(configs[0]), u.Connect(configs[1])}}
}

func (p *pair) excuseOldStore() {
	storeBreaks := func(who string, objects func(*suite.T) *trial.Objects) bool {
		result := p.Run(p.Context(), suite.Scenario{Run: func(t *suite.T) { objects(t).Namespaced().Stream(wire.Query{}) }})
		if result.Outcome != report.Fail || result.Part != report.RoleStore {
			return false
		}
		p.Notef("before the first step, streaming lists fail at %s, and are not judged there until a restart: %s", who, result.Cause)
		return true
	}
	for n, server := range p.servers {
		p.excused.apiServers[n] = storeBreaks(fmt.Sprint("API server ", n+1), func(t *suite.T) *trial.Objects { return configMaps(t, server, server) })
	}
	p.excused.apiService = p.Target.APIService != nil && storeBreaks("the aggregated API server", (*suite.T).Objects)
}

func configMaps(t *suite.T, reader, writer *wire.Client) *trial.Objects {
	return t.ObjectsIn(suite.ConfigMaps(), reader, []trial.Location{{Client: writer, Namespace: t.Namespace(1)}})
}

// expectAllToServe asks each API server, and then what stands before and behind them.
func (p *pair) expectAllToServe() {
	for n, server := range p.servers {
		seen, err := apiserver.Observe(p.Context(), server)
		p.Must(err, "reading an API server's version")
		p.versions[n] = seen.Kubernetes.Observed
		p.asking = fmt.Sprintf("API server %d (%s)", n+1, p.versions[n])
		p.expectServes(configMaps(p.T, server, p.servers[1-n]), p.excused.apiServers[n])
		p.clients.View.Via(server).List(wire.Query{})
	}
	if p.asking = reverseProxy; p.Target.Direct != nil {
		p.expectServes(configMaps(p.T, p.Client, p.servers[1]), p.excused.apiServers != [2]bool{})
	}
	p.asking = "the load balancer"
	p.eachSubject(func(int) { p.expectServes(p.ObjectsOfSubject(*p.subject, 1), p.excused.apiService) })
}

// expectServes opens each sort of watch, for objects that may have been written and listed at another server.
func (p *pair) expectServes(objects *trial.Objects, excused bool) {
	objects.Seed()
	view := objects.Namespaced().Ours()
	// A write to another type leaves the cache of this one behind the store.
	p.clients.Objects.Create()
	var watches []*trial.Watch
	if !excused {
		watches = append(watches, view.Watch(wire.Query{Bookmarks: true}).ExpectState(), view.Stream(wire.Query{}))
	}
	watches = append(watches, view.WatchFrom(view.Via(objects.Locations[0].Client).List(wire.Query{}), wire.Query{}, wire.Resume))
	objects.ExpectLive(watches...)
	// The next step would break them.
	for _, watch := range watches {
		watch.Stop()
	}
}
