package history

import (
	"fmt"
	"slices"
	"sort"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// FreshStoreReads holds if each is at a revision that has every write which was acknowledged before it was sent.
func FreshStoreReads(run Run) *Contradiction {
	writes := slices.DeleteFunc(slices.Clone(run.Operations), func(o Operation) bool { return !o.Verb.Writes() || o.Response != Succeeded })
	slices.SortFunc(writes, func(a, b Operation) int { return a.Answered.Compare(b.Answered) })
	// newest[n] is the last in the store of the writes up to n.
	newest := slices.Clone(writes)
	for n := 1; n < len(newest); n++ {
		if newest[n].RV < newest[n-1].RV {
			newest[n] = newest[n-1]
		}
	}
	for _, read := range run.StoreReads {
		before := sort.Search(len(writes), func(n int) bool { return !writes[n].Answered.Before(read.Sent) })
		if before == 0 || newest[before-1].RV <= read.RV {
			continue
		}
		write, text := newest[before-1], fmt.Sprintf("a linearizable read at %s was answered at revision %s", read.Server, read.RV)
		return &Contradiction{
			Finding:  *found(violation.NotLinearizable, read.Sent, "%s; but before it was sent, %s", text, write.about(write.Name)),
			Evidence: []Entry{write.entry(write.Name), {At: read.Sent, Text: text}}, InStore: true,
		}
	}
	return nil
}
