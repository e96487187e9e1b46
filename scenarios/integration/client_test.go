package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/transport"

	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// flawsCaught says which scenarios each flaw must fail, and how.
func flawsCaught() map[flaw]caught {
	return map[flaw]caught{
		quitsAtTheEnd:      {"client/close": v.ClientExited},
		quitsAtTheStart:    {"client/bad-start": v.ClientExited},
		quitsWhenRefused:   {"client/long-outage": v.ClientExited},
		quitsWhenForbidden: {"client/restart": v.ClientExited},
		loopsWhenCutOff:    {"client/unavailable": v.HotLoop},
		needsAnErrorEvent:  {"client/expired-status": v.StaleResume},
		neverAdvances:      {"client/close": v.StaleResume, "client/reset": v.StaleResume},
		keepsItsVersion:    {"client/expired": v.StaleResume},
		ignoresErrorEvents: {"client/expired": v.HotLoop, "client/server-error": v.HotLoop},
		neverPauses:        {"client/empty-watches": v.HotLoop, "client/throttled": v.HotLoop},
		keepsDeleted:       {"client/missed-delete": v.WrongBelief},
		skipsAhead:         {"client/close": v.WrongBelief},
		startsAfresh:       {"client/close": v.WrongBelief, "client/throttled": v.WrongBelief, "client/missed-delete": v.WrongBelief},
		hasShortLines:      {"client/split-event": v.ClientExited},
		decodesEachChunk:   {"client/split-event": v.WrongBelief},
		onlyStreams:        {"client/no-streaming": v.ClientExited},
		takesFirstPages:    {"client/expired-page": v.WrongBelief},
		ignoresPages:       {"client/expired-page": v.WrongBelief},
		chokesAndLists:     {"client/split-event": v.CutsWatch},
		loopsOnDiscovery:   {"client/bad-start": v.HotLoop},
		hasADeadline:       {"client/long-watch": v.CutsWatch},
		watchesTwice:       {"client/close": v.DoubledWatch},
	}
}

// tryClient runs scenarios side by side, as a cell does.
func tryClient(t *testing.T, target scenarios.Target, client scenarios.Client, focus ...string) map[report.ScenarioID]report.Result {
	client.TempDir, target.Client = t.TempDir(), &client
	session := open(t, target)
	list, err := scenarios.SelectFor([]report.Setting{"clients"}, nil, focus)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	results := map[report.ScenarioID]report.Result{}
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, scenario := range list {
		running.Go(func() {
			result := session.Run(t.Context(), scenario)
			mu.Lock()
			defer mu.Unlock()
			results[scenario.ID] = result
		})
	}
	running.Wait()
	return results
}

func tryClose(t *testing.T, target scenarios.Target, client scenarios.Client) report.Result {
	return tryClient(t, target, client, "client/close")["client/close"]
}

func expectSound(t *testing.T, results map[report.ScenarioID]report.Result, belief report.Belief, inapplicable ...report.ScenarioID) {
	t.Helper()
	for id, result := range results {
		if slices.Contains(inapplicable, id) != result.Inapplicable || !result.Inapplicable && (result.Outcome != report.Pass || result.Belief != belief) {
			t.Errorf("belief %q, %s", result.Belief, describe(result))
		}
	}
}

