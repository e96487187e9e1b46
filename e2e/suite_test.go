package e2e_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
	"github.com/watchmatrix/watchmatrix/e2e/internal/labels"
	"github.com/watchmatrix/watchmatrix/e2e/internal/outcome"
	"github.com/watchmatrix/watchmatrix/e2e/specs"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// knownIssueEntry marks the report of a spec that was skipped because it failed as expected.
const knownIssueEntry = "known issue"

// TestE2E runs the scenarios on a cell, or on the cluster of -kubeconfig. docs/library.md has its flags and labels.
func TestE2E(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short: it starts servers")
	}
	config, err := flags.config()
	if err != nil {
		t.Fatal(err)
	}
	list, err := scenarios.Select([]string{"all"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if ginkgo, _ := GinkgoConfiguration(); !config.optIn && len(ginkgo.FocusStrings) == 0 {
		list = labels.Offered(list, ginkgo.LabelFilter)
	}

	s := &suite{config: config}
	// In a TestMain, e2e-framework would start the cell for a dry run too, and hide a failure to remove it.
	BeforeSuite(s.setUp)
	specs.Register(list, func() *scenarios.Session { return s.session }, s.judge)
	ReportAfterSuite("something was tested", expectVerdict)

	RegisterFailHandler(Fail)
	RunSpecs(t, "e2e")
}

type suite struct {
	config
	session *scenarios.Session
	// cluster and known are set for a cell.
	cluster *e2e.Cluster
	known   []matrix.KnownIssue
}

func (s *suite) setUp(ctx context.Context) {
	target := scenarios.Target{Config: s.existing, Live: &scenarios.Live{}}
	if s.existing == nil {
		s.createCell(ctx)
		target = s.cluster.Target()
	}
	var err error
	s.session, err = scenarios.Open(ctx, target)
	Expect(err).NotTo(HaveOccurred())
	if s.existing != nil {
		DeferCleanup(s.session.Close)
	}
}

func (s *suite) createCell(ctx context.Context) {
	const name = "cell"
	store, err := binaries.New(binaries.Options{Progress: os.Stderr})
	Expect(err).NotTo(HaveOccurred())
	provider := framework.NewProvider(s.cell, e2e.Options{Backend: s.backend, LogDir: s.logDir, Binaries: store, Logf: GinkgoWriter.Printf})
	env := envconf.New()

	ctx, err = envfuncs.CreateCluster(provider, name)(ctx, env)
	if err != nil {
		DeferCleanup(provider.Destroy)
		Fail(err.Error())
	}
	DeferCleanup(func() {
		Expect(envfuncs.DestroyCluster(name)(context.WithoutCancel(ctx), env)).Error().NotTo(HaveOccurred())
	})
	s.cluster = provider.Cluster()
	DeferCleanup(s.cluster.Health)
	observed := s.cluster.Environment()
	AddReportEntry("cell", fmt.Sprintf("Kubernetes %s %v on etcd %s", observed.Kubernetes.Observed, observed.Kubernetes.Flags, observed.Etcd.Observed))
	s.known = s.cell.Expectations(matrix.ObservedIn(observed))
}

// judge ends the spec wherever "watchmatrix run" would not take the result at face value.
func (s *suite) judge(result report.Result) {
	if s.cluster != nil {
		if err := s.cluster.Health(context.Background()); err != nil {
			AbortSuite(err.Error())
		}
	}
	switch result = matrix.Judge(result, s.known); {
	case result.Outcome == report.Pass && !result.Expected:
		Fail("it passed, though a known issue says that it fails: " + result.KnownIssue.Cause)
	case result.Outcome == report.Fail && result.Expected && !s.strict:
		AddReportEntry(knownIssueEntry, result.KnownIssue.Link)
		Skip(fmt.Sprintf("known issue (-strict makes it a failure)\n%s", outcome.Describe(result)))
	case result.Outcome == report.Skip && !result.Inapplicable && s.strict:
		Fail("untested, which -strict counts: " + result.Message)
	}
}

// expectVerdict fails a run that tested nothing, which Ginkgo would call a success.
func expectVerdict(run Report) {
	judged := func(spec SpecReport) bool {
		isKnown := func(entry types.ReportEntry) bool { return entry.Name == knownIssueEntry }
		return spec.State == types.SpecStatePassed || slices.ContainsFunc(spec.ReportEntries, isKnown)
	}
	if run.SuiteSucceeded && !slices.ContainsFunc(run.SpecReports.WithLeafNodeType(types.NodeTypeIt), judged) {
		Fail(`nothing was tested: every scenario was filtered out or skipped. "go tool ginkgo --dry-run -v ./e2e -- -opt-in" lists them`)
	}
}
