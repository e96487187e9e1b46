//go:build slow

package integration

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// newProxyAuthor has a matrix file and a proxy in a folder that is not the working one.
func newProxyAuthor(t *testing.T, cells string) *user {
	u := newUser(t)
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", u.path("my stack", "front"), "./testdata/front").CombinedOutput()
	u.Expect(err).NotTo(HaveOccurred(), "%s", output)
	u.write("my stack/matrix.yaml", "focus: consistent-watch/prompt\ninclude:\n"+cells)
	return u
}

func frontCell(name, settings string) string {
	return fmt.Sprintf("  - {name: %s, kubernetes: 1.33, etcd: 3.5.21, %s}\n", name, settings)
}

func (u *user) expectNoToken(dir string) {
	u.t.Helper()
	u.Expect(filepath.WalkDir(u.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			u.Expect(os.ReadFile(path)).NotTo(MatchRegexp(`Bearer \w`), path)
		}
		return err
	})).To(Succeed())
}

func TestSlowScenariosAndTheCommandGoThroughAPlainFront(t *testing.T) {
	t.Parallel()
	u := newProxyAuthor(t, frontCell("used", "front: ./front none")+frontCell("passed-by", "front: ./front none, focus: storage/members"))
	u.run(0, `watchmatrix run --matrix 'my stack/matrix.yaml' --out out --exec 'watchmatrix check --resource priorityclasses --out "$WATCHMATRIX_LOG_DIR/check"'`)

	used := u.cell("out", "k8s-1.33_etcd-3.5.21_used")
	u.Expect(used.Status).To(Equal(report.Pass))
	u.Expect(used.Untested).To(BeEmpty())
	u.Expect(used.Environment.Components).To(HaveExactElements(
		HaveField("Role", report.RoleStore), HaveField("Role", report.RoleAPIServer), HaveField("Role", report.RoleFront)))
	u.Expect(u.text("out", "logs", string(used.ID), "front", "access.log")).To(And(
		MatchRegexp(`probes\?.*watch=true.* Bearer \*\*\*`), MatchRegexp(`priorityclasses\?.*watch=true.* Bearer \*\*\*`)))
	u.expectNoToken("out")
	u.Expect(u.cell("out", "k8s-1.33_etcd-3.5.21_passed-by").Untested).To(HaveExactElements(HaveField("Setting", BeEquivalentTo("front"))))
}

func TestSlowAFrontThatDoesNotServeIsAnErrorAndLeavesNothing(t *testing.T) {
	t.Parallel()
	fronts := []struct{ name, line, problem string }{
		{"missing", "./absent", `exited before it was ready \(exit status 127\)(?s:.*)absent`},
		{"deaf", "echo warming up; sleep 600", `no request to WATCHMATRIX_LISTEN(?s:.*)refused(?s:.*)warming up`},
		{"mute", "./front hangs", `no request to WATCHMATRIX_LISTEN(?s:.*)/namespaces/default Bearer \*\*\*`},
		{"quoting", "./front quotes", `who is Bearer \*\*\*`},
		{"daemon", "setsid ./front none & sleep 0.1; echo forked", `background(?s:.*)forked`},
		{"dying", "./front dies", `front died(?s:.*)out of memory`},
	}
	cells := ""
	for _, front := range fronts {
		cells += frontCell(front.name, fmt.Sprintf("front: %q", front.line))
	}
	u := newProxyAuthor(t, cells)
	run := u.run(3, "watchmatrix run --matrix 'my stack/matrix.yaml' --out out")

	for i, cell := range u.report("out").Cells {
		u.Expect(cell.Status).To(Equal(report.Error), run.transcript)
		u.Expect(cell.Problem).To(MatchRegexp(fronts[i].problem))
	}
	u.expectNoToken("out")
	u.Expect(u.processes()).To(BeEmpty())
}