func objectsIn(t *testing.T, text string) []*unstructured.Unstructured {
	path := filepath.Join(t.TempDir(), "objects.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	read, err := objects.Read(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return read
}

func expectCaught(t *testing.T, tests *sideBySide, target scenarios.Target, flaws map[flaw]caught) {
	for flaw, expected := range flaws {
		tests.run(t, "a program fails that "+string(flaw), func(t *testing.T) {
			var focus []string
			for id := range expected {
				focus = append(focus, string(id))
			}
			for id, result := range tryClient(t, target, scenarios.Client{Run: watcher{flaw: flaw, http1: true}.run}, focus...) {
				expectFailure(t, result, expected[id])
				g := NewWithT(t)
				g.Expect(result.Part).To(Equal(report.RoleClient))
				g.Expect(result.Remedy).To(HavePrefix("a correct client "))
				g.Expect(result.Evidence.Timeline).To(ContainElement(HaveField("Kind", report.MomentFault)), describe(result))
			}
		})
	}
}

// It is not parallel: its programs share this process, and would run at the pace that other tests leave them.
func TestClients(t *testing.T) {
	target := startStreaming(t, "3.5.21", 0)
	tests := sideBySide{slots: make(chan struct{}, 100)}
	defer tests.Wait()

	expectCaught(t, &tests, target, flawsCaught())
	tests.run(t, "a program need not know a 410 that no server sends", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: needsAnErrorEvent}.run}, "client/expired", "*missed-delete")
		expectSound(t, results, report.BeliefFromEvents)
	})
	tests.run(t, "that 410 is tried on request, on a program that resumes", func(t *testing.T) {
		expectSound(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}, "*expired-status"), report.BeliefFromEvents)
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: chokesAndLists}.run}, "*expired-status")
		expectSound(t, results, report.BeliefFromEvents, "client/expired-status")
	})
	tests.run(t, "an exit at the closed port is not blamed on the 403 that follows", func(t *testing.T) {
		result := tryClient(t, target, scenarios.Client{Run: watcher{flaw: quitsWhenRefused}.run}, "*restart")["client/restart"]
		expectFailure(t, result, v.ClientExited)
		NewWithT(t).Expect(result.Message).To(HavePrefix("the API server restarts: it ended"))
	})
	tests.run(t, "a long backoff is a note", func(t *testing.T) {
		result := tryClose(t, target, scenarios.Client{Run: watcher{backoff: 45 * time.Second}.run})
		NewWithT(t).Expect(result).To(And(
			HaveField("Outcome", report.Pass), HaveField("Notes", ContainElement(MatchRegexp(`^it took \S+ to watch again`)))), describe(result))
	})
	tests.run(t, "a sound program passes", func(t *testing.T) {
		expectSound(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}), report.BeliefFromEvents, "client/no-streaming")
	})
	tests.run(t, "so does one that watches over WebSocket", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{overSock: true}.run}, "*close", "*reset", "*missed-delete", "*split-event")
		expectSound(t, results, report.BeliefFromEvents)
	})
	tests.run(t, "a program that prints no events is not called wrong in its belief", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: keepsDeleted, silent: true}.run}, "*missed-delete")
		expectSound(t, results, report.BeliefNotJudged)
		NewWithT(t).Expect(results["client/missed-delete"].Notes).To(ContainElement(HavePrefix("only the wire was judged")))
	})
	tests.run(t, "with Restart, an exit is a note", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: quitsAtTheEnd}.run, Restart: true}, "*close", "*missed-delete")
		expectSound(t, results, report.BeliefFromEvents)
		NewWithT(t).Expect(results["client/close"].Notes).To(ContainElement(HavePrefix("it exited and was started again")))
	})
	tests.run(t, "nor is an exit with Restart a watch that was hung up", func(t *testing.T) {
		livesFor15s := func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
			ctx, quit := context.WithTimeout(ctx, 15*time.Second)
			defer quit()
			defer time.Sleep(300 * time.Millisecond) // as a process takes time to be found gone
			return watcher{}.run(ctx, env, stdout, stderr)
		}
		expectSound(t, tryClient(t, target, scenarios.Client{Run: livesFor15s, Restart: true}, "*long-watch"), report.BeliefFromEvents)
	})
	for name, test := range map[string]func(*testing.T, scenarios.Target){
		"a program that cannot be tested is told why": testUntestable,
		"a controller is judged by its work":          testController,
		"copies that bind one port run in turn":       testFixedPort,
		"a starved machine hides no loop":             testStarvedLoop,
		"a starved machine causes no exit":            testStarvedLease,
	} {
		tests.run(t, name, func(t *testing.T) { test(t, target) })
	}
}

// starvation lasts from the first 503 that a program gets, for longer than the fault would.
type starvation struct{ began atomic.Pointer[time.Time] }

func (s *starvation) slowsBy(d time.Duration) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if began := s.began.Load(); began != nil && time.Since(*began) < 14*time.Second {
				time.Sleep(d)
			}
			response, err := next.RoundTrip(request)
			if err == nil && response.StatusCode == http.StatusServiceUnavailable {
				s.began.CompareAndSwap(nil, new(time.Now()))
			}
			return response, err
		})
	}
}

