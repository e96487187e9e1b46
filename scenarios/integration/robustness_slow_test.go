//go:build slow

package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowOldEtcdsBugsShowThroughTheAPIServer(t *testing.T) { expectBugs(t, bugsThroughTheAPI()) }

func TestSlowRandomFaultsRaiseNoAlarmOnNewEtcd(t *testing.T) {
	target := startStreaming(t, "3.6", 0)
	target.Random.Seed = 1
	result := runInNewSession(t, target, randomFaults)
	NewWithT(t).Expect(result).To(And(HaveField("Outcome", report.Pass), HaveField("Seed", BeEquivalentTo(1))), describe(result))
}
