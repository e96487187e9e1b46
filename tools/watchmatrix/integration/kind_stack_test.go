//go:build external

package integration

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// newAPIServiceAuthor has kubectl, the examples, and the image of sample-apiserver.
func newAPIServiceAuthor(t *testing.T) *user {
	u := newKindUser(t)
	store, err := binaries.New(binaries.Options{})
	u.Expect(err).NotTo(HaveOccurred())
	kubectl, err := store.Get(t.Context(), binaries.Kubectl, u.version("1.36"))
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(os.Symlink(kubectl.Path, filepath.Join(filepath.Dir(program()), "kubectl"))).To(Or(Succeed(), MatchError(os.ErrExist)))
	u.Expect(os.CopyFS(u.home, os.DirFS("../../../e2e/examples/apiservice"))).To(Succeed())
	bin, err := filepath.Abs("../../../bin")
	u.Expect(err).NotTo(HaveOccurred())
	u.podman("build -t sample-apiserver:dev -f kind/Dockerfile '" + bin + "'")
	return u
}

func TestOnKindSampleAPIServerPasses(t *testing.T) {
	u := newAPIServiceAuthor(t)

	t.Log(u.run(0, "watchmatrix run --strict --matrix kind/matrix.yaml").out())

	cell := u.report(defaultOutName).Cells[0]
	u.Expect(cell.Backend).To(Equal("kind"))
	u.Expect(cell.Results).To(HaveEach(HaveField("Resource", "flunders.wardle.example.com")))
	u.Expect(u.result(cell, "consistent-watch/restart").Outcome).To(Equal(report.Pass))
}

func TestOnKindAnAPIServiceThatCrashesIsAnErrorWithItsLastOutput(t *testing.T) {
	u := newAPIServiceAuthor(t)
	u.run(0, "sed -i s/--etcd-cafile/--no-such-flag/ kind/deploy.yaml")

	u.run(3, "watchmatrix run --matrix kind/matrix.yaml")

	u.Expect(u.report(defaultOutName).Cells[0].Problem).To(MatchRegexp(`(?s)keeps crashing.*unknown flag: --no-such-flag`))
}

func TestOnKindScenariosGoThroughTheFront(t *testing.T) {
	u := newKindUser(t)
	u.build("front", "./testdata/front")
	u.write("m.yaml", "{kubernetes: 1.36, etcd: 3.6, front: ./front none}")

	u.run(0, "watchmatrix run --strict --backend kind --matrix m.yaml --focus consistent-watch/prompt")

	cell := u.report(defaultOutName).Cells[0]
	u.Expect(cell.Environment.Components).To(ContainElement(HaveField("Role", report.RoleFront)))
	u.Expect(u.text(defaultOutName, "logs", string(cell.ID), "front", "access.log")).To(MatchRegexp(`probes\?.*watch=true.* Bearer \*\*\*`))
}
