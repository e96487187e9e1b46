//go:build external

package integration

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const (
	// checksEach is how many checks each disturbance gets on each cluster. Every other one writes.
	checksEach, leastPasses = 20, 18
	// checksAtOnce can share a cluster, as each writes a CRD and namespaces of its own.
	checksAtOnce = 5
	// About so many requests are made by a check that only reads, and by one that writes.
	readRequests, writeRequests = 250, 1300
)

// disturbance puts a gateway of that name before the cluster, for the check with that number.
type disturbance func(c gatewayCluster, name string, number int, random *rand.Rand)

func TestNightlyCheckKeepsItsVerdictThroughTransientFaults(t *testing.T) {
	const restart = "a restart"
	for name, disturb := range map[string]disturbance{"503s": someUnavailable, "resets": resets, restart: aRestart} {
		start := func(t *testing.T) gatewayCluster {
			t.Parallel()
			if name == restart {
				return newUser(t).gatewayCluster().restartable()
			}
			return newUser(t).gatewayCluster()
		}
		t.Run(name+" on a healthy cluster", func(t *testing.T) {
			c := start(t)
			statuses := c.checkOften(disturb, func(status int) bool { return status != 0 })
			c.Expect(statuses[0]).To(BeNumerically(">=", leastPasses))
			c.Expect(statuses[0]+statuses[3]).To(Equal(checksEach), "no check may fail")
		})
		t.Run(name+" on a faulty cluster", func(t *testing.T) {
			c := start(t)
			c.breakACRD()
			statuses := c.checkOften(disturb, func(status int) bool { return status != 1 })
			c.Expect(statuses[1]+statuses[3]).To(Equal(checksEach), "no check may pass")
		})
	}
}

// checkOften counts the exit statuses, and logs the checks whose status is unexpected.
func (c gatewayCluster) checkOften(disturb disturbance, unexpected func(status int) bool) map[int]int {
	statuses, resent, retries := map[int]int{}, 0, 0
	for first := 0; first < checksEach; first += checksAtOnce {
		running := map[string]*command{}
		for number := first; number < first+checksAtOnce; number++ {
			name := fmt.Sprint("check-", number)
			disturb(c, name, number, rand.New(rand.NewPCG(1, uint64(number))))
			running[name] = c.check(name, map[bool]string{true: "--write"}[writes(number)])
		}
		for name, check := range running {
			status := check.status()
			if statuses[status]++; unexpected(status) {
				c.t.Log(check.transcript())
			}
			for _, result := range c.cell(name+"-out", "check").Results {
				resent, retries = resent+result.Resent, retries+len(result.Retries)
			}
		}
		// A busy server may still be emptying a CRD whose deletion it has accepted.
		c.Eventually(c.leftovers, 2*time.Minute, time.Second).Should(BeEmpty())
		c.awaitRestart()
	}
	c.t.Logf("exit statuses %v, with %d restarts, %d requests sent again and %d scenarios retried", statuses, c.restarts.Load(), resent, retries)
	c.Expect(resent).To(BeNumerically(">=", checksEach), "the checks were disturbed")
	return statuses
}

func (c gatewayCluster) awaitRestart() {
	c.restarting.Lock()
	defer c.restarting.Unlock()
}

func writes(number int) bool { return number%2 == 1 }

func speaksHTTP2(number int) bool { return number%4 < 2 }

// someUnavailable answers one request in a hundred with a gateway's page.
func someUnavailable(c gatewayCluster, name string, number int, random *rand.Rand) {
	var mu sync.Mutex
	c.gateway(name, speaksHTTP2(number), func(w http.ResponseWriter, _ *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		refused := random.IntN(100) == 0
		if refused {
			http.Error(w, "<html>no healthy upstream</html>", http.StatusServiceUnavailable)
		}
		return refused
	})
}

// resets cuts every connection, each two to five seconds.
func resets(c gatewayCluster, name string, number int, random *rand.Rand) {
	gateway := c.gateway(name, speaksHTTP2(number), func(http.ResponseWriter, *http.Request) bool { return false })
	go func() {
		for {
			select {
			case <-c.t.Context().Done():
				return
			case <-time.After(2*time.Second + time.Duration(random.Int64N(int64(3*time.Second)))):
				gateway.CloseClientConnections()
			}
		}
	}()
}

// aRestart comes at any one of the check's requests, and the checks beside it get that one too. The first ones begin as the port opens.
func aRestart(c gatewayCluster, name string, number int, random *rand.Rand) {
	if number == 0 {
		c.restartUntilThePortOpens()
	}
	requests := readRequests
	if writes(number) {
		requests = writeRequests
	}
	c.gateway(name, speaksHTTP2(number), c.restartsAt(1+random.IntN(requests)))
}

// restartsAt restarts the API server when the gateway gets its nth request.
func (c gatewayCluster) restartsAt(n int) func(http.ResponseWriter, *http.Request) bool {
	var requests atomic.Int64
	return func(http.ResponseWriter, *http.Request) bool {
		if requests.Add(1) == int64(n) {
			c.restart()
		}
		return false
	}
}
