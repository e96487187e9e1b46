package process

import (
	"context"
	"slices"
	"sync"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// controllerManager runs only the controllers without which a deletion does not end.
type controllerManager struct {
	server
	mu sync.Mutex
}

// needsGarbageCollector holds where a program is judged by its work. kcp has no such program.
func needsGarbageCollector(cell matrix.Cell) bool {
	selected, _ := cluster.Scenarios(cell) // Whoever runs them reports a bad selection.
	needs := func(s scenarios.Scenario) bool { return s.Requires(scenarios.CapabilityGarbageCollector) }
	return cell.KCP.IsZero() && (cell.Client.Verify != "" || slices.ContainsFunc(selected, needs))
}

func controllerManagerProgram(ctx context.Context, spec cluster.Spec) (binaries.Binary, error) {
	return spec.Binaries.Get(ctx, binaries.KubeControllerManager, spec.Cell.Kubernetes)
}

// start does nothing if it runs. It does not wait, as only a collected object shows that it is ready.
func (m *controllerManager) start(ctx context.Context) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process != nil {
		return nil
	}
	if m.program, err = controllerManagerProgram(ctx, m.spec); err != nil {
		return err
	}
	return m.spawn([]string{
		"--kubeconfig=" + m.kubeconfig(directKubeconfig),
		"--controllers=garbage-collector-controller,namespace-controller,persistentvolumeclaim-protection-controller",
		"--leader-elect=false", "--secure-port=0",
		// It collects for all instances of the program at once.
		"--kube-api-qps=500", "--kube-api-burst=1000",
	})
}
