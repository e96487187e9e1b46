package history

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line may give another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// drawRecord is a faultless watch from a LIST, with a last write that the watch sees.
func drawRecord(t *rapid.T) (record Record, end Snapshot) {
	filter := rapid.SampledFrom([]Filter{{}, {Namespace: "here"}, {SelectedOnly: true}}).Draw(t, "filter")
	m := &model{state: map[Key]Object{}, filter: filter}
	var alive []Key
	churn := func() {
		for range rapid.IntRange(0, 20).Draw(t, "writes") {
			i, selected := rapid.IntRange(0, len(alive)).Draw(t, "object"), rapid.Bool().Draw(t, "selected")
			switch {
			case i == len(alive):
				namespace := rapid.SampledFrom([]string{"here", "there"}).Draw(t, "namespace")
				alive = append(alive, Key{Namespace: namespace, Name: fmt.Sprint(len(m.writes))})
				m.write(Added, alive[i], selected)
			case rapid.Bool().Draw(t, "update"):
				m.write(Modified, alive[i], selected)
			default:
				m.write(Deleted, alive[i], false)
				alive = slices.Delete(alive, i, i+1)
			}
		}
	}
	churn()
	start := m.list()
	churn()
	m.write(Added, key("last"), true)
	record = Record{Writes: m.writes, Filter: filter, Start: &start, Events: m.events}
	return record, m.list()
}

func judge(r Record) *Finding { return cmp.Or(Valid(r), Complete(r)) }

func TestFaultlessHistoriesHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, end := drawRecord(t)
		if finding := cmp.Or(
			judge(r), Listed(r.Writes, r.Filter, *r.Start), Fresh(r.Writes, *r.Start), Listed(r.Writes, r.Filter, end),
			Current(r.Writes, r.Filter, end.Items),
		); finding != nil {
			t.Fatal(finding.Message)
		}
	})
}

func TestAnyChangeToTheEventsIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, _ := drawRecord(t)
		i := rapid.IntRange(0, len(r.Events)-1).Draw(t, "event")
		elsewhere := rapid.IntRange(0, len(r.Events)-1).Draw(t, "elsewhere")
		switch change := rapid.IntRange(0, 4).Draw(t, "change"); {
		case change == 0:
			r.Events = slices.Insert(r.Events, elsewhere, r.Events[i])
		case change == 1 && i != elsewhere:
			r.Events[i], r.Events[elsewhere] = r.Events[elsewhere], r.Events[i]
		case change == 2:
			r.Events = slices.Insert(r.Events, i, bookmark(r.Events[i].RV))
		case change == 3:
			r.Events[i].Payload += "?"
		default:
			r.Events = slices.Delete(r.Events, i, i+1)
		}
		if judge(r) == nil {
			t.Fatalf("nothing was found in %v", r.Events)
		}
	})
}

func TestAnyChangeToAListIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, end := drawRecord(t)
		i := rapid.IntRange(0, len(end.Items)-1).Draw(t, "item")
		if rapid.Bool().Draw(t, "left out") {
			end.Items = slices.Delete(end.Items, i, i+1)
		} else {
			end.Items[i].WriteID++
		}
		if Listed(r.Writes, r.Filter, end) == nil || Current(r.Writes, r.Filter, end.Items) == nil {
			t.Fatalf("nothing was found in %v", end.Items)
		}
	})
}
