package matrix

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"
)

func TestAFrontRunsFromTheFilesFolderAndCanBeLeftOut(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parseFile("m.yaml", "/stack", []byte(oneCell+"front: |\n  cd proxy\n  ./start\ninclude: {kcp: 0.26, etcd: 3.6, front: false}"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(cells).To(gomega.HaveExactElements(
		gomega.HaveField("Front", Front{Run: "cd proxy\n./start", Dir: "/stack"}), gomega.HaveField("Front", Front{})))
	g.Expect(cells[0].Settings()).To(gomega.Equal([]string{"front cd proxy ./start"}))

	for _, value := range []string{"true", "' '", `"a\0b"`} {
		g.Expect(parse(oneCell+"front: "+value)).Error().To(gomega.MatchError(gomega.ContainSubstring("shell line")), value)
	}
	g.Expect(parse("{kcp: 0.26, etcd: 3.6, front: ./start}")).Error().To(gomega.MatchError(gomega.ContainSubstring("cannot have a front")))
}

func TestAnAPIServerIsUpgradedByOneStep(t *testing.T) {
	g := gomega.NewWithT(t)
	step := func(from, to string) error {
		_, err := parse(fmt.Sprintf("{kubernetes: %s, etcd: 3.6, upgrade: {kubernetes: %s}}", from, to))
		return err
	}
	for _, to := range []string{"1.34", "1.34.1", "1.34.0-rc.1", "1.33.5"} {
		g.Expect(step("1.33.4", to)).To(gomega.Succeed(), to)
	}
	for _, to := range []string{"1.32", "1.33", "1.33.3", "1.33.4", "1.35"} {
		g.Expect(step("1.33.4", to)).To(gomega.MatchError(gomega.ContainSubstring("the next minor, 1.34")), to)
	}
	g.Expect(step("1.33", "1.33.13")).NotTo(gomega.Succeed())
	g.Expect(step("1.33", "3.6")).To(gomega.MatchError(gomega.ContainSubstring("not a version of Kubernetes")))
	g.Expect(parse("{kcp: 0.26, etcd: 3.6, upgrade: {kubernetes: 1.34}}")).Error().To(gomega.MatchError(gomega.ContainSubstring("no use")))
}
