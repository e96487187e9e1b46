package suite_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver/apiservertest"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

func TestABodyRunsOnlyWithAllThatItNeeds(t *testing.T) {
	g := NewWithT(t)
	env, err := suite.Open(t.Context(), target.Target{Config: apiservertest.Start(t, apiservertest.Server{Version: "1.30.0"})}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	const runs, untested, inapplicable = "runs", "untested", "inapplicable"
	for capability, want := range map[suite.Capability]string{
		suite.Write: runs, suite.Members: runs, suite.Compaction: runs,
		suite.Etcd: untested, suite.Disposable: untested, suite.EtcdControl: untested, suite.Snapshots: untested,
		suite.Aggregator: untested, suite.Replicas: untested, suite.Program: untested,
		suite.Live: inapplicable, suite.ConsistentCache: inapplicable, suite.NewerAPIServer: inapplicable,
	} {
		ran := false
		result := env.Run(t.Context(), suite.Scenario{Needs: []suite.Capability{capability}, Run: func(*suite.T) { ran = true }})
		g.Expect(ran).To(Equal(want == runs), string(capability))
		g.Expect(result.Outcome == report.Skip).To(Equal(want != runs), string(capability))
		g.Expect(result.Inapplicable).To(Equal(want == inapplicable), string(capability))
	}
	g.Expect(env.Run(t.Context(), suite.Scenario{ID: "made/up"}).Outcome).To(Equal(report.Error))
}

func TestAScenarioCoversOnlyTheComponentsInItsScope(t *testing.T) {
	g := NewWithT(t)
	for scope, want := range map[suite.Scope][]report.Role{
		suite.Resource:   {report.RoleStore, report.RoleAPIServer, report.RoleFront},
		suite.OwnServers: {report.RoleStore, report.RoleAPIServer},
		suite.Store:      {report.RoleStore},
	} {
		var covered []report.Role
		for _, role := range []report.Role{report.RoleStore, report.RoleAPIServer, report.RoleFront, ""} {
			if (suite.Scenario{Scope: scope}).Covers("setting", role) {
				covered = append(covered, role)
			}
		}
		g.Expect(covered).To(Equal(want))
	}
	g.Expect(suite.Scenario{Exercises: []report.Setting{"setting"}}.Covers("setting", "")).To(BeTrue())
}
