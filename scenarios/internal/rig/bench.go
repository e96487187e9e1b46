// Package rig runs copies of a program under test. Each copy has a fault proxy and a namespace of its own, and a
// scenario takes it through its steps.
package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// starvedRounds is how often a wait is made while the machine is starved. The control clock shows how the
	// server fares, and a program of many threads may fare worse.
	starvedRounds = 3
	// startsPerCore bounds the copies that are starting, which is when a program keeps a core busy.
	startsPerCore = 2
	// longestStart is for how long one of them counts as starting.
	longestStart = 3 * time.Second
)

// Program runs until it ends, or its context does.
type Program = func(ctx context.Context, env []string, stdout, stderr io.Writer) error

// Type is a type that the server can list and watch.
type Type struct {
	Resource   schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// Called tells whether a name that a user gave is this type's.
	Called func(name string) bool
}

// Setup is the program, and the server that it is tested on.
type Setup struct {
	Run, Verify    Program
	Resource       string
	Samples, Apply []*unstructured.Unstructured
	Restart        bool
	// TempDir and LogDir may be empty.
	TempDir, LogDir string

	Server   *rest.Config
	Client   *wire.Client
	Clock    *control.Clock
	Discover func(context.Context) ([]Type, error)
}

// Bench is what the copies of one program share.
type Bench struct {
	Setup

	// introduction sets the fields up to the blank line.
	introduction sync.Once
	problem      error
	subject      *subject
	notes        []string

	types atomic.Pointer[[]Type]
	// told is set once any copy has printed events, and vacuous if Verify passes with no program.
	told, vacuous atomic.Bool
	// triedEarly is closed when the one run of Verify with no program, which tryingEarly claims, has given verifiedEarly.
	tryingEarly   atomic.Bool
	triedEarly    chan struct{}
	verifiedEarly error
	// alone is set once copies are known to get in each other's way.
	alone          atomic.Bool
	turn, starting *semaphore.Weighted
	slots          chan *slot
	output         *rate.Limiter
}

// NewBench starts nothing yet.
func NewBench(setup Setup) *Bench {
	return &Bench{
		Setup:      setup,
		triedEarly: make(chan struct{}),
		turn:       semaphore.NewWeighted(slotCount),
		starting:   semaphore.NewWeighted(int64(startsPerCore * runtime.GOMAXPROCS(0))),
		slots:      newSlots("watchmatrix-" + strings.ToLower(rand.Text()[:5])),
		output:     rate.NewLimiter(outputRate, outputRate/100),
	}
}

// takeTurn waits until a copy may run, and tells whether it runs alone.
func (b *Bench) takeTurn(ctx context.Context) (alone bool, leave func(), err error) {
	share := int64(1)
	if alone = b.alone.Load(); alone {
		share = slotCount
	}
	return alone, func() { b.turn.Release(share) }, b.turn.Acquire(ctx, share)
}

// patiently waits on the control clock, and does so again if the machine was starved meanwhile.
func (b *Bench) patiently(ctx context.Context, limit time.Duration, done func() bool) (ok bool, err error) {
	for range starvedRounds {
		began := time.Now()
		if ok, err = b.Clock.Wait(ctx, limit, done); ok || ctx.Err() != nil || !b.Clock.StarvedSince(began) && !control.Crowded() {
			break
		}
	}
	return ok, err
}

func (b *Bench) discover(ctx context.Context) error {
	types, err := b.Discover(ctx)
	if err == nil {
		b.types.Store(&types)
	}
	return err
}

func (b *Bench) findType(wanted func(Type) bool) (Type, bool) {
	types := *b.types.Load()
	if i := slices.IndexFunc(types, wanted); i >= 0 {
		return types[i], true
	}
	return Type{}, false
}

func (b *Bench) typeAt(resource schema.GroupVersionResource) (Type, bool) {
	return b.findType(func(t Type) bool { return t.Resource == resource })
}

func (b *Bench) typeOf(object *unstructured.Unstructured) (Type, error) {
	t, ok := b.findType(func(t Type) bool { return t.holds(object) })
	if !ok {
		return t, fmt.Errorf("the server has no %s in %s", object.GetKind(), object.GetAPIVersion())
	}
	return t, nil
}

func (t Type) holds(object *unstructured.Unstructured) bool {
	return t.Resource.GroupVersion().WithKind(t.Kind) == object.GroupVersionKind()
}

func (t Type) String() string { return t.Resource.GroupResource().String() }

// in is the type's objects in a namespace, or if it has none, all of them.
func (b *Bench) in(t Type, namespace string) wire.Collection {
	if !t.Namespaced {
		namespace = ""
	}
	return wire.Collection{Client: b.Client, Resource: t.Resource, Namespace: namespace}
}
