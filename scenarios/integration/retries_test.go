package integration

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func writesAProbe(r *http.Request) bool { return r.Method != http.MethodGet && asks("probes")(r) }

func unavailable() transportFault {
	return answers(http.StatusServiceUnavailable, "no healthy upstream", "")
}

func losesTheAnswer() transportFault {
	return func(_ *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		if response, err := forward(); err == nil {
			_ = response.Body.Close()
		}
		return nil, syscall.ECONNRESET
	}
}

func cutsTheBody() transportFault {
	return func(_ *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		response, err := forward()
		if err == nil {
			_ = response.Body.Close()
			response.Body = io.NopCloser(iotest.ErrReader(syscall.ECONNRESET))
		}
		return response, err
	}
}

// restart plays an API server that goes away at the first request that matches, and then answers as one that is starting.
func restart(match func(*http.Request) bool, away, starting time.Duration) transportFault {
	var began atomic.Pointer[time.Time]
	return func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		if now := time.Now(); match(r) {
			began.CompareAndSwap(nil, &now)
		}
		switch since := began.Load(); {
		case since == nil || time.Since(*since) > away+starting:
			return forward()
		case time.Since(*since) < away:
			return nil, syscall.ECONNREFUSED
		}
		return answers(http.StatusForbidden, "forbidden", "")(r, nil)
	}
}

func TestRetriesHideTransientFaultsAndNoOthers(t *testing.T) {
	t.Parallel()
	server := startStreaming(t, "3.5.21", 0).Config
	tests := subtestGroup{running: make(chan struct{}, 10)}
	defer tests.Wait()

	for name, c := range transientFaults() {
		tests.run(t, name+" changes nothing", func(t *testing.T) {
			result := runOne(t, open(t, c.before(server)), c.id)
			NewWithT(t).Expect(result.Outcome).To(Equal(report.Pass), describe(result))
		})
	}
	for name, c := range persistentFaults() {
		tests.run(t, name+" is reported", func(t *testing.T) {
			result := runOne(t, open(t, c.before(server)), c.id)
			NewWithT(t).Expect([]any{result.Outcome, result.Violation}).To(HaveExactElements(c.outcome, c.code), describe(result))
		})
	}
	for name, c := range maskedFaults() {
		tests.run(t, name+" is not dropped", func(t *testing.T) {
			expectFailure(t, runOne(t, open(t, scenarios.Target{Config: through(t, server, c.fault)}), c.id), c.code)
		})
	}
	for name, test := range map[string]func(*testing.T, *rest.Config){
		"Retry-After holds every request back": retryAfterHoldsEveryRequestBack,
		"discovery waits for the CRDs":         discoveryWaitsForTheCRDs,
		"clean-up outlasts an outage":          cleanUpOutlastsAnOutage,
		"an informer resumes a broken watch":   anInformerResumesABrokenWatch,
		"no error shows the token":             noErrorShowsTheToken,
		"a slow start is not a still store":    aSlowStartIsNotAStillStore,
	} {
		tests.run(t, name, func(t *testing.T) { test(t, server) })
	}
}

type transientCase struct {
	transportFault
	id report.ScenarioID
}

