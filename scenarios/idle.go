package scenarios

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// idleTime is above the minute between bookmarks, which the server's timers stretch by up to 3 s.
const idleTime = 65 * time.Second

func idle() Scenario {
	return Scenario{
		ID:          "consistent-watch/idle",
		Promise:     "A watch with nothing to send outlives the minute between bookmarks.",
		Background:  true,
		ReadOnly:    true,
		defaultWith: "front",
		run: func(s *stage) {
			// In HTTP/2, pings and other requests keep the connection busy, which hides a TCP balancer's timeout.
			http1 := rest.CopyConfig(s.target.Config)
			http1.NextProtos = []string{"http/1.1"}
			own := s.connect(http1)
			s.Together(func() { s.expectIdleSurvives(s.session.client) }, func() { s.expectIdleSurvives(own) })
		},
	}
}

func namespacesAt(client *wire.Client) wire.Collection {
	return wire.Collection{Client: client, Resource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
}

// expectIdleSurvives needs no write: that the server's own end of a watch arrives shows that the way was still open.
func (s *stage) expectIdleSurvives(client *wire.Client) {
	namespaces, query := namespacesAt(client), wire.Query{Fields: "metadata.name=watchmatrix-absent"}
	list := s.Ask(namespaces, query, trial.ListLimit, namespaces.List)
	s.Answered(list.Seen, list.Err, list.Answered)
	query.RV = list.RV.String()
	open := func(timeout time.Duration, reconnect wire.Reconnect) *trial.Tap {
		query.Timeout = timeout
		watch := s.Tap(namespaces, query, reconnect)
		watch.ExpectHeaders()
		return watch
	}

	// A timeout cuts the two at the same age, and a passing disturbance at the same moment.
	const apart = 3 * time.Second
	first := open(idleTime, wire.Never)
	open(apart, wire.Once).ExpectTimeout(apart, trial.Soon)
	watches := []*trial.Tap{first, open(idleTime, wire.Never)}

	var cut []*trial.Tap
	for _, watch := range watches {
		if !watch.Await(idleTime+trial.Patience, func(r wire.Recording) bool { return errors.Is(r.Err, wire.ErrClosed) }) {
			watch.ExpectNoError()
			s.Failf(watch.Seen(), violation.IdleCut, "the server ended a quiet watch after %s, and its client was never told", idleTime)
		}
		if age(watch) < idleTime-time.Second || wire.Disturbed(watch.Recording().Err) {
			cut = append(cut, watch)
		}
	}
	const message = "a quiet watch was cut after %s, though it had asked for %s"
	if slices.Equal(cut, watches) && (age(cut[0])-age(cut[1])).Abs() < apart/3 {
		s.Failf(first.Seen(), violation.IdleCut, message, trial.Round(age(first)), idleTime)
	} else if len(cut) > 0 {
		s.Suspectf(cut[0].Seen(), violation.IdleCut, message, trial.Round(age(cut[0])), idleTime)
	}
}

// age is how long a watch that has ended was open.
func age(watch *trial.Tap) time.Duration {
	r := watch.Recording()
	return r.Ended.Sub(r.Held)
}
