package controllercheck

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// snapshot reads ConfigMaps in a run's namespace. "#" stands for the run's number, and "UID(x)" for a UID that
// depends on x and the run. An object's own is that of its "id", or else of its name.
func snapshot(run int, objects ...string) Snapshot {
	uid := func(of string) string {
		return fmt.Sprintf("%08x-0000-0000-0000-%012d", crc32.ChecksumIEEE([]byte(of)), run)
	}
	s := Snapshot{Namespace: fmt.Sprint("space-", run), Scopes: []string{"configmaps"}}
	for _, text := range objects {
		text = strings.NewReplacer("#", fmt.Sprint(run), "UID(a)", uid("a"), "UID(gone)", uid("gone")).Replace(text)
		o := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{kind: ConfigMap, "+text+"}"), &o.Object); err != nil {
			panic(err)
		}
		id, _ := o.Object["id"].(string)
		delete(o.Object, "id")
		o.SetNamespace(s.Namespace)
		o.SetUID(types.UID(uid(id + o.GetName())))
		s.Objects = append(s.Objects, Object{Unstructured: o, Scope: "configmaps"})
	}
	return s
}

func referenceOf(t *testing.T, steps ...[]string) *Reference {
	runs := make([]Run, 2)
	for n := range runs {
		for _, objects := range steps {
			runs[n] = append(runs[n], snapshot(n+1, objects...))
		}
	}
	r, err := NewReference(runs...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return r
}

const (
	a         = "metadata: {name: a}"
	generated = "metadata: {name: b-#aaaa, generateName: b-}"
	another   = "metadata: {name: b-#bbbb, generateName: b-}"
)

func TestWhatDiffersBetweenAnyTwoRunsNeedsNoMask(t *testing.T) {
	objects := []string{generated, `metadata: {name: a, resourceVersion: "#", generation: #},
		data: {at: "2026-01-0#T10:00:00Z", host: x.space-#.svc, owner: UID(a), child: b-#aaaa},
		status: {observedGeneration: #, conditions: [{type: Ready, status: "True", message: "try #"}]}`}
	r, g := referenceOf(t, objects), NewWithT(t)
	g.Expect(r.Masked()).To(BeEmpty())
	g.Expect(r.Diff(0, snapshot(3, objects...))).To(BeEmpty())
}

func TestDifferencesAreFound(t *testing.T) {
	for name, c := range map[string]struct{ want, got, diff []string }{
		"a missing object": {[]string{a}, nil, []string{"- ConfigMap a (missing)"}},
		"an extra object":  {nil, []string{a}, []string{"+ ConfigMap a (extra)"}},
		"a duplicate":      {[]string{generated}, []string{generated, another}, []string{"- 1 × ConfigMap b-*", "+ 2 × ConfigMap b-*"}},
		"a value": {
			[]string{a + ", data: {k: old}"}, []string{a + ", data: {k: new}"}, []string{"  ConfigMap a", `-   data.k: "old"`, `+   data.k: "new"`},
		},
		"a rule that allows all": {
			[]string{a + ", spec: {x: 1, ingress: [{}]}"}, []string{a + ", spec: {x: 1}"}, []string{"  ConfigMap a", "-   spec.ingress[0]: {}"},
		},
		"a random value that is missing": {[]string{a + `, data: {k: "#"}`}, []string{a}, []string{"  ConfigMap a", "-   data.k: <any>"}},
		"an owner that is gone": {
			[]string{a + ", owner: UID(a)"}, []string{a + ", owner: UID(gone)"},
			[]string{"  ConfigMap a", `-   owner: "<UID of ConfigMap a>"`, `+   owner: "<UID>"`},
		},
		"a condition": {
			[]string{a + `, status: {conditions: [{type: A, status: "True"}, {type: B, status: "True"}]}`},
			[]string{a + `, status: {conditions: [{type: B, status: "False"}, {type: A, status: "True"}]}`},
			[]string{"  ConfigMap a", `-   status.conditions[B]: "True"`, `+   status.conditions[B]: "False"`},
		},
		"a duplicate whose name the controller drew": {
			[]string{a, "metadata: {name: r#}"}, []string{a, "metadata: {name: r#}", "metadata: {name: s#}"},
			[]string{"- 1 × ConfigMap *", "+ 2 × ConfigMap *"},
		},
	} {
		r, g := referenceOf(t, c.want), NewWithT(t)
		g.Expect(r.Diff(0, snapshot(3, c.want...))).To(BeEmpty(), name)
		g.Expect(r.Diff(0, snapshot(3, c.got...))).To(Equal(Diff(c.diff)), name)
	}
}

func TestMasksAreListedAndAFurtherRunAddsToThem(t *testing.T) {
	r, g := referenceOf(t, []string{a + `, data: {random: "#", same: x}`}), NewWithT(t)
	g.Expect(r.Masked()).To(Equal([]string{"data.random of ConfigMap a"}))

	further := snapshot(3, a+`, data: {random: "#"}`)
	r, err := r.With(Run{further})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(r.Masked()).To(Equal([]string{"data.random, data.same of ConfigMap a"}))
	g.Expect(r.Diff(0, further)).To(BeEmpty())
}

func TestRunsWithOtherObjectsAreNoReference(t *testing.T) {
	_, err := NewReference(Run{snapshot(1), snapshot(1, generated)}, Run{snapshot(2), snapshot(2, generated, another)})
	NewWithT(t).Expect(err).To(Equal(&Disagreement{Step: 1, Diff: Diff{"- 1 × ConfigMap b-*", "+ 2 × ConfigMap b-*"}}))
}

func TestATypeThatOnlyOneRunWritesCountsIfItMadeTheObject(t *testing.T) {
	r, s, g := referenceOf(t, nil), snapshot(3, a), NewWithT(t)
	s.Objects[0].Scope = "secrets"
	g.Expect(r.Diff(0, s)).To(BeEmpty())
	s.Objects[0].Created = true
	g.Expect(r.Diff(0, s)).To(HaveLen(1))
}

func TestOnlyAnObjectThatTheRunsKeptMustStay(t *testing.T) {
	g, again := NewWithT(t), a+", id: new"
	before, after := snapshot(3, a), snapshot(3, again)
	g.Expect(referenceOf(t, []string{a}, []string{a}).Deleted(1, before, after)).To(Equal(Diff{"- ConfigMap a (deleted, and created again)"}))
	replacing := referenceOf(t, []string{a}, []string{again})
	g.Expect(replacing.Deleted(1, before, after)).To(BeEmpty())
	g.Expect(replacing.DeletedAtRest(1, before, after)).To(HaveLen(1))

	scaling := referenceOf(t, []string{generated}, []string{generated, another})
	g.Expect(scaling.Deleted(1, snapshot(3, generated), snapshot(3, generated+", id: new", another))).To(BeEmpty())
}

func TestAHeartbeatIsNoChange(t *testing.T) {
	g, at := NewWithT(t), func(day string) Snapshot { return snapshot(1, a+`, at: "2026-01-`+day+`T10:00:00Z"`) }
	g.Expect(Same(at("01"), at("02"))).To(BeTrue())
	g.Expect(Same(snapshot(1, a), snapshot(1, a+", id: new"))).To(BeFalse())
	g.Expect(Same(snapshot(1, a), at("01"))).To(BeFalse())
}
