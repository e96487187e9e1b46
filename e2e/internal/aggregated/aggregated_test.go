//go:build slow

package aggregated_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/process"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// patience only ends a test that is failing anyway.
const patience = 2 * time.Minute

// What a watch that starts with one note delivers, up to a later write.
const (
	refused  = "422"
	unmarked = "ADDED MODIFIED"
	marked   = "ADDED initial-events-end MODIFIED"
)

func TestSlowEachModeOnAHostWithAndWithoutWatchList(t *testing.T) {
	type answers struct{ plain, stream string }
	for kubernetes, modes := range map[string]map[matrix.AggregatedMode]answers{
		"1.33": {
			matrix.AggregatedForward: {plain: refused, stream: refused},
			matrix.AggregatedStrip:   {plain: unmarked, stream: unmarked},
			matrix.AggregatedGateOff: {plain: unmarked, stream: refused},
		},
		"1.36": {
			matrix.AggregatedForward: {plain: unmarked, stream: marked},
			matrix.AggregatedStrip:   {plain: unmarked, stream: unmarked},
			matrix.AggregatedGateOff: {plain: unmarked, stream: refused},
		},
	} {
		t.Run(kubernetes, func(t *testing.T) {
			t.Parallel()
			config, aggregator := startHost(t, kubernetes)
			// One after another on the same host, so each also shows that the one before cleared up.
			for mode, want := range modes {
				t.Run(string(mode), func(t *testing.T) {
					g := gomega.NewWithT(t)
					aggregator.Mode = mode
					notes := serve(t, config, aggregator)

					g.Expect(watchOneWrite(t, notes, metav1.ListOptions{ResourceVersion: "0"})).To(gomega.Equal(want.plain))
					g.Expect(watchOneWrite(t, notes, metav1.ListOptions{
						SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, AllowWatchBookmarks: true,
					})).To(gomega.Equal(want.stream))
				})
			}
		})
	}
}

func startHost(t *testing.T, kubernetes string) (*rest.Config, process.Aggregator) {
	g := gomega.NewWithT(t)
	store, err := binaries.New(binaries.Options{})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	var cell matrix.Cell
	g.Expect(cell.Kubernetes.UnmarshalText([]byte(kubernetes))).To(gomega.Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte("3.5.21"))).To(gomega.Succeed())
	host, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process, Binaries: store})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	supervisor := &child.Supervisor{StateDir: t.TempDir(), LogDir: t.TempDir()}
	t.Cleanup(func() {
		supervisor.Kill()
		g.Expect(host.Stop(context.Background())).To(gomega.Succeed())
	})
	config := host.Target().Config
	config.QPS = -1
	return config, process.Aggregator{Kubeconfig: host.Kubeconfig(), Binaries: store, Supervisor: supervisor}
}

// serve starts the server and gives it one note. At the end it must have left the host's discovery whole.
func serve(t *testing.T, config *rest.Config, aggregator process.Aggregator) dynamic.ResourceInterface {
	g := gomega.NewWithT(t)
	subject, stop, err := aggregator.StartAggregated(t.Context())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() {
		g.Expect(stop(context.Background())).To(gomega.Succeed())
		groups, _, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerGroupsAndResources()
		g.Expect(groups, err).NotTo(gomega.ContainElement(gomega.HaveField("Name", subject.Resource.Group)))
	})

	notes := dynamic.NewForConfigOrDie(config).Resource(subject.Resource).Namespace(metav1.NamespaceDefault)
	note := &unstructured.Unstructured{}
	note.SetGroupVersionKind(subject.Resource.GroupVersion().WithKind(subject.Kind))
	note.SetName("a")
	g.Expect(notes.Create(t.Context(), note, metav1.CreateOptions{})).Error().NotTo(gomega.HaveOccurred())
	g.Eventually(func() (*unstructured.UnstructuredList, error) {
		return notes.List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	}, patience).Should(gomega.HaveField("Items", gomega.HaveLen(1)))
	return notes
}

// watchOneWrite writes once the first event is in. The initial-events-end bookmark comes before that write's event, or never.
func watchOneWrite(t *testing.T, notes dynamic.ResourceInterface, options metav1.ListOptions) string {
	g := gomega.NewWithT(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	watcher, err := notes.Watch(ctx, options)
	if apierrors.IsInvalid(err) {
		g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("sendInitialEvents is forbidden")))
		return refused
	}
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer watcher.Stop()

	var seen string
	for event := range watcher.ResultChan() {
		g.Expect(event.Type).NotTo(gomega.Equal(watch.Error), "%v", event.Object)
		note := event.Object.(*unstructured.Unstructured)
		g.Expect(note.GetKind()).To(gomega.Equal("Note"))
		switch {
		case event.Type == watch.Added:
			seen += "ADDED "
			patch := fmt.Appendf(nil, `{"data": {"after": %q}}`, note.GetResourceVersion())
			g.Expect(notes.Patch(ctx, "a", types.MergePatchType, patch, metav1.PatchOptions{})).Error().NotTo(gomega.HaveOccurred())
		case event.Type != watch.Bookmark:
			return seen + string(event.Type)
		case note.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true":
			seen += "initial-events-end "
		}
	}
	return seen + "closed"
}
