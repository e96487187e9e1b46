package robustness

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

func apiService() suite.Scenario {
	return suite.Scenario{
		ID:        "robustness/api-service",
		Promise:   "While an aggregated API server is killed, paused and delayed, open watches and informers get every change, or a 410.",
		Needs:     []suite.Capability{suite.Write, suite.APIService, suite.Disposable},
		Cost:      suite.Servers,
		OptIn:     true,
		Exercises: []report.Setting{"seed", "duration"},
		Run: func(t *suite.T) {
			service := t.Target.APIService
			if t.Subject(); service.Process == nil {
				t.Skipf("faults reach an aggregated API server only on the process backend, and without --keep")
			}
			seed, duration := t.Seed(), cmp.Or(t.Target.Random.Duration, longestRound)
			t.Notef("the seed is %d", seed)
			faults := apiServiceFaults{service: service, random: rand.New(rand.NewPCG(uint64(seed), 0))}
			tests := []func(*suite.T){faults.kill, faults.pause, faults.delay}
			count := 0
			for began := time.Now(); time.Since(began) < duration; count += len(tests) {
				for _, n := range faults.random.Perm(len(tests)) {
					// Each has clients and a write log of its own, which bounds what a long run keeps.
					result := t.Probe(t.Context(), tests[n])
					for _, reason := range result.Retries {
						t.Notef("a fault was begun again: %s", reason)
					}
					t.Adopt(result)
				}
			}
			t.Notef("%d faults were injected", count)
		},
	}
}

type apiServiceFaults struct {
	service *target.APIService
	random  *rand.Rand
	// keepsData is set once the server is known to. Until then no write may span a kill, as it would pass for one that was kept.
	keepsData bool
}

func (f *apiServiceFaults) server() target.Server {
	return target.Server{Name: "the aggregated API server", Process: f.service.Process}
}

func (f *apiServiceFaults) kill(t *suite.T) {
	clients := t.Objects().Follow()
	f.keepsData = clients.ExpectThroughRestart(func() {
		if fault := testbed.Kill(f.server()); f.keepsData {
			underChurn(clients, func() { f.hold(t, fault) })
		} else {
			f.hold(t, fault)
		}
	})
}

func (f *apiServiceFaults) pause(t *suite.T) { f.expectUnharmed(t, testbed.Pause(f.server())) }

func (f *apiServiceFaults) delay(t *suite.T) {
	by := time.Duration(f.random.Int64N(int64(longestDelay))).Round(time.Millisecond)
	f.expectUnharmed(t, testbed.Delay("the traffic from "+f.server().Name, by, f.service.Responses))
}

func (f *apiServiceFaults) expectUnharmed(t *suite.T, fault testbed.Fault) {
	clients := t.Objects().Follow()
	underChurn(clients, func() { f.hold(t, fault) })
	clients.ExpectWritesSurvived()
	clients.ExpectCurrent()
}

// hold heals the fault however the scenario ends, as later ones need the server.
func (f *apiServiceFaults) hold(t *suite.T, fault testbed.Fault) {
	inject(t, fault)
	defer func() { t.Must(fault.Heal(t.Context()), "healing the fault") }()
	t.Sleep(shortestFault + time.Duration(f.random.Int64N(int64(longestFault-shortestFault))))
}

func underChurn(clients *trial.Followers, fault func()) {
	churn := clients.Objects.Churn(trial.Load{AllLocations: true, ThroughErrors: true})
	churn.Await(suite.Burst)
	fault()
	churn.Await(suite.Burst)
	churn.Stop()
}