func transientFaults() map[string]transientCase {
	const sameName, freshList = "consistent-watch/same-name", "consistent-watch/fresh-list"
	watches := asks("watch=true")
	// The last two consistent LISTs of fresh-list are the timed ones.
	consistent := func(r *http.Request) bool { return asks("labelSelector")(r) && !asks("resourceVersion")(r) }
	return map[string]transientCase{
		"a 503 for a watch":                 {unavailable().at(first, watches), sweep},
		"a 502 for a LIST":                  {answers(http.StatusBadGateway, "", "").at(first, asks("limit=1")), sweep},
		"a LIST that is cut off":            {cutsTheBody().at(everyOther, asks("labelSelector")), freshList},
		"a reset of every other watch":      {cutsTheBody().at(everyOther, asks("timeoutSeconds")), sweep},
		"a 503 for every other write":       {unavailable().at(everyOther, writesAProbe), sameName},
		"a 500 for a write":                 {answers(http.StatusInternalServerError, "etcdserver: leader changed", "").at(first, writesAProbe), sameName},
		"losing every write's answer":       {losesTheAnswer().when(writesAProbe), sameName},
		"losing the answer for a ConfigMap": {losesTheAnswer().at(first, asks("PATCH", "/configmaps")), freshList},
		"a throttled LIST": {
			answers(http.StatusTooManyRequests, "Too many requests", "3").at(func(n int32) bool { return n == 4 }, consistent), freshList,
		},
		"a LIST that waits for a cold cache": {
			answers(http.StatusTooManyRequests, "storage is (re)initializing", "1").at(func(n int32) bool { return 4 <= n && n < 11 }, consistent), freshList,
		},
		"a starting server's 403":    {restart(asks("limit=1"), 0, 2*time.Second), sweep},
		"an outage of five seconds":  {restart(asks("PATCH"), 5*time.Second, time.Second), fromList},
		"a restart under informers":  {restart(watches, time.Second, time.Second), "watchlist/fallback"},
		"a server that hides readyz": {answers(http.StatusForbidden, "forbidden", "").when(asks("/readyz")), sweep},
	}
}

type persistentCase struct {
	transportFault
	id      report.ScenarioID
	outcome report.Outcome
	code    report.Violation
}

func persistentFaults() map[string]persistentCase {
	panics := transportFault(func(*http.Request, func() (*http.Response, error)) (*http.Response, error) { panic("a bug") })
	return map[string]persistentCase{
		"a 503 for every watch":   {unavailable().when(asks("watch=true")), sweep, report.Fail, v.RequestRefused},
		"a reset of every stream": {cutsTheBody().when(asks("sendInitialEvents")), sweep, report.Fail, v.KeepsClosing},
		"a cache that a dead webhook keeps empty": {
			answers(http.StatusTooManyRequests, "storage is (re)initializing: conversion webhook for a.test/v1, Kind=A failed", "").when(asks("watch=true")),
			sweep, report.Fail, v.RequestRefused,
		},
		"a 403 that lasts":         {answers(http.StatusForbidden, "forbidden", "").when(asks("priorityclasses")), sweep, report.Skip, ""},
		"a panic in a LIST":        {panics.when(asks("limit=1")), sweep, report.Error, ""},
		"a panic in a watch":       {panics.when(asks("watch=true")), sweep, report.Error, ""},
		"a panic in an informer":   {panics.when(asks("watch=true")), "watchlist/fallback", report.Error, ""},
		"a panic in a churn write": {panics.when(asks("PATCH", "-004-")), fromList, report.Error, ""},
	}
}

// The first round of the probe takes longer than the probe waits for a write.
func aSlowStartIsNotAStillStore(t *testing.T, server *rest.Config) {
	delays := transportFault(func(_ *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		time.Sleep(1500 * time.Millisecond)
		return forward()
	})
	firstRound := func(n int32) bool { return int(n) <= 2*len(suite.QuietTypes()) }
	probe := withoutLive(t, "sweep/progress")
	result := open(t, delays.at(firstRound, asks("labelSelector", "absent")).before(server)).Run(t.Context(), probe)
	NewWithT(t).Expect(result.Outcome).To(Equal(report.Pass), describe(result))
}

func retryAfterHoldsEveryRequestBack(t *testing.T, server *rest.Config) {
	const quiet, underWay = 3 * time.Second, time.Second
	var mu sync.Mutex
	var told time.Time
	var early []string
	session := open(t, transportFault(func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		mu.Lock()
		throttle := told.IsZero() && asks("limit=1")(r)
		if throttle {
			told = time.Now()
		} else if since := time.Since(told); underWay < since && since < quiet {
			early = append(early, r.URL.Path)
		}
		mu.Unlock()
		if throttle {
			return answers(http.StatusTooManyRequests, "Too many requests", "3")(r, nil)
		}
		return forward()
	}).before(server))
	g := NewWithT(t)
	resources, err := session.Resources(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(runOn(t, session, sweep, resources[:30])).To(HaveEach(HaveField("Outcome", report.Pass)))
	mu.Lock()
	defer mu.Unlock()
	g.Expect(early).To(BeEmpty())
}

