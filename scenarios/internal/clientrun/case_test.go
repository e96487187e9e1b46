package clientrun

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func configMaps() apiserver.Resource {
	return apiserver.Resource{Subject: target.Subject{Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Kind: "ConfigMap"}}
}

func isConfigMaps(resource schema.GroupResource) bool { return resource.Resource == "configmaps" }

// experiment is a program, and the machine that it runs on. Its zero value is a correct program on an idle machine.
type experiment struct {
	// pause, by default a second, comes after each watch.
	pause time.Duration
	// exitsAfter is how long the program bears with refusals.
	exitsAfter                     time.Duration
	exitsAtTheEnd, ignoresDeletion bool
	restart                        bool
	verify                         target.Program
	// starvedFor is how long, from the program's first refusal, the machine adds 250 ms to each ping.
	starvedFor time.Duration
}

// run takes the program through the steps, on a fake server and in a bubble's time.
func (e experiment) run(t *testing.T, steps func(*Case)) (result report.Result) {
	synctest.Test(t, func(t *testing.T) {
		g, server := NewWithT(t), serveInMemory(t, newFakeServer())
		client, err := wire.NewClient(server)
		g.Expect(err).NotTo(HaveOccurred())
		var refused atomic.Pointer[time.Time]
		clock := clock.New(func(context.Context) error {
			if since := refused.Load(); since != nil && time.Since(*since) < e.starvedFor {
				time.Sleep(250 * time.Millisecond)
			}
			return nil
		})
		result = trial.Run(t.Context(), clock, func(attempt *trial.T) {
			refused.Store(nil)
			r := NewRunner(target.Client{Restart: e.restart, Verify: e.verify}, server, client, clock)
			r.load.work = 0 // it takes none of a bubble's time
			template, err := newObjectTemplate(configMaps(), watchScope{}, nil)
			g.Expect(err).NotTo(HaveOccurred())
			r.types = []*Type{{objectTemplate: template}}
			in := &instance{tenant: <-r.tenants, recorder: &recorder{}, output: newOutput(r.outputLimiter), endpoint: &endpoint{}}
			defer in.close()
			in.writes = newWriteLog(in.tenant, in.recorder)
			in.injector = newInjector(isConfigMaps, in.recorder, in.writes, in.tenant.isolate)
			handler, err := proxy.New(server, in.injector.handle)
			g.Expect(err).NotTo(HaveOccurred())
			r.program.Run = e.program(serveInMemory(t, handler), in.tenant.namespace, &refused)
			c := &Case{T: attempt, instance: in, runner: r, tested: r.types[0], writer: newObjectWriter(template, in)}
			if e.verify != nil {
				c.verifyEnv = []string{}
			}
			for range initialObjects {
				c.Create()
			}
			defer c.noteWarnings()
			steps(c)
		})
		time.Sleep(time.Second) // for a step of the load meter that is under way
	})
	return result
}

// program prints the events of its watches, each of which resumes from the last event.
func (e experiment) program(config *rest.Config, namespace string, refused *atomic.Pointer[time.Time]) target.Program {
	client := &http.Client{Transport: &http.Transport{DialContext: config.Dial}}
	return func(ctx context.Context, _ []string, stdout, _ io.Writer) error {
		for rv := ""; ; {
			url := fmt.Sprintf("%s/api/v1/namespaces/%s/configmaps?watch=1&resourceVersion=%s", config.Host, namespace, rv)
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			for lines := bufio.NewScanner(response.Body); lines.Scan(); {
				if event, ok := clientcheck.ParseEvent(lines.Bytes()); ok && (event.Type != "DELETED" || !e.ignoresDeletion) {
					rv = event.Object.Metadata.ResourceVersion
					fmt.Fprintln(stdout, lines.Text())
				}
			}
			_ = response.Body.Close()
			if response.StatusCode != http.StatusOK {
				refused.CompareAndSwap(nil, new(time.Now()))
			}
			if e.exitsAtTheEnd || e.exitsAfter > 0 && response.StatusCode != http.StatusOK && time.Since(*refused.Load()) > e.exitsAfter {
				return errors.New("boom")
			}
			if err := clock.Sleep(ctx, cmp.Or(e.pause, time.Second)); err != nil {
				return err
			}
		}
	}
}

func closeOnce(c *Case) {
	c.StartAndSync()
	c.HoldEvents()
	c.Delete()
	c.Inject(Fault{Description: "it ends", OpenWatches: Close})
	c.ExpectRecovery()
}

func refuseFor5s(c *Case) {
	c.StartAndSync()
	c.Inject(Fault{Description: "503", OpenWatches: Close, Refuse: Always(proxy.GatewayPage(http.StatusServiceUnavailable))})
	c.HealAfter(5 * time.Second)
	c.ExpectRecovery()
}

