package sweep

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// shortWatch is how long a watch with nothing due is observed.
	shortWatch = time.Second
	// These select no object.
	absentLabel, absentName = "watchmatrix.io/absent", "watchmatrix-absent"
)

type probe struct {
	*trial.T
	collection wire.Collection
	listed     history.RV
	// object is the one that is watched. Its RV is zero if the collection is empty.
	object history.Object
	// brief is a timeout that a healthy watch does not need in full.
	brief time.Duration
	// omitsRVs is set once the server is known to leave resourceVersions out.
	omitsRVs bool
}

// probeCollection makes at most five requests of a healthy resource. Each watch is narrowed to one object, which a
// server finds by its key, so the cost is the same however many objects there are. It turns to the namespace, if there is one, when
// listing in all is forbidden.
func probeCollection(t *trial.T, collection wire.Collection, namespace string) {
	p := &probe{T: t, collection: collection}
	p.pickObject(namespace)

	fromList := p.watch(wire.Query{RV: p.listed.String(), Bookmarks: true, Timeout: shortWatch})
	t.Finally(func() { p.expectNoReplay(fromList) })

	plain := p.open(wire.Query{RV: wire.AnyRV}, p.objectArrival)
	stream := p.open(wire.Query{Stream: true}, arrivalOf(endsInitialEvents))
	plain.Await(trial.PromptTimeout, func(r wire.Recording) bool { return r.Status == http.StatusOK })
	if r := plain.Recording(); r.Status == http.StatusBadRequest && r.Err != nil && strings.Contains(r.Err.Error(), "field") {
		p.skipAfterStream(fmt.Sprint("it cannot be narrowed to one object: ", r.Err))
	}
	// With no object, the LIST could not show it.
	if p.object.RV == 0 && !apiserver.IsBuiltIn(p.collection.Resource.Group) {
		fromList.Await(2*shortWatch, func(wire.Recording) bool { return false })
		p.skipIfRVMissing(errors.Join(fromList.Recording().Err, plain.Recording().Err))
	}
	t.Finally(plain.ExpectNoError)
	t.Finally(fromList.ExpectNoError)
	p.expectStream(stream.RawWatch)
	p.expectInTime(plain)
	p.expectPlainWatch(plain.RawWatch)
	p.expectExpiry(fromList)
	p.expectInTime(stream, plain)
	fromList.ExpectTimeout(shortWatch, trial.WaitTimeout)
	for _, watch := range []*trial.RawWatch{stream.RawWatch, plain.RawWatch, fromList} {
		p.expectNoStreamError(watch)
	}
}

func (p *probe) pickObject(namespace string) {
	answer := p.first()
	if wire.Code(answer.Err) == http.StatusForbidden && namespace != "" {
		p.collection.Namespace = namespace
		answer = p.first()
		p.Notef("tried in the namespace %s only", namespace)
	}
	if wire.Code(answer.Err) == http.StatusServiceUnavailable {
		p.Must(answer.Err, "the API is unavailable")
	}
	if wire.Code(answer.Err) == http.StatusNotFound && p.wasRemoved() {
		p.Inapplicablef("it is no longer served")
	}
	p.skipIfRVMissing(answer.Err)
	p.ExpectSuccess(answer.Seen, answer.Err, answer.Answered)
	p.listed, p.object.Name = answer.RV, absentName
	if p.brief = shortWatch; !answer.Delayed {
		p.brief += min(2*answer.Answered.Sub(answer.Sent), 2*shortWatch).Truncate(time.Second)
	}
	// The server reads from the store once it has given up on a cache. One that is only late has caught up by now.
	if !answer.Delayed && answer.Answered.Sub(answer.Sent) >= trial.CacheWait {
		query := wire.Query{RV: p.listed.String(), NotOlderThan: true, Limit: 1, Encoding: wire.MetadataList}
		again := p.TryList(p.collection, query, trial.ListTimeout, p.collection.First)
		p.ExpectSuccess(again.Seen, again.Err, again.Answered)
	}
	if p.collection.ByCluster {
		// kcp looks a name up as one key, which under a wildcard it never finds.
		p.Notef("no object can be singled out across logical clusters, so an empty selection was watched")
	} else if len(answer.Items) > 0 {
		p.object = answer.Items[0]
		p.collection.Namespace = p.object.Namespace
	}
}

// skipIfRVMissing is for aggregated APIs that keep no store: OpenShift gives a LIST of projects no resourceVersion,
// and Antrea gives its items none. On a built-in type, only a proxy can have lost one.
func (p *probe) skipIfRVMissing(err error) {
	if errors.Is(err, wire.ErrMissingRV) && !apiserver.IsBuiltIn(p.collection.Resource.Group) {
		p.omitsRVs = true
		p.skipAfterStream("its server leaves resourceVersions out, so there is nothing to hold its watches to")
	}
}

// skipAfterStream tries the one thing that an informer needs even of a type that cannot be probed.
func (p *probe) skipAfterStream(reason string) {
	query := wire.Query{Stream: true, Labels: absentLabel, Encoding: wire.Metadata, Timeout: wire.WatchLifetime}
	stream := p.RawWatch(p.collection, query, wire.UntilClosed)
	stream.Await(trial.WaitTimeout, func(r wire.Recording) bool { return slices.ContainsFunc(r.Events, endsInitialEvents) })
	if stream.Recording().Err == nil || stream.Refused() {
		stream.ExpectInitialEventsEnd()
	}
	p.Skipf("%s", reason)
}

