package matrix

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"
)

func TestASettingOfTheOtherStoreIsRefused(t *testing.T) {
	const onKine = "kubernetes: 1.33\nkine: 0.17\n"
	for text, words := range map[string]string{
		onKine + "etcdArgs: --debug":                  "(etcdArgs)",
		onKine + "etcdAuth: true":                     "(etcdAuth)",
		onKine + "etcdProxy: true":                    "(etcdProxy)",
		onKine + "etcdMembers: 3":                     "(etcdMembers)",
		onKine + "upgrade: {to: 3.6}":                 "(upgrade.to)",
		onKine + "images: {etcd: a}":                  "(images.etcd)",
		oneCell + "kineArgs: --debug":                 "(kineArgs)",
		oneCell + "etcdAuth: true\netcdProxy: true\n": "does not cross grpc-proxy",
	} {
		gomega.NewWithT(t).Expect(parse(text)).Error().To(gomega.MatchError(gomega.ContainSubstring(words)), text)
	}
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
