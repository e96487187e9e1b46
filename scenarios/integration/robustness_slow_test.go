//go:build slow

package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowOldEtcdsBugsShowThroughTheAPIServer(t *testing.T) { expectBugs(t, bugsThroughTheAPI()) }

func TestSlowRandomFaultsRaiseNoAlarmOnNewEtcd(t *testing.T) {
	g := NewWithT(t)
	target := startStreaming(t, "3.6", 0)
	noLongPartition := ContainElement(MatchRegexp("^not injected: .*a long partition"))
	for seed, notes := range map[int64]OmegaMatcher{1: noLongPartition, 4: Not(noLongPartition)} {
		target.Random.Seed = seed
		result := runInNewSession(t, target, randomFaults)
		g.Expect(result).To(And(HaveField("Outcome", report.Pass), HaveField("Seed", BeEquivalentTo(seed)), HaveField("Notes", notes)), describe(result))
	}
}
