package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Type is a kind of object to write.
type Type struct {
	Resource schema.GroupVersionResource
	Kind     string
	// Sample is copied for each object. Without one, objects hold only a "data" entry.
	Sample *unstructured.Unstructured
	// Shared is set if others may write objects of the type, ours included.
	Shared bool
	// AmongOthers is set if the locations hold others' objects too.
	AmongOthers bool
	// EndlessStreams is set once its streaming lists are known not to end, which is then not waited for as long.
	EndlessStreams bool
}

// Location is where objects are written. A cluster-scoped type has no namespace.
type Location struct {
	Client *wire.Client
	// Cluster is set only where a server holds many logical clusters.
	Cluster, Namespace string
}

// Objects writes objects and keeps their write log. A prefix of their names sets them apart from all others.
type Objects struct {
	Type
	Locations []Location

	t       *T
	reader  wire.Collection
	run     string
	log     history.WriteLog
	names   atomic.Int64
	rewinds int
}

// NewObjects begins a set of objects that are read through the client and labelled with the run.
func (t *T) NewObjects(of Type, client *wire.Client, locations []Location, run string) *Objects {
	prefix := "wm" + strings.ToLower(rand.Text()[:5]) + "-"
	reader := wire.Collection{Client: client, Resource: of.Resource, Kind: of.Kind, Prefix: prefix, ByCluster: locations[0].Cluster != ""}
	return &Objects{Type: of, Locations: locations, t: t, reader: reader, run: run}
}

// Object is one written object. One goroutine at a time may write it.
type Object struct {
	history.Object
	set      *Objects
	location Location
	// padding is the size of an annotation that only makes the object large.
	padding int
}

// syncLimit is the usual one for a first state, unless that is known not to come.
func (o *Objects) syncLimit(usual time.Duration) time.Duration {
	if o.EndlessStreams {
		return PromptTimeout
	}
	return usual
}

// Writes is a copy of the write log.
func (o *Objects) Writes() []history.Write { return o.log.Writes() }

// Rewind forgets all but the first writes, which a restore has left. No write may be under way.
// The watches that are open can no longer be judged by the write log.
func (o *Objects) Rewind(kept int) {
	o.log.Rewind(kept)
	o.rewinds++
}

// Create makes a selected object with a new name in the first location.
func (o *Objects) Create() *Object { return o.CreateIn(o.Locations[0], o.newName()) }

// CreateIn makes a selected object. The name must be new in that location.
func (o *Objects) CreateIn(location Location, name string) *Object {
	return o.object(location, name).must(history.Added, true)
}

// CreateLarge is Create for an object that is that many bytes larger.
func (o *Objects) CreateLarge(bytes int) *Object {
	object := o.object(o.Locations[0], o.newName())
	object.padding = bytes
	return object.must(history.Added, true)
}

// Seed leaves a few objects in the first location, with a history that their state must not show.
func (o *Objects) Seed() {
	updated, deleted := o.Create(), o.Create()
	o.Create()
	deleted.Delete()
	updated.Update()
}

func (o *Objects) newName() string { return fmt.Sprintf("%03d", o.names.Add(1)) }

func (o *Objects) object(location Location, name string) *Object {
	key := history.Key{Cluster: location.Cluster, Namespace: location.Namespace, Name: o.reader.Prefix + name}
	return &Object{Object: history.Object{Key: key}, set: o, location: location}
}

// Update changes the object.
func (o *Object) Update() *Object { return o.must(history.Modified, o.Selected) }

// Pad updates the object to be that many bytes larger.
func (o *Object) Pad(bytes int) *Object {
	o.padding = bytes
	return o.Update()
}

// Select moves the object into or out of the label selector.
func (o *Object) Select(selected bool) *Object { return o.must(history.Modified, selected) }

// Delete deletes the object.
func (o *Object) Delete() { o.must(history.Deleted, false) }

func (o *Object) must(change history.EventType, selected bool) *Object {
	o.set.mustWrite(o.write(o.set.t.ctx, change, selected))
	return o
}

func (o *Objects) mustWrite(err error) {
	if code := wire.Code(err); o.Sample == nil && (code == http.StatusUnprocessableEntity || code == http.StatusBadRequest) {
		err = fmt.Errorf("%w (the type may need a sample object)", err)
	}
	o.t.Must(err, "writing "+o.Resource.GroupResource().String())
}

var errResponseLost = errors.New("the response to a write was lost, and a controller may have changed the object since")

// write must not be called again after an error, as the write may have been applied.
func (o *Object) write(ctx context.Context, change history.EventType, selected bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := wire.WithGracePeriod(ctx)
	defer cancel()
	collection := o.set.reader
	collection.Client, collection.Namespace = o.location.Client, o.location.Namespace
	id := o.set.log.Begin(change, o.Key, selected)
	write := wire.Write{Type: change, Name: o.Name, ID: id, Body: o.body(change, id, selected)}
	stored, err := collection.Write(ctx, write)
	switch {
	case err != nil:
	case change == history.Deleted:
		err = o.awaitGone(ctx, collection)
	case stored.WriteID != id:
		err = fmt.Errorf("the server did not keep the annotation %s, by which writes are told apart", wire.WriteIDAnnotation)
	case stored.ResponseLost && o.set.Shared:
		err = errResponseLost
	}
	if err != nil {
		return err
	}
	o.set.log.Ack(id, stored.Object)
	o.RV, o.WriteID, o.Selected = stored.RV, id, selected
	return nil
}

// awaitGone waits out the finalizers that a controller may have added.
func (o *Object) awaitGone(ctx context.Context, collection wire.Collection) error {
	if !o.set.Shared {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, PromptTimeout/20, 6*WaitTimeout, true, func(ctx context.Context) (bool, error) {
		return collection.Absent(ctx, o.Name)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to go, which a finalizer may keep: %w", o.Key, err)
	}
	return nil
}

func (o *Object) body(change history.EventType, id history.WriteID, selected bool) *unstructured.Unstructured {
	body := &unstructured.Unstructured{Object: map[string]any{}}
	if o.set.Sample != nil && change == history.Added {
		body = o.set.Sample.DeepCopy()
		delete(body.Object, "metadata")
	} else if o.set.Sample == nil {
		// Eight digits are valid base64, as a Secret demands.
		body.Object["data"] = map[string]any{wire.PayloadKey: fmt.Sprintf("%08d", id)}
	}
	body.SetGroupVersionKind(o.set.Resource.GroupVersion().WithKind(o.set.Kind))
	body.SetName(o.Name)
	if change == history.Modified && !o.set.Shared {
		// A duplicate that a gateway delivers late must not undo a later write.
		body.SetResourceVersion(o.RV.String())
		// One empty entry turns off the tracking of who set which field, which is much of what an update costs the server.
		body.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
	annotations := map[string]string{wire.WriteIDAnnotation: fmt.Sprint(id)}
	if o.padding > 0 {
		annotations["watchmatrix.io/padding"] = strings.Repeat("x", o.padding)
	}
	body.SetAnnotations(annotations)
	body.SetLabels(map[string]string{
		wire.RunLabel: o.set.run, wire.SetLabel: o.set.setName(), wire.SelectedLabel: fmt.Sprint(selected),
	})
	return body
}

func (o *Objects) setName() string { return strings.TrimSuffix(o.reader.Prefix, "-") }