// tryBadStart slows the control requests, though by far less than counts as a lag.
func (s *starvation) tryBadStart(t *testing.T, target scenarios.Target, program scenarios.Program) report.Result {
	target.Config = rest.CopyConfig(target.Config)
	target.Config.Wrap(s.slowsBy(250 * time.Millisecond))
	return tryClient(t, target, scenarios.Client{Run: program}, "client/bad-start")["client/bad-start"]
}

func testStarvedLoop(t *testing.T, target scenarios.Target) {
	var starved starvation
	asSlowAsOneThatPauses := watcher{flaw: neverPauses, wrap: starved.slowsBy(time.Second)}
	expectFailure(t, starved.tryBadStart(t, target, asSlowAsOneThatPauses.run), v.HotLoop)
}

func testStarvedLease(t *testing.T, target scenarios.Target) {
	const renewDeadline = 10 * time.Second
	var starved starvation
	var lost atomic.Bool
	result := starved.tryBadStart(t, target, func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		ctx, quit := context.WithCancel(ctx)
		defer quit()
		firstRefusal := sync.OnceValue(time.Now)
		return watcher{wrap: transport.Wrappers(starved.slowsBy(0), func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				response, err := next.RoundTrip(request)
				if err == nil && response.StatusCode == http.StatusServiceUnavailable && time.Since(firstRefusal()) > renewDeadline {
					lost.Store(true)
					quit()
				}
				return response, err
			})
		})}.run(ctx, env, stdout, stderr)
	})
	g := NewWithT(t)
	g.Expect(lost.Load()).To(BeTrue(), "the fault was to last longer for the starvation")
	g.Expect(result.Outcome).NotTo(Equal(report.Fail), describe(result))
}

func testUntestable(t *testing.T, target scenarios.Target) {
	idle := func(ctx context.Context, _ []string, _, stderr io.Writer) error {
		fmt.Fprintln(stderr, "waiting for Godot")
		<-ctx.Done()
		return ctx.Err()
	}
	listsOnce := func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		client, err := typedClient(env)
		if err == nil {
			_, err = client.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
		}
		return errors.Join(err, idle(ctx, env, stdout, stderr))
	}
	both := together(watcher{}.run, watcher{path: "/api/v1/secrets?"}.run)
	var running sync.WaitGroup
	defer running.Wait()
	for message, client := range map[string]scenarios.Client{
		"never connected within 18s.*KUBECONFIG.*\nwaiting for Godot":   {Run: idle},
		`watched nothing.* GET /api/v1/namespaces/default/pods \(200\)`: {Run: listsOnce},
		"ended with boom before it watched":                             {Run: func(context.Context, []string, io.Writer, io.Writer) error { return errors.New("boom") }},
		"several types.*--resource: configmaps, secrets":                {Run: both},
		`does not watch "po": it watches configmaps, secrets`:           {Run: both, Resource: "po"},
		`gizmos \(404\).*--apply`:                                       {Run: watcher{path: "/apis/example.test/v1/gizmos?"}.run},
		"give a valid object with --sample":                             {Run: watcher{path: "/apis/batch/v1/cronjobs?"}.run},
		`only the configmaps that match "metadata.name=one"`:            {Run: watcher{path: "/api/v1/configmaps?fieldSelector=metadata.name%3Done"}.run},
		"applying the Gizmo.*no Gizmo in example.test/v1":               {Run: both, Apply: objectsIn(t, "{apiVersion: example.test/v1, kind: Gizmo}")},
	} {
		running.Go(func() {
			if result := tryClose(t, target, client); result.Outcome != report.Error || !regexp.MustCompile(message).MatchString(result.Message) {
				t.Errorf("want an error that matches %q, got %s", message, describe(result))
			}
		})
	}
}

func together(programs ...scenarios.Program) scenarios.Program {
	return func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		var running sync.WaitGroup
		for _, program := range programs[1:] {
			running.Go(func() { _ = program(ctx, env, io.Discard, io.Discard) })
		}
		defer running.Wait()
		return programs[0](ctx, env, stdout, stderr)
	}
}

