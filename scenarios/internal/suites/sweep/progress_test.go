package sweep

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const ms = time.Millisecond

// reads are sent a stagger apart in one round, and each waits as long as is given.
func reads(round int, bypassed bool, waits ...time.Duration) (samples []sample) {
	for i, wait := range waits {
		s := sample{round: round, wait: wait, bypassed: bypassed}
		s.Sent = time.Time{}.Add(time.Duration(round)*time.Minute + time.Duration(i)*stagger)
		s.Answered = s.Sent.Add(wait)
		samples = append(samples, s)
	}
	return samples
}

func TestSamplesAreWeighed(t *testing.T) {
	sixQuick := slices.Repeat([]time.Duration{20 * ms}, 6)
	for name, c := range map[string]struct {
		samples []sample
		want    diagnosis.Progress
	}{
		"caches are carried on":                              {reads(0, false, 20*ms, 30*ms, 20*ms, 90*ms), diagnosis.Answered},
		"three reads are too few":                            {reads(0, false, 20*ms, 30*ms, 20*ms), ""},
		"one periodic progress ends them all":                {reads(0, false, 390*ms, 290*ms, 190*ms, 90*ms), ""},
		"caches stay behind, and reads wait":                 {reads(0, true, 2000*ms, 1300*ms), diagnosis.Unasked},
		"one slow read is too few":                           {reads(0, true, 2000*ms, 900*ms), ""},
		"busy types do not outvote quiet ones":               {slices.Concat(reads(0, true, sixQuick...), reads(1, true, 2000*ms, 3000*ms)), diagnosis.Unasked},
		"a balancer makes caches seem behind":                {reads(0, true, sixQuick...), diagnosis.Prompt},
		"the store stalls once":                              {reads(0, false, 2000*ms, 1900*ms, 1800*ms), ""},
		"consistent reads wait, round after round":           {slices.Concat(reads(0, false, 2000*ms), reads(1, false, 1500*ms)), diagnosis.Unanswered},
		"each write comes just before the periodic progress": {slices.Concat(reads(0, false, 50*ms), reads(1, false, 50*ms), reads(2, false, 50*ms)), ""},
		"each comes a little earlier":                        {slices.Concat(reads(0, false, 600*ms), reads(1, false, 700*ms), reads(2, false, 500*ms)), diagnosis.Unanswered},
		"each write stalls a healthy store":                  {slices.Concat(reads(0, false, 1500*ms), reads(1, false, 1500*ms), reads(2, false, sixQuick...)), diagnosis.Answered},
		"periodic progress reaches one type after another":   {reads(0, false, 900*ms, 20*ms, 20*ms, 20*ms, 20*ms), ""},
		"load slows every read":                              {slices.Concat(reads(0, false, 600*ms, 500*ms), reads(1, false, 700*ms, 500*ms), reads(2, false, 500*ms, 500*ms)), ""},
	} {
		if got, _ := weigh(c.samples); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// A real store never stands still for long enough to count on.
func TestAStillStoreIsReadThroughOneType(t *testing.T) {
	const enough = 16
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reads := map[string]*atomic.Int32{"firsts": {}, "seconds": {}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if count := reads[path.Base(r.URL.Path)]; count != nil && count.Add(1) == enough {
			stop()
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"kind": "List", "apiVersion": "v1", "metadata": {"resourceVersion": "7"}, "items": []}`)
	}))
	defer server.Close()
	client, err := wire.NewClient(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	of := func(plural string) wire.Collection {
		return wire.Collection{Client: client, Resource: schema.GroupVersionResource{Version: "v1", Resource: plural}}
	}
	env := suite.Env{Client: client, Clock: client.Clock(), Known: &suite.Findings{}}
	env.Probe(ctx, func(t *suite.T) { measureLag(t, []wire.Collection{of("firsts"), of("seconds")}) })
	if first, second := reads["firsts"].Load(), reads["seconds"].Load(); first < enough || second == 0 || second > enough/2 {
		t.Errorf("the first type was read %d times and the second %d; want %d, and a few", first, second, enough)
	}
}
