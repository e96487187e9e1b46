//go:build slow

package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const exampleServer = "python3 -B server.py "

func TestSlowACorrectAPIServicePassesAndIsNamed(t *testing.T) {
	t.Parallel()
	u := newAPIServiceUser(t, exampleServer, "note.yaml")

	u.Expect(u.run(0, "watchmatrix run --strict --matrix m.yaml").out()).To(MatchRegexp(`\(example.watchmatrix.test/v1\) +PASS\n +WatchList +streamed`))

	u.Expect(u.report(defaultOutName).Cells[0].Results).To(And(
		HaveEach(HaveField("Resource", "notes.example.watchmatrix.test")), ContainElement(HaveField("Scenario", BeEquivalentTo("consistent-watch/restart")))))
}

func TestSlowEachMistakeOfAnAPIServiceHasItsOwnCause(t *testing.T) {
	t.Parallel()
	for mistake, cause := range map[string]report.CauseID{
		"replays": "aggregated-replays", "ignores-selector": "aggregated-ignores-selector", "omits-deleted": "aggregated-omits-deleted",
		"omits-end-bookmark": "aggregated-no-marker", "reuses-versions": "aggregated-reuses-versions", "never-expires": "aggregated-never-expires",
	} {
		t.Run(mistake, func(t *testing.T) {
			t.Parallel()
			u := newAPIServiceUser(t, exampleServer+mistake, "note.yaml")
			u.run(1, "watchmatrix run --matrix m.yaml")
			u.Expect(u.report(defaultOutName).Cells[0].Results).To(And(
				ContainElement(hasCause(cause, report.RoleAggregated)),
				HaveEach(Or(HaveField("Outcome", report.Pass), HaveField("Part", report.RoleAggregated))),
				Not(ContainElement(hasCause("aggregated-other", report.RoleAggregated))),
			))
		})
	}
}

func TestSlowAnAPIServiceThatKeepsItsDataMustKeepItsHistoryOrExpireIt(t *testing.T) {
	t.Parallel()
	const keepData = `
import os, pickle
FILE, init, put = os.environ["WATCHMATRIX_DATA_DIR"] + "/notes", Store.__init__, Store.put
def load(self, first_version):
    init(self, first_version)
    if os.path.exists(FILE):
        self.notes, self.version = pickle.load(open(FILE, "rb"))
        self.first_version = self.version
def save(self, key, note):
    stored = put(self, key, note)
    with open(FILE + ".new", "wb") as file:
        pickle.dump((self.notes, self.version), file)
    os.replace(FILE + ".new", FILE)
    return stored
Store.__init__, Store.put = load, save
`
	run := func(mistake string, status int) []report.Result {
		u := newAPIServiceUser(t, exampleServer+mistake, "note.yaml")
		u.write("store.py", u.text("store.py")+keepData)
		u.run(status, "watchmatrix run --strict --matrix m.yaml --focus consistent-watch/restart")
		return u.report(defaultOutName).Cells[0].Results
	}
	g := NewWithT(t)
	g.Expect(run("", 0)).To(ConsistOf(HaveField("Notes", Not(ContainElement(ContainSubstring("keeps nothing"))))))
	g.Expect(run("never-expires", 1)).To(ConsistOf(hasCause("aggregated-never-expires", report.RoleAggregated)))
}

func TestSlowAnAPIServiceThatCannotBeTestedIsAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ run, sample, message string }{
		"never available": {"echo waiting; sleep 600 & sleep 600", "note.yaml", "nothing listened"},
		"wrong sample":    {"echo waiting; " + exampleServer, "other.yaml", "has no Other in example.watchmatrix.test/v1"},
		"refused sample":  {`echo waiting; sed -i "s/(201, store.create(self.namespace, body))/(422, status(422, None))/" server.py; ` + exampleServer, "note.yaml", "refuses the sample Note"},
		"dies":            {"echo waiting; timeout 8 " + exampleServer, "note.yaml", "apiservice (died|exited)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newAPIServiceUser(t, c.run, c.sample)
			u.write("other.yaml", "{apiVersion: example.watchmatrix.test/v1, kind: Other}")

			u.run(3, "watchmatrix run --matrix m.yaml --focus consistent-watch/prompt --repeat 20")

			u.Expect(u.report(defaultOutName).Cells[0].Problem).To(MatchRegexp("(?s)" + c.message + ".*waiting"))
			u.Expect(u.processes()).To(BeEmpty())
		})
	}
}

// BenchmarkAPIService compares a cell that has the example server with a stock one.
func BenchmarkAPIService(b *testing.B) {
	u := newAPIServiceUser(b, exampleServer, "note.yaml")
	var own, stock time.Duration
	for b.Loop() {
		own, stock = own+u.timed("watchmatrix run --matrix m.yaml"), stock+u.timed("watchmatrix run --k8s 1.36 --etcd 3.6")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.Seconds()/float64(b.N), "cell-s")
	b.ReportMetric(own.Seconds()/stock.Seconds(), "x-stock")
}

// BenchmarkUpgradePath compares a path with its steps as separate cells, which run one at a time.
func BenchmarkUpgradePath(b *testing.B) {
	u := newUser(b)
	u.run(0, "watchmatrix fetch --k8s 1.32,1.33,1.34 --etcd 3.5.12,3.5,3.6")
	u.write("path.yaml", "{kubernetes: 1.32, etcd: 3.5.12, etcdMembers: 3, focus: upgrade/path, upgrade: {steps: [{etcd: 3.5}, {kubernetes: 1.33}, {kubernetes: 1.34}, {etcd: 3.6}]}}")
	u.write("steps.yaml", `etcdMembers: 3
include:
  - {kubernetes: 1.32, etcd: 3.5.12, upgrade: {to: 3.5.37}, focus: upgrade/rolling}
  - {kubernetes: 1.32, etcd: 3.5, upgrade: {kubernetes: 1.33}, focus: upgrade/apiserver}
  - {kubernetes: 1.33, etcd: 3.5, upgrade: {kubernetes: 1.34}, focus: upgrade/apiserver}
  - {kubernetes: 1.34, etcd: 3.5, upgrade: {to: 3.6}, focus: upgrade/rolling}`)
	var path, steps time.Duration
	for b.Loop() {
		steps, path = steps+u.timed("watchmatrix run --parallel 1 --matrix steps.yaml"), path+u.timed("watchmatrix run --matrix path.yaml")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(path.Seconds()/float64(b.N), "path-s")
	b.ReportMetric(path.Seconds()/steps.Seconds(), "x-steps")
}
