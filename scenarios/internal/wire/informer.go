package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Streaming says what becomes of an informer's requests for a streaming list.
type Streaming int

const (
	// AllowStreaming sends them to the server.
	AllowStreaming Streaming = iota
	// RefuseStreaming answers them with the 422 of a server whose WatchList gate is off.
	RefuseStreaming
)

// InformerLog is what an informer has asked of the server.
type InformerLog struct {
	Request  string
	Sent     time.Time
	Timeline []TimelineEntry
	// Streams and Lists count the attempts to get the whole state, by streaming list and by LIST.
	Streams, Lists int
	// TooLarge counts the answers that said "too large resource version".
	TooLarge int
	// Forbidden is the last 403 before any watch, which an informer hides behind endless retries.
	Forbidden error
	// StreamError is the last error that came before any LIST, unless that was a harmless refusal.
	StreamError error
	// Panic is a bug that ended one of its requests.
	Panic error
	// TransientErrors counts its requests that were throttled, refused by a gateway or cut off.
	TransientErrors int
}

// Informer is a real client-go informer whose requests are recorded.
type Informer struct {
	collection Collection
	resource   dynamic.ResourceInterface
	labels     string
	streaming  Streaming
	informer   cache.SharedIndexInformer
	trace      *Trace

	mu  sync.Mutex
	log InformerLog
	// hasWatched is set once the server has accepted a watch.
	hasWatched atomic.Bool
}

// Inform runs an informer on the objects that have the labels, until the context ends.
func (c Collection) Inform(ctx context.Context, labels string, streaming Streaming) (*Informer, error) {
	client, err := dynamic.NewForConfigAndClient(c.Client.config, c.Client.http)
	if err != nil {
		return nil, fmt.Errorf("making an informer's client: %w", err)
	}
	i := &Informer{collection: c, resource: client.Resource(c.Resource).Namespace(c.Namespace), labels: labels, streaming: streaming}
	i.log = InformerLog{Request: "informer on " + c.Client.Describe(c.Request(Query{Labels: labels})), Sent: time.Now()}
	ctx, i.trace = WithTrace(ctx)
	source := &cache.ListWatch{ListWithContextFunc: catchPanics(i, i.list), WatchFuncWithContext: catchPanics(i, i.watch)}
	i.informer = cache.NewSharedIndexInformer(source, &unstructured.Unstructured{}, 0, cache.Indexers{})
	go i.informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	return i, nil
}

// catchPanics keeps a panic from client-go's goroutines, where it would end the process.
func catchPanics[T any](i *Informer, request func(context.Context, metav1.ListOptions) (T, error)) func(context.Context, metav1.ListOptions) (T, error) {
	return func(ctx context.Context, options metav1.ListOptions) (answer T, err error) {
		err = i.catchPanic(func() (err error) {
			answer, err = request(ctx, options)
			return err
		})
		return answer, err
	}
}

func (i *Informer) catchPanic(run func() error) error {
	err := panics.Catch(run)
	if errors.Is(err, panics.ErrRecovered) {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.log.Panic = err
	}
	return err
}

// Synced tells whether the informer has had its first state.
func (i *Informer) Synced() bool { return i.informer.HasSynced() }

// Objects are the recorded objects in the informer's store.
func (i *Informer) Objects() []history.Object {
	var objects []history.Object
	for _, item := range i.informer.GetStore().List() {
		meta := metadataOf(item.(*unstructured.Unstructured))
		meta.Name, _, _ = strings.Cut(meta.Name, clusterSeparator)
		// A bad resourceVersion is for the raw watches to find; here the write ID tells the state.
		if o, _ := (object{Metadata: meta}).summary(i.collection.ByCluster); i.collection.records(o.Key) {
			objects = append(objects, o)
		}
	}
	return objects
}

// Log is what the informer has asked so far.
func (i *Informer) Log() InformerLog {
	i.mu.Lock()
	defer i.mu.Unlock()
	log := i.log
	log.Timeline, log.TransientErrors = slices.Clip(log.Timeline), i.trace.Stats().TransientErrors
	return log
}

