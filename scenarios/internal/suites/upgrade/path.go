package upgrade

import (
	"cmp"
	"context"
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

func apiServerUpgrade() suite.Scenario {
	return suite.Scenario{
		ID:        "upgrade/apiserver",
		Promise:   "Through an upgrade of two API servers, one at a time, open watches and informers stay exact, and at every step each server serves new ones.",
		Needs:     []suite.Capability{suite.Write, suite.NewerAPIServer},
		Cost:      suite.Servers,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"upgrade.kubernetes"},
		Run: func(t *suite.T) {
			p := newPair(start(t, target.OfAPIServers))
			// The two versions may differ in how they answer a streaming list, so neither speaks for the cell.
			defer t.RecordWatchList("")
			p.expectAllToServe()
			p.upgradeAPIServers(p.steps[0].Kubernetes)
			p.noteRelists()
		},
	}
}

func path() suite.Scenario {
	return suite.Scenario{
		ID:          "upgrade/path",
		Promise:     "Through each step of an upgrade of etcd and the API servers, writes survive, open watches and informers stay exact, and each server serves new ones.",
		Needs:       []suite.Capability{suite.Write, suite.UpgradePath},
		Cost:        suite.Servers,
		Scope:       suite.OwnServers,
		DefaultWith: []report.Setting{"upgrade.steps"},
		Exercises:   []report.Setting{"upgrade.steps", "upgrade.skipRestart", "front", "apiService"},
		Run: func(t *suite.T) {
			p := newPair(start(t, target.OfPath))
			defer t.RecordWatchList("")
			p.excuseOldStore()
			p.expectAllToServe()
			for n, step := range p.steps {
				if step.Etcd == "" {
					p.stage = fmt.Sprintf("in step %d, to Kubernetes %s, ", n+1, step.Kubernetes)
					p.upgradeAPIServers(step.Kubernetes)
				} else {
					p.stage = fmt.Sprintf("in step %d, to etcd %s, ", n+1, step.Etcd)
					p.upgradeEtcd(step)
				}
			}
			p.stage, p.when, p.excused = "", "after the last step", excuses{}
			p.expectAllToServe()
			p.noteRelists()
		},
	}
}

func (p *pair) upgradeAPIServers(version string) {
	before := p.versions
	writes := p.restartAPIServers("upgrading API server", version)
	for n := range before {
		from, errFrom := semver.NewVersion(before[n])
		to, errTo := semver.NewVersion(p.versions[n])
		p.Must(cmp.Or(errFrom, errTo), "reading an API server's version")
		if p.versions[n] == before[n] || to.LessThan(from) {
			p.Skipf("an API server ran %s and now runs %s, so it was not upgraded: name another version", from, to)
		}
	}
	p.Notef("2 API servers went from %s to %s under %d acknowledged writes", before[0], p.versions[0], writes)
}

func (p *pair) restartAPIServers(doing, version string) (writes int) {
	return p.takeSteps(len(p.versions), doing, func(ctx context.Context, n int) error {
		p.excused.apiServers[n] = false
		return p.plane.RestartAPIServer(ctx, n, version)
	}, p.expectAllToServe)
}

func (p *pair) upgradeEtcd(step target.UpgradeStep) {
	if p.members == nil {
		p.members = p.EtcdMembers()
	}
	p.expectSupported(p.upgradeMembers(step.Etcd, p.expectAllToServe))
	if step.Restart {
		p.restartAPIServers("restarting API server", "")
	}
	// Like them, a server on k8s.io/apiserver decides only once what its etcd can do.
	if p.excused.apiService {
		p.takeSteps(1, "restarting aggregated API server", func(ctx context.Context, _ int) error {
			p.excused.apiService = false
			return p.Target.APIService.Restart(ctx)
		}, p.expectAllToServe)
	}
}