func discoveryWaitsForTheCRDs(t *testing.T, server *rest.Config) {
	ready := time.Now().Add(2 * time.Second)
	starting := transportFault(func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		response, err := answers(http.StatusInternalServerError, "", "")(r, nil)
		if r.URL.Path == "/apis" {
			response.StatusCode, response.Body = http.StatusOK, io.NopCloser(strings.NewReader(`{"kind":"APIGroupList","groups":[]}`))
		} else if r.URL.Path != "/readyz" {
			return forward()
		}
		return response, err
	}).when(func(*http.Request) bool { return time.Now().Before(ready) })
	NewWithT(t).Expect(open(t, starting.before(server)).Resources(t.Context())).To(ContainElement(HaveField("Name", "deployments.apps")))
}

func cleanUpOutlastsAnOutage(t *testing.T, server *rest.Config) {
	g := NewWithT(t)
	var closing atomic.Bool
	session := open(t, restart(func(*http.Request) bool { return closing.Load() }, 2*time.Second, time.Second).before(server))
	g.Expect(runOne(t, session, "consistent-watch/fresh-list").Outcome).To(Equal(report.Pass))
	run := regexp.MustCompile(`watchmatrix-(\w+)-1`).FindStringSubmatch(fmt.Sprint(session.Leftovers()))[1]
	closing.Store(true)
	g.Expect(session.Close(t.Context())).To(Succeed())

	client, err := rest.HTTPClientFor(server)
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range []string{"/api/v1/namespaces", "/api/v1/configmaps", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Host+path+"?labelSelector="+wire.RunLabel+"="+run, nil)
		response, err := client.Do(request)
		g.Expect(response, err).To(HaveHTTPBody(ContainSubstring(`"items":[]`)))
		_ = response.Body.Close()
	}
}

// client-go takes a body that ends too early for a watch to resume, and any other error for a reason to list again.
func anInformerResumesABrokenWatch(t *testing.T, server *rest.Config) {
	breaksSoon := transportFault(func(_ *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		response, err := forward()
		if err == nil {
			body := response.Body
			response.Body = io.NopCloser(io.MultiReader(io.LimitReader(body, 20<<10), iotest.ErrReader(io.ErrUnexpectedEOF)))
			t.Cleanup(func() { _ = body.Close() })
		}
		return response, err
	})
	result := runOne(t, open(t, breaksSoon.at(first, asks("watch=true")).before(server)), "wildcard/informer")
	NewWithT(t).Expect(result.Notes).To(ContainElement("the informer relisted 0 times"), describe(result))
}

func noErrorShowsTheToken(t *testing.T, server *rest.Config) {
	const token = "s3cret-token"
	quotes := func(code int, match func(*http.Request) bool) *scenarios.Session {
		target := transportFault(func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
			if r.URL.Path == "/apis" {
				r.Header.Set("Accept", "application/json") // each group is then asked by itself
			}
			if match(r) {
				return answers(code, "refused: "+r.Header.Get("Authorization"), "")(r, nil)
			}
			return forward() // the client certificate lets it in
		}).before(server)
		target.Config.BearerToken = token
		return open(t, target)
	}
	redacted := And(ContainSubstring("Bearer [redacted]"), Not(ContainSubstring(token)))
	g := NewWithT(t)
	g.Expect(describe(runOne(t, quotes(http.StatusForbidden, asks("watch=true")), "wildcard/informer"))).To(redacted)
	session := quotes(http.StatusInternalServerError, asks("/apis/apps/v1"))
	resources, err := session.Resources(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	resources = slices.DeleteFunc(resources, func(r scenarios.Resource) bool { return r.Resource.Group != "apps" })
	g.Expect(describe(runOn(t, session, sweep, resources)[0])).To(redacted)
}