func (i *Informer) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Continue == "" {
		i.addToTimeline(report.MomentRequest, fmt.Sprintf("LIST at resourceVersion %q", options.ResourceVersion), &i.log.Lists)
	}
	options.LabelSelector = i.labels
	list, err := i.resource.List(ctx, options)
	if err != nil {
		return nil, i.failed(err)
	}
	for n := range list.Items {
		i.reduce(&list.Items[n])
	}
	return list, nil
}

func (i *Informer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents == nil {
		i.addToTimeline(report.MomentRequest, "watch from "+options.ResourceVersion, nil)
	} else {
		i.addToTimeline(report.MomentRequest, "streaming list", &i.log.Streams)
		if i.streaming == RefuseStreaming {
			return nil, i.failed(apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "",
				field.ErrorList{field.Forbidden(field.NewPath("sendInitialEvents"), "refused by watchmatrix")}))
		}
	}
	options.LabelSelector = i.labels
	events, err := i.resource.Watch(ctx, options)
	if err != nil {
		return nil, i.failed(err)
	}
	i.hasWatched.Store(true)
	return relay(ctx, events, func(event watch.Event) {
		_ = i.catchPanic(func() error { i.observe(event); return nil }) // the log has it
	}), nil
}

// relay shows each event to observe on its way. Unlike watch.Filter, it ends when its reader stops.
func relay(ctx context.Context, source watch.Interface, observe func(watch.Event)) watch.Interface {
	out := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(out)
	go func() {
		defer close(out)
		defer source.Stop()
		for {
			select {
			case event, open := <-source.ResultChan():
				if !open {
					return
				}
				observe(event)
				select {
				case out <- event:
				case <-proxy.StopChan():
					return
				}
			case <-proxy.StopChan():
				return
			case <-ctx.Done():
				return
			}
		}
	}()
	return proxy
}

func (i *Informer) observe(event watch.Event) {
	o, isObject := event.Object.(*unstructured.Unstructured)
	switch {
	case event.Type == watch.Error:
		_ = i.failed(apierrors.FromObject(event.Object))
	case isObject && event.Type == watch.Bookmark:
		end := o.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
		rv, _ := ParseRV(o.GetResourceVersion())
		i.addToTimeline(report.MomentBookmark, history.Event{Type: history.Bookmark, Object: history.Object{RV: rv}, InitialEventsEnd: end}.String(), nil)
	case isObject:
		i.reduce(o)
	}
}

// clusterSeparator cannot occur in a name.
const clusterSeparator = "%"

// reduce drops an object's contents. It also puts the logical cluster into the name, as an informer would
// otherwise merge namesakes.
func (i *Informer) reduce(o *unstructured.Unstructured) {
	o.Object = map[string]any{"apiVersion": o.GetAPIVersion(), "kind": o.GetKind(), "metadata": o.Object["metadata"]}
	o.SetManagedFields(nil)
	if i.collection.ByCluster {
		o.SetName(o.GetName() + clusterSeparator + o.GetAnnotations()[clusterAnnotation])
	}
}

func (i *Informer) failed(err error) error {
	shown := i.collection.Client.transport.sanitizeError(err)
	i.mu.Lock()
	switch code := Code(shown); {
	// The permission was there, so this is a server that is starting.
	case code == http.StatusForbidden && i.hasWatched.Load():
		i.trace.countTransientError()
	case code == http.StatusForbidden:
		i.log.Forbidden = shown
	case i.log.Lists > 0:
	case code == http.StatusUnprocessableEntity || code == http.StatusBadRequest:
		i.log.StreamError = nil
	default:
		i.log.StreamError = shown
	}
	i.mu.Unlock()
	status := Status{Message: shown.Error()}
	if status.TooLarge() {
		i.addToTimeline(report.MomentError, status.Message, &i.log.TooLarge)
	} else {
		i.addToTimeline(report.MomentError, status.Message, nil)
	}
	return err
}

func (i *Informer) addToTimeline(kind report.MomentKind, text string, counter *int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.log.Timeline = append(i.log.Timeline, TimelineEntry{time.Now(), kind, text})
	if counter != nil {
		*counter++
	}
}
