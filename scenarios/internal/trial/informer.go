package trial

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// InformerTimeout covers a stream that fails after the server's 3 s, and client-go's first two pauses.
const InformerTimeout = 8 * time.Second

// Informer is a real informer that is judged against the write log.
type Informer struct {
	*wire.Informer
	view View
}

// Inform starts an informer on the view's namespace, and checks that it syncs.
func (v View) Inform(streaming wire.Streaming) *Informer {
	t := v.objects.t
	informer, err := v.collection.Inform(t.ctx, v.narrow(wire.Query{}).Labels, streaming)
	t.Must(err, "starting an informer")
	i := &Informer{informer, v}
	limit := InformerTimeout
	if streaming == wire.AllowStreaming {
		limit = v.objects.syncLimit(limit)
	}
	if !i.await(limit, i.Synced) {
		log := i.Log()
		i.failf(violation.InformerHang, "the informer has not synced after %s, with %d streaming lists and %d LISTs",
			limit, log.Streams, log.Lists)
	}
	return i
}

// await ends the scenario with a skip if the informer lacks a permission.
func (i *Informer) await(limit time.Duration, done func() bool) bool {
	t := i.view.objects.t
	return t.Wait(limit, func() bool {
		log := i.Log()
		t.Must(cmp.Or(log.Panic, log.Forbidden), "running an informer")
		return done()
	})
}

// failf allows for transient errors, after which an informer rightly pauses.
func (i *Informer) failf(code report.Violation, format string, args ...any) {
	t := i.view.objects.t
	if i.Log().TransientErrors > 0 {
		t.failAs(transient, i.Seen(), code, fmt.Sprintf(format, args...), nil)
	}
	t.Failf(i.Seen(), code, format, args...)
}

// Seen is the informer's requests so far, as evidence.
func (i *Informer) Seen() Exchange {
	log := i.Log()
	return Exchange{Request: log.Request, Sent: log.Sent, Timeline: log.Timeline, Writes: i.view.objects.Writes()}
}

// Path is how the informer got its first state.
func (i *Informer) Path() report.WatchList {
	if i.Log().Lists == 0 {
		return report.Streamed
	}
	return report.FellBack
}

// IsCurrent tells whether the informer holds what the writes left.
func (i *Informer) IsCurrent() bool {
	return history.Current(i.view.objects.Writes(), i.view.filter, i.Objects()) == nil
}

// ExpectCurrent checks that the informer comes to hold what the writes left. No write may be under way.
func (i *Informer) ExpectCurrent(limit time.Duration) {
	writes := i.view.objects.Writes()
	var finding *history.Finding
	current := func() bool {
		finding = history.Current(writes, i.view.filter, i.Objects())
		return finding == nil
	}
	// An informer that has the last write has had all that it will get.
	hasLast := func(o history.Object) bool {
		return int(o.WriteID) == len(writes) && o.Key == writes[len(writes)-1].Key
	}
	if i.await(limit, func() bool { return current() || slices.ContainsFunc(i.Objects(), hasLast) }) {
		limit = gapGrace
		i.await(limit, current)
	}
	if finding != nil {
		i.failf(finding.Violation, "%s after the last write, the informer is stale: %s", limit, finding.Message)
	}
}

// Relists counts the times that the informer asked for the whole state again. A stream with its fallback is one.
func (i *Informer) Relists() int {
	log := i.Log()
	return max(log.Streams, log.Lists) - 1
}

// ExpectFewRelists checks that the informer did not keep asking for the whole state.
func (i *Informer) ExpectFewRelists(most int) {
	t, relists := i.view.objects.t, i.Relists()
	message := fmt.Sprintf("the informer asked for the whole state %d more times, where %d would do", relists, most)
	switch excused := i.Log().TransientErrors; {
	case relists > most+excused:
		t.Failf(i.Seen(), violation.RelistStorm, "%s", message)
	case relists > most:
		t.retryTransientf("%s; but %d of its requests met transient errors", message, excused)
	}
}
