package apiserver

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// NoObject is a field selector that matches nothing.
const NoObject = "metadata.name=watchmatrix-absent"

// Namespaces is the one collection in which every cluster has a known object, "default".
func Namespaces(client *wire.Client) wire.Collection {
	return wire.Collection{Client: client, Resource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
}

// PriorityClasses is a built-in type of which every cluster has two objects.
func PriorityClasses() target.Subject {
	resource := schema.GroupVersionResource{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"}
	return target.Subject{Resource: resource, Kind: "PriorityClass", ClusterScoped: true}
}

// WatchCacheOff tells whether the server runs with no watch cache at all. A cache ignores the limit of a LIST at
// resourceVersion 0. Unlike LacksWatchCache, it takes no time.
func WatchCacheOff(ctx context.Context, client *wire.Client) bool {
	classes := wire.Collection{Client: client, Resource: PriorityClasses().Resource}
	page, err := classes.First(ctx, wire.Query{RV: wire.AnyRV, Encoding: wire.MetadataList})
	return err == nil && page.Continue != ""
}

// HasSecondStore looks at the types that are commonly split off. In one store, a LIST's resourceVersion lies between those around it.
func HasSecondStore(ctx context.Context, client *wire.Client) bool {
	revision := func(name string) history.RV {
		collection := wire.Collection{Client: client, Resource: schema.ParseGroupResource(name).WithVersion("v1"), Namespace: "default"}
		page, _ := collection.First(ctx, wire.Query{Encoding: wire.MetadataList})
		return page.RV
	}
	return slices.ContainsFunc([]string{"events", "leases.coordination.k8s.io", "pods"}, func(name string) bool {
		before, own, after := revision("limitranges"), revision(name), revision("limitranges")
		return min(before, own, after) > 0 && (own < before || own > after)
	})
}

// LacksWatchCache asks for a resourceVersion far in the future. A cache waits for it, where the store refuses at once.
func LacksWatchCache(ctx context.Context, collection wire.Collection) bool {
	page, err := collection.First(ctx, wire.Query{RV: history.RV(math.MaxInt64).String(), NotOlderThan: true, Fields: NoObject})
	status, refused := errors.AsType[*wire.Status](err)
	return refused && status.TooLarge() && page.Answered.Sub(page.Sent) < trial.CacheWait
}

// StreamError is the error, if any, with which a streaming list of a built-in type starts.
func StreamError(ctx context.Context, client *wire.Client) error {
	ctx, cancel := context.WithTimeout(ctx, trial.WaitTimeout)
	defer cancel()
	watch := Namespaces(client).Watch(ctx, wire.Query{Stream: true, Fields: "metadata.name=default", Encoding: wire.Metadata}, wire.UntilClosed)
	for clock.Sleep(ctx, 5*time.Millisecond) == nil {
		if r := watch.Recording(); r.Err != nil || len(r.Events) > 0 {
			return r.Err
		}
	}
	return nil
}
