package trial

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// ListTimeout is for a LIST whose speed is not under test.
const ListTimeout = 35 * time.Second

// View reads a set of objects, or a part of it.
type View struct {
	objects    *Objects
	collection wire.Collection
	filter     history.Filter
	ours       bool
}

// Namespaced reads the namespace of the first location.
func (o *Objects) Namespaced() View { return o.In(o.Locations[0].Namespace) }

// AllNamespaces reads all namespaces, and all logical clusters if the set's client does.
func (o *Objects) AllNamespaces() View { return o.In("") }

// In reads one namespace.
func (o *Objects) In(namespace string) View {
	v := View{objects: o, collection: o.reader, filter: history.Filter{Namespace: namespace}}
	v.collection.Namespace = namespace
	// A live cluster may hold more of the user's type than is safe to read at once.
	v.ours = (namespace == "" || o.AmongOthers) && o.Shared && !o.reader.ByCluster
	return v
}

// Selected narrows the view by a label selector.
func (v View) Selected() View {
	v.filter.SelectedOnly = true
	return v
}

// Ours has the server leave out the objects of other sets.
func (v View) Ours() View {
	v.ours = true
	return v
}

// WithOthers has the server send all objects. Those of other sets are only counted.
func (v View) WithOthers() View {
	v.ours = false
	return v
}

// Named narrows the view by a field selector.
func (v View) Named(name string) View {
	v.filter.Name = name
	return v
}

// Via reads from another server.
func (v View) Via(client *wire.Client) View {
	v.collection.Client = client
	return v
}

func (v View) narrow(q wire.Query) wire.Query {
	var labels []string
	if v.ours {
		labels = append(labels, wire.SetLabel+"="+v.objects.setName())
	}
	if v.filter.SelectedOnly {
		labels = append(labels, wire.SelectedLabel+"=true")
	}
	q.Labels = strings.Join(labels, ",")
	if v.filter.Name != "" {
		q.Fields = "metadata.name=" + v.filter.Name
	}
	return q
}

// ListResult is what a LIST gave: a page or an error.
type ListResult struct {
	wire.Page
	Err  error
	Seen Exchange
}

// TryList sends a LIST and fails only if no answer comes within the limit.
func (v View) TryList(q wire.Query, limit time.Duration) ListResult {
	q = v.narrow(q)
	result := v.objects.t.TryList(v.collection, q, limit, v.collection.List)
	result.Seen.Writes = v.objects.Writes()
	return result
}

// TryList sends a LIST through list, and fails only if no answer comes within the limit.
func (t *T) TryList(c wire.Collection, q wire.Query, limit time.Duration, list func(context.Context, wire.Query) (wire.Page, error)) ListResult {
	result := ListResult{Seen: Exchange{Request: c.Client.Describe(c.Request(q)), Sent: time.Now()}}
	if !t.Within(limit, func(ctx context.Context) { result.Page, result.Err = list(ctx, q) }) {
		t.Failf(result.Seen, violation.SlowList, "no answer in %s, while other requests were answered", limit)
	}
	entry := wire.TimelineEntry{At: result.Answered, Kind: report.MomentError, Text: fmt.Sprint(result.Err)}
	if result.Seen.Status = wire.Code(result.Err); result.Err == nil {
		result.Seen.Status = http.StatusOK
		entry.Kind, entry.Text = report.MomentRequest, fmt.Sprintf("200 OK: %d objects at %s", len(result.Items), result.RV)
	}
	result.Seen.Timeline = []wire.TimelineEntry{entry}
	return result
}

// List sends a LIST and judges it.
func (v View) List(q wire.Query) history.Snapshot {
	return v.ExpectListed(q, v.TryList(q, ListTimeout))
}

// ExpectListed checks that the result is the state at its resourceVersion, and as new as the query asked.
func (v View) ExpectListed(q wire.Query, result ListResult) history.Snapshot {
	t, seen := v.objects.t, result.Seen
	t.ExpectSuccess(seen, result.Err, result.Answered)
	t.Check(seen, asNewAsAsked(q, seen.Writes, result.Snapshot))
	t.Check(seen, history.Listed(seen.Writes, v.filter, result.Snapshot))
	t.Check(seen, history.Intact(seen.Writes, result.Snapshot, v.objects.Shared))
	return result.Snapshot
}

// ExpectPartialList judges the first pages of a LIST whose later ones did not come.
func (v View) ExpectPartialList(q wire.Query, result ListResult) {
	t, seen := v.objects.t, result.Seen
	t.Check(seen, asNewAsAsked(q, seen.Writes, result.Snapshot))
	for _, item := range result.Items {
		part := result.Snapshot
		part.Items = slices.DeleteFunc(slices.Clone(result.Items), func(o history.Object) bool { return o.Name != item.Name })
		t.Check(seen, history.Listed(seen.Writes, v.Named(item.Name).filter, part))
	}
	t.Check(seen, history.Intact(seen.Writes, result.Snapshot, v.objects.Shared))
}

func asNewAsAsked(q wire.Query, writes []history.Write, state history.Snapshot) *history.Finding {
	if q.RV == "" {
		return history.Fresh(writes, state)
	}
	if wanted, err := wire.ParseRV(q.RV); err == nil && state.RV < wanted {
		return &history.Finding{Violation: violation.StaleList, Message: fmt.Sprintf("the state is at %s, which is older than was asked for", state.RV)}
	}
	return nil
}