func endsInitialEvents(e history.Event) bool { return e.InitialEventsEnd }

// wasRemoved tells whether the type has left discovery, as when its CRD is deleted during the sweep.
func (p *probe) wasRemoved() bool {
	var served metav1.APIResourceList
	everywhere := wire.Collection{Resource: p.collection.Resource}
	err := p.collection.Client.Do(p.Context(), wire.Request{Path: path.Dir(everywhere.Path())}, &served)
	return wire.Code(err) == http.StatusNotFound || err == nil &&
		!slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == everywhere.Resource.Resource })
}

func (p *probe) first() trial.ListResult {
	return p.TryList(p.collection, wire.Query{Limit: 1, Encoding: wire.MetadataList}, trial.ListTimeout, p.collection.First)
}

func (p *probe) watch(q wire.Query) *trial.RawWatch {
	q.Fields, q.Encoding = fields.OneTermEqualSelector("metadata.name", p.object.Name).String(), wire.Metadata
	watch := p.RawWatch(p.collection, q, wire.UntilClosed)
	p.Finally(func() { p.expectValidEvents(watch) })
	return watch
}

func (p *probe) isObject(e history.Event) bool { return e.Key == p.object.Key }

// lacksObject fails a watch that did not deliver the object, unless that may have been deleted meanwhile.
func (p *probe) lacksObject(watch *trial.RawWatch, code report.Violation, how string) {
	now := p.first()
	switch {
	case now.Err != nil || len(now.Items) == 0 || now.Items[0].Key != p.object.Key:
		p.Retryf("%s may have been deleted while it was watched", p.object.Key)
	case now.Items[0].RV != p.object.RV:
		p.FailIfRepeatedf(watch.Seen(), code, "%s %s, which exists", how, p.object.Key)
	}
	p.Failf(watch.Seen(), code, "%s %s, which exists", how, p.object.Key)
}

func (p *probe) expectStream(stream *trial.RawWatch) {
	if !stream.ExpectInitialEventsEnd() {
		return
	}
	r := stream.Recording()
	state, _, _ := history.InitialState(r.Events, r.Sent)
	if state.RV < p.object.RV {
		p.Failf(stream.Seen(), violation.WrongInitialState, "the initial-events-end bookmark is at %s, before the write of %s at %s", state.RV, p.object.Key, p.object.RV)
	}
	if p.object.RV != 0 && !slices.ContainsFunc(state.Items, func(o history.Object) bool { return o.Key == p.object.Key }) {
		p.lacksObject(stream, violation.WrongInitialState, "the initial-events-end bookmark came without")
	}
}

func (p *probe) expectPlainWatch(plain *trial.RawWatch) {
	plain.ExpectHeaders()
	if p.object.RV == 0 || plain.Await(trial.WaitTimeout, func(r wire.Recording) bool { return slices.ContainsFunc(r.Events, p.isObject) }) {
		return
	}
	plain.ExpectNoError()
	p.lacksObject(plain, violation.Stalled, fmt.Sprintf("in %s, the watch did not deliver", trial.WaitTimeout))
}

// expectExpiry watches from before the object's last write, so that something is owed.
func (p *probe) expectExpiry(fromList *trial.RawWatch) {
	if p.object.RV <= 1 {
		return
	}
	old := p.open(wire.Query{RV: "1"}, arrivalOf(func(history.Event) bool { return true }))
	defer old.Stop()
	if !old.Await(trial.WaitTimeout, func(r wire.Recording) bool { return len(r.Events) > 0 }) && !old.Expired() {
		p.expectInTime(old)
		if old.ClosedEmpty() {
			// A server that closes every watch has another fault.
			fromList.ExpectTimeout(shortWatch, trial.WaitTimeout)
			old.SuspectSilentExpiry()
		}
		old.ExpectNoError()
		p.Failf(old.Seen(), violation.SilentExpiry, "in %s, neither the missed events nor a 410 came", trial.WaitTimeout)
	}
	p.expectInTime(old)
}

func (p *probe) expectNoReplay(fromList *trial.RawWatch) {
	seen := fromList.Seen()
	p.Check(seen, history.Resumable(history.Record{Start: &history.Snapshot{RV: p.listed}, Events: seen.Events}))
}

func (p *probe) expectNoStreamError(watch *trial.RawWatch) {
	if r := watch.Recording(); r.Status == http.StatusOK && !errors.Is(r.Err, wire.ErrClosed) && !p.omitsRVs {
		watch.ExpectNoError()
	}
}

// expectValidEvents judges all that has come by the end of the probe.
func (p *probe) expectValidEvents(watch *trial.RawWatch) {
	seen := watch.Seen()
	// With no write log, an event's resourceVersion stands in for its write ID.
	record := history.Record{Filter: history.Filter{Namespace: p.collection.Namespace, Name: p.object.Name}, Events: slices.Clone(seen.Events)}
	for i, e := range record.Events {
		record.Events[i].WriteID = history.WriteID(e.RV)
	}
	for _, check := range []func(history.Record) *history.Finding{history.Filtered, history.Unique, history.BookmarksBehind} {
		p.Check(seen, check(record))
	}
	p.expectNoStreamError(watch)
}
