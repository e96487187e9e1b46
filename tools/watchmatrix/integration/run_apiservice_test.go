package integration

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// newAPIServiceUser has the example server, and a matrix file that runs it with this line.
func newAPIServiceUser(t testing.TB, run, sample string) *user {
	u := newUser(t)
	u.Expect(os.CopyFS(u.home, os.DirFS("../../../e2e/examples/apiservice"))).To(Succeed())
	u.write("m.yaml", "{kubernetes: 1.36, etcd: 3.6, apiService: {run: '"+run+"', sample: "+sample+"}}")
	return u
}

func TestAMistakeInAnAPIServicesSampleIsRefusedAtPlanning(t *testing.T) {
	t.Parallel()
	for sample, message := range map[string]string{"missing.yaml": "no such file", "map.yaml": "has a ConfigMap of v1"} {
		u := newAPIServiceUser(t, "true", sample)
		u.write("map.yaml", "{apiVersion: v1, kind: ConfigMap}")
		u.Expect(u.run(2, "watchmatrix plan --matrix m.yaml").progress()).To(ContainSubstring(message))
	}
}

func TestAnAPIServiceThatEndsIsAnErrorWithItsLastOutput(t *testing.T) {
	t.Parallel()
	u := newAPIServiceUser(t, "echo no such flag; exit 7", "note.yaml")
	u.run(3, "watchmatrix run --matrix m.yaml")
	u.Expect(u.report(defaultOutName).Cells).To(ConsistOf(And(
		HaveField("Status", report.Error), HaveField("Problem", MatchRegexp(`(?s)apiservice exited before it was ready \(exit status 7\).*no such flag`)))))
}
