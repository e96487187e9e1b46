package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestAnySplitMergesToTheSingleRun(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	for seed := range 20 {
		cells, root := anyCells().Example(seed), t.TempDir()
		shards := make([][]report.Cell, 3)
		for i, shard := range rapid.SliceOfN(rapid.IntRange(0, 2), len(cells), len(cells)).Example(seed) {
			shards[shard] = append(shards[shard], cells[i])
		}
		var paths []string
		for i, shard := range shards {
			paths = append(paths, store(g, filepath.Join(root, fmt.Sprint(i)), planOf(cells...), shard...))
		}
		for _, named := range [][]string{{root}, rapid.Permutation(paths).Example(seed), append(paths, root)} {
			g.Expect(report.Merge(named...)).To(Equal(reportOf(cells...)), "seed %d", seed)
		}
	}
}

func TestMergeShowsAMissingCell(t *testing.T) {
	g := NewWithT(t)
	a, b := cellOf("a", passed()), cellOf("b", passed())
	merged, err := report.Merge(store(g, t.TempDir(), planOf(a, b), b))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(statuses(merged)).To(HaveExactElements(report.Missing, report.Pass))
	g.Expect(merged.Verdict(false).ExitStatus).To(Equal(3))
}

func TestMergeRefusesByName(t *testing.T) {
	t.Parallel()
	a, b := cellOf("a", passed()), cellOf("b", passed())
	// Each case spoils the second of two parts.
	type spoil func(g Gomega, dir string)
	replan := func(change func(*report.Plan)) spoil {
		return func(g Gomega, dir string) {
			plan := planOf(a, b)
			change(&plan)
			store(g, dir, plan, b)
		}
	}
	rerun := func(cell report.Cell) spoil { return func(g Gomega, dir string) { store(g, dir, planOf(a, b), cell) } }
	edit := func(name, from, to string) spoil {
		return func(g Gomega, dir string) {
			path := filepath.Join(dir, name)
			write(g, path, strings.Replace(read(g, path), from, to, 1))
		}
	}
	cut := func(name string, size int64) spoil {
		return func(g Gomega, dir string) { g.Expect(os.Truncate(filepath.Join(dir, name), size)).To(Succeed()) }
	}
	elsewhere := a
	elsewhere.Backend = "kind"

	for want, spoil := range map[string]spoil{
		`first and .*second hold conflicting results for the cell "a": "s/1" is pass in one and fail "lost-event"`: rerun(cellOf("a", failed())),
		`conflicting results .* pass \(unexpected\) in the other`:                                                  rerun(cellOf("a", unexpectedPass())),
		`conflicting results .* one ran on .*kind`:                                                                 rerun(elsewhere),
		`first and .*second come from different plans: .*"v1".*"v2"`:                                               replan(func(p *report.Plan) { p.Tool = "v2" }),
		`different plans: only one has the cell "a"`:                                                               replan(func(p *report.Plan) { p.Cells = p.Cells[1:] }),
		`different plans: the cell "a" has other scenarios`:                                                        replan(func(p *report.Plan) { p.Cells[0].Scenarios = nil }),
		`different plans: the cell "b" has other settings`:                                                         replan(func(p *report.Plan) { p.Cells[1].Digest = "other" }),
		`different plans: their cells were selected differently`:                                                   replan(func(p *report.Plan) { p.Partial = []string{"a focus"} }),
		`second/cells/b.json is cut off`:                                                                           cut("cells/b.json", 100),
		`second/plan.json is cut off`:                                                                              cut("plan.json", 0),
		`second/plan.json has schema version 2, .* use a newer one`:                                                edit("plan.json", `"schemaVersion": 1`, `"schemaVersion": 2, "plan": 7`),
		`second/cells/b.json has schema version 2`:                                                                 edit("cells/b.json", `"schemaVersion": 1`, `"schemaVersion": 2`),
		`second/plan.json is not a watchmatrix result`:                                                             edit("plan.json", `"schemaVersion"`, `"version"`),
		`second/plan.json: the cell ID "../b" is not a file name`:                                                  edit("plan.json", `"id": "b"`, `"id": "../b"`),
		`second/plan.json: the cell "a" is planned twice`:                                                          edit("plan.json", `"id": "b"`, `"id": "a"`),
		`second/cells/b.json comes from a different plan`:                                                          edit("cells/b.json", `sha256:`, `sha256:0`),
		`second/cells/b.json holds another cell, "a"`:                                                              edit("cells/b.json", `"id": "b"`, `"id": "a"`),
		`second/cells/b.json: "s/1" .* has the unknown outcome "passed"`:                                           edit("cells/b.json", `"outcome": "pass"`, `"outcome": "passed"`),
		`second/cells/b.json is cut off or damaged`:                                                                edit("cells/b.json", `"expected": true`, `"expected": "yes"`),
		`second holds no results`:                                                                                  func(g Gomega, dir string) { g.Expect(os.Remove(filepath.Join(dir, "plan.json"))).To(Succeed()) },
		`second: no such file or directory`:                                                                        func(g Gomega, dir string) { g.Expect(os.RemoveAll(dir)).To(Succeed()) },
	} {
		g, root := NewWithT(t), t.TempDir()
		first, second := store(g, filepath.Join(root, "first"), planOf(a, b), a), store(g, filepath.Join(root, "second"), planOf(a, b), b)
		spoil(g, second)
		g.Expect(report.Merge(first, second)).Error().To(MatchError(MatchRegexp(want)))
	}
}

func TestMergeJudgesResultsAndNotTheStoredStatus(t *testing.T) {
	g := NewWithT(t)
	r := reportOf(cellOf("a", failed()))
	r.Cells[0].Status = report.Pass
	path := filepath.Join(t.TempDir(), "v1.2.json")
	write(g, path, asJSON(g, r))
	g.Expect(report.Merge(path)).To(WithTransform(statuses, ConsistOf(report.Fail)))
}