func passes() OmegaMatcher { return HaveField("Outcome", report.Pass) }

func ends(outcome report.Outcome, message string) OmegaMatcher {
	return And(HaveField("Outcome", outcome), HaveField("Message", MatchRegexp(message)))
}

func fails(code report.Violation, message string) OmegaMatcher {
	return And(ends(report.Fail, message), HaveField("Violation", code))
}

func notes(text string) OmegaMatcher {
	return HaveField("Notes", ContainElement(ContainSubstring(text)))
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	succeedsFor := func(runs int) target.Program {
		return func(context.Context, []string, io.Writer, io.Writer) error {
			if runs--; runs < 0 {
				return errors.New("no work was done")
			}
			return nil
		}
	}
	for name, c := range map[string]struct {
		experiment
		steps func(*Case)
		want  OmegaMatcher
	}{
		"a correct program":            {experiment{}, closeOnce, passes()},
		"one that pauses for 2 min":    {experiment{pause: 2 * time.Minute}, closeOnce, And(passes(), notes("it took 2m0s to watch again"))},
		"one that pauses for 3 min":    {experiment{pause: 3 * time.Minute}, closeOnce, fails(violation.StoppedWatching, "^it ends: .* within 2m10s")},
		"an exit":                      {experiment{exitsAtTheEnd: true}, closeOnce, fails(violation.ClientExited, "^it ends: it ended with boom")},
		"an exit with a restart":       {experiment{exitsAtTheEnd: true, restart: true}, closeOnce, And(passes(), notes("was started again"))},
		"a missed deletion":            {experiment{ignoresDeletion: true}, closeOnce, fails(violation.WrongBelief, "still has wm....-03")},
		"--verify fails after a fault": {experiment{verify: succeedsFor(1)}, closeOnce, fails(violation.WrongBelief, "after 30s, --verify .* no work")},
		"--verify never passes":        {experiment{verify: succeedsFor(0)}, closeOnce, ends(report.Error, "^before any fault")},

		"a pause after each refusal": {experiment{}, refuseFor5s, passes()},
		"a loop":                     {experiment{pause: 100 * time.Millisecond}, refuseFor5s, fails(violation.HotLoop, "it tried 20 times")},
		"an exit within the fault":   {experiment{exitsAfter: 3 * time.Second}, refuseFor5s, fails(violation.ClientExited, "boom")},

		"a pace that a starved machine may have set": {experiment{starvedFor: time.Hour}, refuseFor5s, ends(report.Error, "too starved to tell")},
		"the same, once the machine has recovered":   {experiment{starvedFor: 7 * time.Second}, refuseFor5s, passes()},
		"an exit in a fault that starvation prolonged": {
			experiment{starvedFor: time.Hour, exitsAfter: 10 * time.Second}, refuseFor5s, ends(report.Error, "far longer than it should"),
		},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(c.run(t, c.steps)).To(c.want) })
	}
}

func TestHeldEventsAreNotSentBeforeTheFault(t *testing.T) {
	var held clientcheck.State
	var name string
	result := experiment{}.run(t, func(c *Case) {
		c.StartAndSync()
		c.HoldEvents()
		c.Create()
		c.observe(time.Second)
		held, name = c.output.cached(), c.names[initialObjects]
		c.Inject(Fault{OpenWatches: ResetMidEvent})
		c.ExpectRecovery()
	})
	g := NewWithT(t)
	g.Expect(held).To(And(HaveLen(initialObjects), Not(HaveKey(name))))
	g.Expect(result).To(passes())
}

func TestAFailureShowsTheFaultAndCountsTimeFromIt(t *testing.T) {
	result := experiment{exitsAtTheEnd: true}.run(t, closeOnce)
	NewWithT(t).Expect(result.Evidence.Timeline).To(ContainElements(
		report.Moment{Kind: report.MomentFault, Text: "it ends"},
		HaveField("Text", "the program ends with boom"),
	))
}

func TestAVerifyThatPassesWithNoProgramJudgesNothing(t *testing.T) {
	for baseline, want := range map[error]report.Belief{nil: report.BeliefNotJudged, errors.New("no work"): report.BeliefVerified} {
		r := NewRunner(target.Client{Verify: func(context.Context, []string, io.Writer, io.Writer) error { return nil }}, nil, nil, nil)
		r.baseline.started.Store(true)
		r.baseline.err = baseline
		close(r.baseline.done)
		var result report.Result
		r.RecordCoverage(&result)
		NewWithT(t).Expect(result.Belief).To(Equal(want))
	}
}
