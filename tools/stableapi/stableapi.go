// Package stableapi lists the Go names that the docs promise to keep, each with its type. It compiles only while they
// hold. tools/apidiff.sh also compiles it against the last release, less the lines that end in "unreleased".
package stableapi

import (
	"context"
	"io"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/pkg/types"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
	"github.com/watchmatrix/watchmatrix/e2e/specs"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// is compiles if its argument has that type.
func is[T any](T) {}

func _(session *scenarios.Session, target scenarios.Target, subject scenarios.Subject, custom scenarios.Custom) {
	is[func() []scenarios.Scenario](scenarios.Catalogue)
	is[func(suites, focus []string) ([]scenarios.Scenario, error)](scenarios.Select)
	is[bool](scenarios.Scenario{}.Background)

	is[func(context.Context, scenarios.Target) (*scenarios.Session, error)](scenarios.Open)
	is[func(context.Context, scenarios.Scenario) report.Result](session.Run)
	is[func([]scenarios.Scenario) []scenarios.Scenario](session.Overlap)
	is[func(context.Context) error](session.Close)

	is[*rest.Config](target.Config)
	is[*rest.Config](target.Direct)
	is[*scenarios.Etcd](&target.Etcd)
	is[*scenarios.Subject](target.Subject)
	is[schema.GroupVersionResource](subject.Resource)
	is[string](subject.Kind)
	is[bool](subject.ClusterScoped)
	is[*unstructured.Unstructured](subject.Sample)

	is[string](custom.Name)
	is[string](custom.Promise)
	is[bool](custom.Disruptive)
	is[func(context.Context, gomega.Gomega, *rest.Config, string)](custom.Run)
	is[func() scenarios.Scenario](custom.Scenario)
}

func _(cluster *e2e.Cluster, options e2e.Options, provider *framework.Provider) {
	is[func([]scenarios.Scenario, func() *scenarios.Session, func(report.Result)) bool](specs.Register)
	is[func([]scenarios.Scenario, func() scenarios.Target) []types.Feature](framework.Features)
	is[func(matrix.Cell, e2e.Options) *framework.Provider](framework.NewProvider)
	is[types.E2EClusterProvider](provider)

	is[func(context.Context, matrix.Cell, e2e.Options) (*e2e.Cluster, error)](e2e.Start)
	is[func() scenarios.Target](cluster.Target)
	is[func(context.Context) error](cluster.Stop)
	is[func() error](cluster.SaveLogs) // unreleased

	is[[]e2e.Backend]([]e2e.Backend{options.Backend, e2e.Auto, e2e.Kind, e2e.Process})
	is[string](options.LogDir)
	is[*binaries.Store](options.Binaries)
	is[func(binaries.Options) (*binaries.Store, error)](binaries.New)
	is[*io.Writer](&new(binaries.Options).Progress)
}

func _(cell matrix.Cell, result report.Result, run report.Report) {
	is[func(string) (matrix.Version, error)](matrix.ParseVersion)
	is[matrix.Version](cell.Kubernetes)
	is[matrix.Version](cell.Etcd)
	is[[]string](cell.APIServerArgs)

	is[[]report.Outcome]([]report.Outcome{result.Outcome, report.Pass, report.Fail, report.Skip, report.Error})
	is[[]string]([]string{result.Message, result.Cause, result.Remedy})
	is[func(...string) (report.Report, error)](report.Merge)
	is[func(strict bool) report.Verdict](run.Verdict)
	is[int](report.Verdict{}.ExitStatus)
	is[string](report.Verdict{}.Reason)
}
