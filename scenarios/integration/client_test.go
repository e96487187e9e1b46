package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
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
	var suites []string
	if len(focus) == 0 {
		suites = []string{"client"}
	}
	list, err := scenarios.SelectFor([]report.Setting{"clients"}, suites, focus)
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

func expectPasses(t *testing.T, results map[report.ScenarioID]report.Result, belief report.Belief, inapplicable ...report.ScenarioID) {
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

func expectCaught(t *testing.T, tests *subtestGroup, target scenarios.Target, flaws map[flaw]caught) {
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
func TestEachClientFlawIsCaught(t *testing.T) {
	target := startStreaming(t, "3.5.21", 0)
	tests := subtestGroup{running: make(chan struct{}, 100)}
	defer tests.Wait()

	expectCaught(t, &tests, target, flawsCaught())
	tests.run(t, "a program need not know a 410 that no server sends", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: needsAnErrorEvent}.run}, "client/expired", "*missed-delete")
		expectPasses(t, results, report.BeliefFromEvents)
	})
	tests.run(t, "that 410 is tried on request, on a program that resumes", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}, "*expired-status"), report.BeliefFromEvents)
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: chokesAndLists}.run}, "*expired-status")
		expectPasses(t, results, report.BeliefFromEvents, "client/expired-status")
	})
	tests.run(t, "an exit at the closed port is not blamed on the 403 that follows", func(t *testing.T) {
		result := tryClient(t, target, scenarios.Client{Run: watcher{flaw: quitsWhenRefused}.run}, "*restart")["client/restart"]
		expectFailure(t, result, v.ClientExited)
		NewWithT(t).Expect(result.Message).To(HavePrefix("the API server restarts: it ended"))
	})
	tests.run(t, "each type that a program watches gets the fault", func(t *testing.T) {
		both := together(watcher{}.run, watcher{flaw: neverAdvances, path: "/api/v1/secrets?"}.run)
		NewWithT(t).Expect(tryClose(t, target, scenarios.Client{Run: both})).To(And(endsIn(report.Fail, "^on secrets, "), HaveField("Violation", v.StaleResume)))
		NewWithT(t).Expect(tryClose(t, target, scenarios.Client{Run: both, Resource: "cm"})).To(HaveField("Outcome", report.Pass))
	})
	tests.run(t, "a long backoff is a note", func(t *testing.T) {
		result := tryClose(t, target, scenarios.Client{Run: watcher{backoff: 45 * time.Second}.run})
		NewWithT(t).Expect(result).To(And(
			HaveField("Outcome", report.Pass), HaveField("Notes", ContainElement(MatchRegexp(`^it took \S+ to watch again`)))), describe(result))
	})
	tests.run(t, "a correct program passes", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}), report.BeliefFromEvents, "client/no-streaming")
	})
	tests.run(t, "so does one that watches over WebSocket", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{overSock: true}.run}, "*close", "*reset", "*missed-delete", "*split-event")
		expectPasses(t, results, report.BeliefFromEvents)
	})
	tests.run(t, "a program that prints no events is not called wrong in its belief", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: keepsDeleted, silent: true}.run}, "*missed-delete")
		expectPasses(t, results, report.BeliefNotJudged)
		NewWithT(t).Expect(results["client/missed-delete"].Notes).To(ContainElement(HavePrefix("only the wire was judged")))
	})
	tests.run(t, "with Restart, an exit is a note", func(t *testing.T) {
		results := tryClient(t, target, scenarios.Client{Run: watcher{flaw: quitsAtTheEnd}.run, Restart: true}, "*close", "*missed-delete")
		expectPasses(t, results, report.BeliefFromEvents)
		NewWithT(t).Expect(results["client/close"].Notes).To(ContainElement(HavePrefix("it exited and was started again")))
	})
	tests.run(t, "nor is an exit with Restart a watch that was hung up", func(t *testing.T) {
		livesFor15s := func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
			ctx, quit := context.WithTimeout(ctx, 15*time.Second)
			defer quit()
			defer time.Sleep(300 * time.Millisecond) // as a process takes time to be found gone
			return watcher{}.run(ctx, env, stdout, stderr)
		}
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: livesFor15s, Restart: true}, "*long-watch"), report.BeliefFromEvents)
	})
	for name, test := range map[string]func(*testing.T, scenarios.Target){
		"a program that cannot be tested is given the reason": testUntestable,
		"a controller is judged by its work":                  testController,
		"instances that bind one port run in turn":            testFixedPort,
		"a starved machine hides no loop":                     testStarvedLoop,
		"a starved machine causes no exit":                    testStarvedLease,
	} {
		tests.run(t, name, func(t *testing.T) { test(t, target) })
	}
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
	expectPasses(t, results, report.BeliefFromEvents)
	NewWithT(t).Expect(results["client/reset"].Notes).To(ContainElement(ContainSubstring("ran in turn")))
}
