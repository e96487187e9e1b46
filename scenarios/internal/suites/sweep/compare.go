package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// pageSize is how many objects of a type are read.
	pageSize = 500
	// newestObjects are all compared by name. Of the older ones, a sample is.
	newestObjects = 250
	// A client with limited connections has fewer readers, which leaves some for the other scenarios.
	readers, limitedReaders = 8, 2
	// batchSize is how many differences are enough.
	batchSize = 40
)

// entry is what a cache says of one object at a revision. The object's RV is zero if the cache lacks it.
type entry struct {
	collection wire.Collection
	object     history.Object
	at         history.RV
}

// difference is an entry that the store contradicts.
type difference struct {
	seen    trial.Exchange
	code    report.Violation
	message string
}

// compareCaches holds what the watch caches serve against what the store has at the same revision, which no write
// can change. It reads a type in its own namespace only if all are forbidden.
func compareCaches(t *suite.T, types []wire.Collection) {
	ctx := t.Context()
	width := readers
	if t.Client.ConnectionsLimited() {
		width = limitedReaders
	}
	var all listed
	for _, one := range inParallel(width, types, func(c wire.Collection) listed { return listType(ctx, c) }) {
		all = listed{append(all.suspects, one.suspects...), append(all.others, one.others...), append(all.absent, one.absent...)}
	}
	// Even a cache with no object can be ahead of the store.
	entries := slices.Concat(all.suspects[:min(len(all.suspects), newestObjects)], spread(all.others), newest(all.absent))
	compared, differing := 0, []entry{}
	for batch := range slices.Chunk(entries, batchSize) {
		for i, err := range inParallel(width, batch, func(e entry) error { return e.compare(ctx) }) {
			if err == nil {
				compared++
			} else if _, differs := errors.AsType[*difference](err); differs {
				differing = append(differing, batch[i])
			}
		}
		if len(differing) >= batchSize {
			break
		}
	}
	if worst := confirm(t.T, differing); worst != nil {
		t.Known.Restored.CompareAndSwap(false, worst.code == violation.RevisionWentBack)
		t.Failf(worst.seen, worst.code, "%s", worst.message)
	}
	if compared == 0 {
		t.Skipf("no object could be read both from a watch cache and from the store")
	}
	t.Notef("%d objects of %d types were listed from the caches, and %d names were looked up in the store", len(all.suspects)+len(all.others), len(all.absent), compared)
}

func inParallel[In, Out any](width int, inputs []In, work func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var working errgroup.Group
	working.SetLimit(width)
	for i, input := range inputs {
		working.Go(func() error { outputs[i] = work(input); return nil })
	}
	_ = working.Wait() // no work returns an error
	return outputs
}

// fromCache is served by the cache and, unlike a LIST at resourceVersion 0, minds its limit.
func fromCache() wire.Query {
	return wire.Query{RV: "1", NotOlderThan: true, Limit: pageSize, Encoding: wire.MetadataList}
}

// listed is what LISTs from the caches have shown.
type listed struct {
	// suspects are contradicted by an exact LIST. That clears no other, as from Kubernetes 1.34 the cache may answer it.
	suspects, others []entry
	// absent has a name that does not exist for each type.
	absent []entry
}

// listType leaves a type that cannot be listed for probeCollection to judge.
func listType(ctx context.Context, collection wire.Collection) (read listed) {
	namespace := collection.Namespace
	collection.Namespace = ""
	cached, err := collection.List(ctx, fromCache())
	if wire.Code(err) == http.StatusForbidden && namespace != "" {
		collection.Namespace = namespace
		cached, err = collection.List(ctx, fromCache())
	}
	if err != nil {
		return read
	}
	exact := wire.Query{RV: cached.RV.String(), Exact: true, Limit: pageSize, Encoding: wire.MetadataList}
	stored, err := collection.List(ctx, exact)
	if wire.Code(err) == http.StatusGone {
		// A quiet cache may be older than the last compaction. A consistent LIST carries it on.
		_, _ = collection.First(ctx, wire.Query{Encoding: wire.MetadataList})
		if newer, err := collection.List(ctx, fromCache()); err == nil {
			cached = newer
		}
	}
	read.absent = []entry{{collection, history.Object{Key: history.Key{Namespace: namespace, Name: absentName}}, cached.RV}}
	unmatched := map[history.Key]history.RV{}
	for _, object := range stored.Items {
		unmatched[object.Key] = object.RV
	}
	for _, object := range cached.Items {
		if rv := unmatched[object.Key]; rv == object.RV || err != nil {
			read.others = append(read.others, entry{collection, object, cached.RV})
		} else {
			read.suspects = append(read.suspects, entry{collection, object, cached.RV})
		}
		delete(unmatched, object.Key)
	}
	for _, object := range stored.Items {
		if _, lacking := unmatched[object.Key]; lacking {
			read.suspects = append(read.suspects, entry{collection, history.Object{Key: object.Key}, cached.RV})
		}
	}
	return read
}

