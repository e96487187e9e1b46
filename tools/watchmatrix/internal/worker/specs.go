package worker

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/watchmatrix/watchmatrix/e2e/specs"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// runSpecs runs the scenarios as a Ginkgo suite, which a process can do only once. When ctx ends, the running
// spec is cancelled and the rest are skipped.
func runSpecs(ctx context.Context, cell matrix.CellID, list []scenarios.Scenario, session *scenarios.Session, record func(report.Result)) {
	ginkgo.BeforeEach(func() {
		if ctx.Err() != nil {
			ginkgo.Skip(context.Cause(ctx).Error())
		}
	})
	specs.Register(list, func() *scenarios.Session { return session }, record)

	cancelWithCell := ginkgo.AroundNode(func(specCtx context.Context, body func(context.Context)) {
		specCtx, cancel := context.WithCancel(specCtx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		body(specCtx)
	})

	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.Timeout = 0 // the parent holds the cell's deadline
	reporter.Verbose = true
	reporter.NoColor = true
	ginkgo.RunSpecs(verdictsRecorded{}, string(cell), suite, reporter, cancelWithCell)
}

// verdictsRecorded stands in for a testing.T. Ginkgo's own verdict on the suite adds nothing to the results.
type verdictsRecorded struct{}

func (verdictsRecorded) Fail() {}
