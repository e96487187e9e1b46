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

// ListLimit is for a LIST whose speed is not under test.
const ListLimit = 35 * time.Second

// View is a way to read a set of objects.
type View struct {
	objects    *Objects
	collection wire.Collection
	filter     history.Filter
	ours       bool
}

// Here reads the namespace of the first place.
func (o *Objects) Here() View { return o.In(o.Places[0].Namespace) }

// Everywhere reads all namespaces, and all logical clusters if the set's client does.
func (o *Objects) Everywhere() View { return o.In("") }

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

// Answer is what a LIST gave: a page or an error.
type Answer struct {
	wire.Page
	Err  error
	Seen Exchange
}

// Ask sends a LIST and fails only if no answer comes within the limit.
func (v View) Ask(q wire.Query, limit time.Duration) Answer {
	q = v.narrow(q)
	answer := v.objects.t.Ask(v.collection, q, limit, v.collection.List)
	answer.Seen.Writes = v.objects.Writes()
	return answer
}

// Ask sends a LIST through list, and fails only if no answer comes within the limit.
func (t *T) Ask(c wire.Collection, q wire.Query, limit time.Duration, list func(context.Context, wire.Query) (wire.Page, error)) Answer {
	answer := Answer{Seen: Exchange{Request: c.Client.Describe(c.Request(q)), Sent: time.Now()}}
	if !t.Within(limit, func(ctx context.Context) { answer.Page, answer.Err = list(ctx, q) }) {
		t.Failf(answer.Seen, violation.SlowList, "no answer in %s, while other requests were answered", limit)
	}
	note := wire.Note{At: answer.Answered, Kind: report.MomentError, Text: fmt.Sprint(answer.Err)}
	if answer.Seen.Status = wire.Code(answer.Err); answer.Err == nil {
		answer.Seen.Status = http.StatusOK
		note.Kind, note.Text = report.MomentRequest, fmt.Sprintf("200 OK: %d objects at %s", len(answer.Items), answer.RV)
	}
	answer.Seen.Notes = []wire.Note{note}
	return answer
}

// List sends a LIST and judges it.
func (v View) List(q wire.Query) history.Snapshot {
	return v.ExpectListed(q, v.Ask(q, ListLimit))
}

// ExpectListed demands that the answer is the state at its resource version, and as new as the query asked.
func (v View) ExpectListed(q wire.Query, answer Answer) history.Snapshot {
	t, seen := v.objects.t, answer.Seen
	t.Answered(seen, answer.Err, answer.Answered)
	t.Check(seen, asNewAsAsked(q, seen.Writes, answer.Snapshot))
	t.Check(seen, history.Listed(seen.Writes, v.filter, answer.Snapshot))
	t.Check(seen, history.Intact(seen.Writes, answer.Snapshot, v.objects.Shared))
	return answer.Snapshot
}

// ExpectPart judges the first pages of a LIST whose later ones did not come.
func (v View) ExpectPart(q wire.Query, answer Answer) {
	t, seen := v.objects.t, answer.Seen
	t.Check(seen, asNewAsAsked(q, seen.Writes, answer.Snapshot))
	for _, item := range answer.Items {
		part := answer.Snapshot
		part.Items = slices.DeleteFunc(slices.Clone(answer.Items), func(o history.Object) bool { return o.Name != item.Name })
		t.Check(seen, history.Listed(seen.Writes, v.Named(item.Name).filter, part))
	}
	t.Check(seen, history.Intact(seen.Writes, answer.Snapshot, v.objects.Shared))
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
