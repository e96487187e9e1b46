package kind

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestEtcdGetsOnlyFlagsThatItsVersionKnows(t *testing.T) {
	g := NewWithT(t)
	command := func(etcd string, change func(*matrix.Cell)) []string {
		c := kindCluster{spec: cluster.Spec{Cell: cellOf(t, "1.36", etcd)}}
		change(&c.spec.Cell)
		return c.etcdCommand()
	}
	stock := func(*matrix.Cell) {}

	g.Expect(command("3.5.12", stock)).To(And(
		ContainElement("--experimental-watch-progress-notify-interval=5s"), Not(ContainElement(HavePrefix("--feature-gates")))))
	g.Expect(command("3.6", stock)).To(And(
		ContainElement("--watch-progress-notify-interval=5s"), Not(ContainElement(HavePrefix("--experimental")))))
	g.Expect(command("3.6", func(c *matrix.Cell) {
		c.ProgressNotify, c.EtcdArgs = matrix.ProgressOff, []string{"--snapshot-count=5"}
	})).To(And(ContainElement("--snapshot-count=5"), Not(ContainElement(MatchRegexp("progress|snapshot-count=10000")))))
}

func TestAPIServerFlagsArriveAsWritten(t *testing.T) {
	c := kindCluster{spec: cluster.Spec{Cell: matrix.Cell{APIServerArgs: []string{"--a=$(HOME)", "--a=2"}}}}
	NewWithT(t).Expect(c.podPatches()[apiServer]).To(Equal([]operation{set("command/-", "--a=$$(HOME)"), set("command/-", "--a=2")}))
}

func TestPodNetworkIsMadeOnlyIfAskedForAndInTheImage(t *testing.T) {
	g := NewWithT(t)
	withoutNetwork := func(asked bool, labels map[string]string) bool {
		c := kindCluster{spec: cluster.Spec{PodNetwork: asked}, images: images{node: Image{Labels: labels}}}
		return c.config().Networking.DisableDefaultCNI
	}
	g.Expect(withoutNetwork(true, nil)).To(BeFalse())
	g.Expect(withoutNetwork(false, nil)).To(BeTrue())
	g.Expect(withoutNetwork(true, map[string]string{etcdLabel: "3.5.12"})).To(BeTrue())
}
