//go:build slow

package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestSlowBackendFaultsAreCaught(t *testing.T) {
	t.Parallel()
	for name, c := range backendFaults(t) {
		t.Run(name+" is caught by "+string(c.id), func(t *testing.T) {
			t.Parallel()
			target := startCell(t, c.cell)
			c.inject(&target)
			NewWithT(t).Expect(runInNewSession(t, target, c.id)).To(failsWith(c.violation, c.cause, c.message))
		})
	}
}

func TestSlowSkipsSayWhy(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	newest := startCell(t, matrix.Cell{Etcd: parseVersion(t, "3.6"), EtcdProxy: true})
	g.Expect(runInNewSession(t, newest, "storage/members")).To(endsIn(report.Skip, "proxy"))
	g.Expect(runInNewSession(t, newest, "upgrade/rolling")).To(endsIn(report.Skip, "upgrade.to"))
	for _, id := range []report.ScenarioID{"storage/members", "wildcard/replicas", "upgrade/rolling", "upgrade/progress-support", "upgrade/restore"} {
		g.Expect(runInNewSession(t, scenarios.Target{Config: newest.Config}, id)).To(endsIn(report.Skip, "^the target"))
	}
	g.Expect(runInNewSession(t, scenarios.Target{Config: newest.Config}, "load/burst")).To(endsIn(report.Skip, "disruptive"))
	g.Expect(runInNewSession(t, startCell(t, matrix.Cell{}), "upgrade/progress-support")).To(endsIn(report.Skip, "WatchList"))
}

// Its load needs the machine, so it is not parallel.
func TestSlowReplicasLoseNothing(t *testing.T) {
	g := NewWithT(t)
	result := runInNewSession(t, startCell(t, matrix.Cell{}), "wildcard/replicas")
	g.Expect(result).To(endsIn(report.Pass, "^$"))
	g.Expect(result.Notes).To(ContainElements(
		ContainSubstring("went to 100 namespaces"), MatchRegexp(`too large resource version": [1-9]`)))
}
