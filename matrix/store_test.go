package matrix

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestKineIsAnAxisBesideEtcd(t *testing.T) {
	g := gomega.NewWithT(t)
	idsOf := func(cells []Cell, err error) (ids []CellID) {
		g.Expect(err).NotTo(gomega.HaveOccurred())
		for _, cell := range cells {
			ids = append(ids, cell.ID())
		}
		return ids
	}
	g.Expect(idsOf(parse("kubernetes: [1.35, 1.36]\netcd: 3.6\nkine: [0.14.6, 0.17]\nexclude: [{kine: 0.14}, {kubernetes: 1.35, etcd: 3.6}]"))).To(
		gomega.Equal([]CellID{"k8s-1.35_kine-0.17", "k8s-1.36_etcd-3.6", "k8s-1.36_kine-0.17"}))

	kine, err := ParseKine("0.17.6")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(idsOf(Selection{Kine: kine}.Cells())).To(gomega.HaveLen(5), "no etcd cells")
	g.Expect(Selection{Kine: kine, EtcdArgs: []string{"--debug"}}.Cells()).Error().To(gomega.MatchError(gomega.ContainSubstring("no use for flags for etcd")))
	g.Expect(ParseKine("3.6")).Error().To(gomega.MatchError(gomega.ContainSubstring("not a version of kine")))
}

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

func TestKnownIssuesOfOneStoreDoNotExcuseTheOther(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parse(oneCell + "kine: [0.14.6, 0.17.6]\nknownIssues: {scenario: a/b, violation: c, when: {kine: '<0.17'}}")
	g.Expect(cells, err).To(gomega.HaveLen(3))
	for i, applies := range []int{0, 1, 0} {
		seen := Observed{Etcd: cells[i].Etcd, Kine: cells[i].Kine, Gates: map[string]bool{"WatchList": true}}
		g.Expect(cells[i].Expectations(seen)).To(gomega.HaveLen(applies))
	}
}

func TestPasswordsAreConcealed(t *testing.T) {
	for flag, public := range map[string]string{
		"--endpoint=postgres://u:hunter2@db:5432/k?sslmode=disable":  "--endpoint=postgres://u:***@db:5432/k?sslmode=disable",
		"--endpoint=postgres://u:hunter2/@x:y#@db/k":                 "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://u:/hunter2@db/k":                      "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://u://hunter2@db/k":                     "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://me@corp:hunter2@db/k":                 "--endpoint=postgres://me@corp:***@db/k",
		"--endpoint=postgres://db:5432/k?user=u&password=hunter2@&a": "--endpoint=postgres://db:5432/k?user=u&password=***&a",
		"--endpoint=mysql://u:hunter2@tcp(db:3306)/k":                "--endpoint=mysql://u:***@tcp(db:3306)/k",
		"--endpoint=u:hunter2@tcp(db)/k":                             "--endpoint=u:***@tcp(db)/k",
		"--endpoint=nats://hunter2@a:4222":                           "--endpoint=nats://***@a:4222",
		"--s3-secret-key=hunter2":                                    "--s3-secret-key=***",
		"--endpoint=postgres://u@db:5432/k":                          "--endpoint=postgres://u@db:5432/k",
		"--endpoint=sqlite:///tmp/a@b/k.db":                          "--endpoint=sqlite:///tmp/a@b/k.db",
	} {
		g, cell := gomega.NewWithT(t), Cell{KineArgs: []string{flag}}
		g.Expect(cell.Settings()).To(gomega.Equal([]string{"kine flags " + public}))
		g.Expect(cell.KineArgs).To(gomega.Equal([]string{flag}), "kine still needs it")
		if flag != public {
			g.Expect(cell.Concealer().Replace("parse " + flag)).NotTo(gomega.ContainSubstring("hunter2"))
		}
		for _, mistyped := range []string{flag + " --debug", "!" + flag, flag + "\x01"} {
			if _, err := parseFlag(mistyped); err != nil {
				g.Expect(err.Error()).NotTo(gomega.ContainSubstring("hunter2"))
			}
		}
	}
}
