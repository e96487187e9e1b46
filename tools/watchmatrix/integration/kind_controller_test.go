//go:build external

package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestOnKindAControllerWhosePodsMustBecomeReadyPasses(t *testing.T) {
	u := newKindUser(t)
	u.build("pods", "./testdata/podcontroller")
	u.write("step.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {size: '1'}}")

	run := u.run(0, "watchmatrix client --backend kind --strict --suite controller --workload step.yaml -- ./pods")

	cell := u.report(defaultOutName).Cells[0]
	u.Expect(cell.Results).To(And(HaveLen(6), HaveEach(HaveField("Outcome", report.Pass))))
	u.Expect(u.text(defaultOutName, "logs", string(cell.ID), "client-reference-1.log")).To(ContainSubstring("1 pods are ready"))
	t.Log(run.out())
}