func typedClient(env []string) (*kubernetes.Clientset, error) {
	config, err := configOf(env)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

func testFixedPort(t *testing.T, target scenarios.Target) {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	NewWithT(t).Expect(errors.Join(err, free.Close())).To(Succeed())
	results := tryClient(t, target, scenarios.Client{Run: func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", free.Addr().String())
		if err != nil {
			return err
		}
		defer listener.Close()
		return watcher{}.run(ctx, env, stdout, stderr)
	}}, "*close", "*reset")
	expectSound(t, results, report.BeliefFromEvents)
	NewWithT(t).Expect(results["client/reset"].Notes).To(ContainElement(ContainSubstring("ran in turn")))
}

const widgets = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
`

func widgetsResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "example.test", Version: "v1", Resource: "widgets"}
}

// controller is elected through a lease that all its copies name, watches two types across all namespaces, and
// makes a ConfigMap for each widget. With a limit, it makes only that many.
type controller struct {
	t     *testing.T
	limit int
}

func (c controller) run(ctx context.Context, env []string, _, _ io.Writer) error {
	client, err := typedClient(env)
	if err != nil {
		return err
	}
	lease := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "widgets"}, Client: client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: variable(env, "KUBECONFIG")},
	}
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: lease, LeaseDuration: time.Hour, RenewDeadline: time.Minute, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(ctx context.Context) { c.lead(ctx, env, client) }, OnStoppedLeading: func() {}},
	})
	return errors.New("lost the election")
}

func (c controller) lead(ctx context.Context, env []string, client *kubernetes.Clientset) {
	config, _ := configOf(env)
	factory := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), 0)
	widgets := factory.ForResource(widgetsResource()).Informer().GetStore()
	mirrors := factory.ForResource(corev1.SchemeGroupVersion.WithResource("configmaps")).Informer().GetStore()
	factory.Start(ctx.Done())
	for made := 0; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for _, key := range widgets.ListKeys() {
			namespace, name, _ := strings.Cut(key, "/")
			// Other tests' programs have namespaces with other beginnings.
			if own := variable(env, "WATCHMATRIX_NAMESPACE"); namespace != own && strings.HasPrefix(namespace, own[:strings.LastIndex(own, "-")]) {
				c.t.Errorf("the copy in %s sees %s", own, key)
			}
			if _, exists, _ := mirrors.GetByKey(key); !exists && (c.limit == 0 || made < c.limit) {
				mirror := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
				if _, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, mirror, metav1.CreateOptions{}); err == nil {
					made++
				}
			}
		}
	}
}

func allMirrored(ctx context.Context, env []string, stdout, _ io.Writer) error {
	config, err := configOf(env)
	if err != nil {
		return err
	}
	client, namespace := dynamic.NewForConfigOrDie(config), variable(env, "WATCHMATRIX_NAMESPACE")
	list, err := client.Resource(widgetsResource()).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	names := []string{"settings"}
	for _, widget := range list.Items {
		names = append(names, widget.GetName())
	}
	for _, name := range names {
		if _, err := client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			fmt.Fprintln(stdout, "no ConfigMap", name)
			return err
		}
	}
	return nil
}

func testController(t *testing.T, target scenarios.Target) {
	client := scenarios.Client{
		Run: controller{t: t}.run, Verify: allMirrored, Apply: objectsIn(t, widgets),
		Samples: objectsIn(t, "{apiVersion: example.test/v1, kind: Widget, spec: {size: 1}}"),
	}
	results := tryClient(t, target, client, "*close", "*missed-delete", "*no-streaming", "*expired-page", "*split-event")
	expectSound(t, results, report.BeliefVerified)
	NewWithT(t).Expect(results["client/close"].Notes).To(ContainElement("judged on widgets.example.test; its watches of configmaps were not"))

	vacuous := scenarios.Client{Run: watcher{silent: true}.run, Verify: func(ctx context.Context, _ []string, _, _ io.Writer) error {
		return control.Sleep(ctx, 4*time.Second)
	}}
	expectSound(t, tryClient(t, target, vacuous, "*close"), report.BeliefNotJudged)
}
