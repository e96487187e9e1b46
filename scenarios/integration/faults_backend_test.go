package integration

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// backendFault breaks the further servers that a scenario starts, which the proxy before the cell's own does not reach.
type backendFault struct {
	id        report.ScenarioID
	cell      matrix.Cell
	inject    func(*scenarios.Target)
	violation report.Violation
	cause     report.CauseID
	message   string
}

// backendFaults are run by make test-slow. matrix/incidents.yaml has the faults that a cell's settings can make.
func backendFaults(t *testing.T) map[string]backendFault {
	atReplica := func(fault transportFault) func(*scenarios.Target) {
		return func(target *scenarios.Target) {
			target.Replicas = faultyReplicas{Replicas: target.Replicas, fault: fault}
		}
	}
	return map[string]backendFault{
		"a restore in mid-upgrade": {
			id: "upgrade/rolling",
			inject: func(target *scenarios.Target) {
				afterFirstMember(target, func(ctx context.Context, u scenarios.Upgrade) error { return u.Restore(ctx) })
			},
			violation: v.LostWrite, cause: "upgrade-unsafe", message: "is not listed",
		},
		"a stale list from a replica": {
			id: "wildcard/replicas", inject: atReplica(answerFromTheLaggingCache),
			violation: v.StaleList, cause: "list-altered", message: "older than was asked for",
		},
		"an event that a replica loses": {
			id: "wildcard/replicas", inject: atReplica(dropFirstUpdate),
			violation: v.LostEvent, cause: "events-altered", message: "MODIFIED .* never came",
		},
		"an event that is lost while versions are mixed": {
			id: "upgrade/apiserver",
			// The servers are replaced by the same release, which spares a build. matrix/stacks.yaml has the real step.
			cell: matrix.Cell{Upgrade: matrix.Upgrade{Kubernetes: parseVersion(t, "1.33")}},
			inject: func(target *scenarios.Target) {
				target.Upgrades = wrappedUpgrades{target.Upgrades, func(u scenarios.Upgrade) scenarios.Upgrade { return &lossyWhileMixed{Upgrade: u} }}
			},
			violation: v.LostEvent, cause: "events-altered", message: `^after upgrading API server 1, at API server 2 \(1.33`,
		},
		// matrix/stacks.yaml has the real store that freezes.
		"a frozen cache": {
			id:        "load/burst",
			inject:    func(target *scenarios.Target) { target.Config.Wrap(transportFault(answerFromAFrozenCache).wrap) },
			violation: v.CacheFrozen, cause: "cache-frozen", message: "^after burst 1, the cache has stood at 1 ",
		},
	}
}

// wrappedUpgrades changes each control plane that it starts.
type wrappedUpgrades struct {
	scenarios.Upgrades
	wrap func(scenarios.Upgrade) scenarios.Upgrade
}

func (w wrappedUpgrades) StartUpgrade(ctx context.Context, kind scenarios.UpgradeKind) (scenarios.Upgrade, error) {
	upgrade, err := w.Upgrades.StartUpgrade(ctx, kind)
	return w.wrap(upgrade), err
}

// faultyUpgrade is an upgrade with a fault after its first member.
type faultyUpgrade struct {
	scenarios.Upgrade
	fault func(context.Context, scenarios.Upgrade) error
}

func afterFirstMember(target *scenarios.Target, fault func(context.Context, scenarios.Upgrade) error) {
	target.Upgrades = wrappedUpgrades{target.Upgrades, func(u scenarios.Upgrade) scenarios.Upgrade { return faultyUpgrade{u, fault} }}
}

func (b faultyUpgrade) UpgradeMember(ctx context.Context, n int, version string) error {
	if err := b.Upgrade.UpgradeMember(ctx, n, version); err != nil || n > 0 {
		return err
	}
	return b.fault(ctx, b.Upgrade)
}

// faultyReplicas is replicas whose clients' requests go through a fault.
type faultyReplicas struct {
	scenarios.Replicas
	scenarios.Replica
	fault transportFault
}

func (m faultyReplicas) StartReplica(ctx context.Context) (_ scenarios.Replica, err error) {
	m.Replica, err = m.Replicas.StartReplica(ctx)
	return m, err
}

func (m faultyReplicas) Config() *rest.Config {
	config := m.Replica.Config()
	config.Wrap(m.fault.wrap)
	return config
}

func answerFromAFrozenCache(request *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
	if request.URL.Query().Get("resourceVersion") != "0" {
		return forward()
	}
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "application/json")
	_, err := answer.WriteString(`{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[]}`)
	return answer.Result(), err
}

func answerFromTheLaggingCache(request *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
	if query := request.URL.Query(); query.Has("resourceVersionMatch") && !query.Has("watch") {
		request.URL.RawQuery = "resourceVersion=0"
	}
	return forward()
}

func dropFirstUpdate(request *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
	response, err := forward()
	if err != nil || !request.URL.Query().Has("watch") {
		return response, err
	}
	body := response.Body
	reader, writer := io.Pipe()
	response.Body = reader
	go func() {
		defer body.Close()
		defer writer.Close()
		dropped := false
		for lines := bufio.NewScanner(body); lines.Scan(); {
			if !dropped && bytes.HasPrefix(lines.Bytes(), []byte(`{"type":"MODIFIED"`)) {
				dropped = true
			} else if _, err := io.WriteString(writer, lines.Text()+"\n"); err != nil {
				return
			}
		}
	}()
	return response, nil
}

// lossyWhileMixed is a pair whose old server loses an event, but only beside a new one.
type lossyWhileMixed struct {
	scenarios.Upgrade
	mixed atomic.Bool
}

func (l *lossyWhileMixed) RestartAPIServer(ctx context.Context, n int, version string) error {
	l.mixed.Store(n == 0)
	return l.Upgrade.RestartAPIServer(ctx, n, version)
}

func (l *lossyWhileMixed) APIServers() []*rest.Config {
	replicas := l.Upgrade.APIServers()
	replicas[1].Wrap(transportFault(dropFirstUpdate).when(func(*http.Request) bool { return l.mixed.Load() }).wrap)
	return replicas
}
