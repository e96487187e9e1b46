package integration

import (
	"io/fs"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The stand-in does what kine does with an endpoint that it cannot parse: it quotes it, and exits.
func TestAPasswordForKineReachesNoOutput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(os.WriteFile(u.path("kine"), []byte("#!/bin/sh\necho \"cannot parse $*\"\nexit 1\n"), 0o755)).To(Succeed())
	u.write("matrix.yaml", "kubernetes: 1.33\nkine: 0.17.6\nbinaries: {kine: kine}\nkineArgs: --endpoint=postgres://u:hunter2@127.0.0.1/k\n")

	for _, format := range []string{"table", "json", "github"} {
		u.Expect(u.run(0, "watchmatrix plan --matrix matrix.yaml --format "+format).out()).To(
			And(ContainSubstring("k8s-1.33_kine-0.17.6"), Not(ContainSubstring("hunter2"))))
	}
	u.Expect(u.run(2, "watchmatrix plan --matrix matrix.yaml --backend kind").progress()).To(ContainSubstring("kind cannot honour a kine cell"))
	run := u.run(3, "watchmatrix run --matrix matrix.yaml --out out")
	u.Expect(run.transcript()).To(And(ContainSubstring("cannot parse"), Not(ContainSubstring("hunter2"))))
	u.Expect(u.text("out", "logs", "k8s-1.33_kine-0.17.6", "kine.log")).To(ContainSubstring("postgres://u:***@127.0.0.1/k"))
	u.Expect(fs.WalkDir(os.DirFS(u.path("out")), ".", func(path string, _ fs.DirEntry, err error) error {
		u.Expect(u.text("out", path)).NotTo(ContainSubstring("hunter2"), path)
		return err
	})).To(Succeed())
}

func TestStorageScenariosKeepInsideThePrefixOfAnEtcdUser(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", "kubernetes: 1.33\netcd: 3.6\netcdAuth: true\napiserverArgs: --etcd-prefix=/tenant\nsuites: storage\n")
	run := u.run(0, "watchmatrix run --matrix matrix.yaml")
	cell := u.cell("_artifacts", "k8s-1.33_etcd-3.6")
	u.Expect(cell.Results).To(HaveEach(HaveField("Outcome", report.Pass)), run.transcript)
	component := func(role report.Role, name string, server report.Component) report.Component {
		u.Expect([]string{server.Observed, server.Digest}).To(HaveEach(Not(BeEmpty())))
		server.Role, server.Name = role, name
		return server
	}
	u.Expect(cell.Components).To(HaveExactElements(component(report.RoleStore, "etcd", cell.Etcd), component(report.RoleAPIServer, "kube-apiserver", cell.Kubernetes)))
}