// spread thins the entries out as they get older. What a restore has undone has consecutive resourceVersions, so one of those
// is kept unless there are 250 times as many newer objects.
func spread(entries []entry) (kept []entry) {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.object.RV, a.object.RV) })
	for i := 0; i < len(entries); i += 1 + i/newestObjects {
		kept = append(kept, entries[i])
	}
	return kept
}

func newest(entries []entry) []entry {
	if len(entries) == 0 {
		return nil
	}
	return []entry{slices.MaxFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })}
}

// confirm reads the entries anew after a pause, so that only a difference that lasts counts. A restore explains
// every other difference.
func confirm(t *trial.T, differing []entry) (worst *difference) {
	if len(differing) > 0 {
		t.Sleep(shortWatch)
	}
	for _, e := range differing {
		now, _, err := e.read(t.Context(), fromCache())
		if err != nil || now.object.RV != e.object.RV {
			continue
		}
		if found, differs := errors.AsType[*difference](now.compare(t.Context())); differs {
			if worst = found; found.code == violation.RevisionWentBack {
				break
			}
		}
	}
	return worst
}

func (d *difference) Error() string { return d.message }

// compare returns a *difference, or another error if the store did not tell.
func (e entry) compare(ctx context.Context) error {
	stored, seen, err := e.readStore(ctx, e.at)
	name := e.collection.Resource.GroupResource().String() + " " + e.object.String()
	differs := func(code report.Violation, format string, args ...any) error {
		return &difference{seen, code, fmt.Sprintf(format, args...)}
	}
	status, refused := errors.AsType[*wire.Status](err)
	switch {
	case refused && (status.TooLarge() || strings.Contains(status.Message, "future revision")):
		return differs(violation.RevisionWentBack, "the watch cache of %s is at %s, which the store has not reached", e.collection.Resource.GroupResource(), e.at)
	case err != nil || stored.object.RV == e.object.RV:
		return err
	case e.object.RV == 0:
		return differs(violation.CacheDiverged, "at %s the store has %s, and the watch cache does not", e.at, name)
	}
	holds := "does not have it"
	if stored.object.RV != 0 {
		holds = "has it at " + stored.object.RV.String()
	}
	// The cache may only have missed a later write, unless its own is newer than the revision, or unknown to the store.
	code := violation.CacheDiverged
	then, _, err := e.readStore(ctx, e.object.RV)
	undone := e.object.RV > e.at || stored.object.RV != 0 && stored.object.RV < e.object.RV
	if undone || err == nil && then.object.RV != e.object.RV {
		code = violation.RevisionWentBack
	}
	return differs(code, "at %s the watch cache has %s at %s, and the store %s", e.at, name, e.object.RV, holds)
}

// readStore relies on an exact LIST of one name going past the cache in every release. A GET would need another verb.
func (e entry) readStore(ctx context.Context, at history.RV) (entry, trial.Exchange, error) {
	stored, seen, err := e.read(ctx, wire.Query{RV: at.String(), Exact: true, Encoding: wire.MetadataList})
	if err == nil && stored.at != at {
		err = fmt.Errorf("a LIST at exactly %s was answered at %s", at, stored.at)
	}
	return stored, seen, err
}

func (e entry) read(ctx context.Context, q wire.Query) (entry, trial.Exchange, error) {
	collection := e.collection
	collection.Namespace, q.Fields = e.object.Namespace, fields.OneTermEqualSelector("metadata.name", e.object.Name).String()
	seen := trial.Exchange{Request: collection.Client.Describe(collection.Request(q)), Sent: time.Now()}
	page, err := collection.List(ctx, q)
	seen.Status = cmp.Or(wire.Code(err), http.StatusOK)
	read := entry{e.collection, history.Object{Key: e.object.Key}, page.RV}
	if i := slices.IndexFunc(page.Items, func(o history.Object) bool { return o.Key == e.object.Key }); i >= 0 {
		read.object = page.Items[i]
	}
	return read, seen, err
}
