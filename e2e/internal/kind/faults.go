package kind

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// restartLimit covers an API server that the kubelet starts more than once, as its store fails it meanwhile.
const restartLimit = 3 * time.Minute

// nodeFaults injects faults into the node's own servers, with commands in the node.
type nodeFaults struct {
	*kindCluster
	// run runs a script, also once the scenario has been cancelled, as a fault must be healed all the same.
	run func(script string)
	// expectAlive notes the death of any of the servers, before a fault or the kubelet hides it.
	expectAlive func(...server)
	// toAPIServer is from within the node, as from its kubelet.
	toAPIServer scenarios.Gate

	mu sync.Mutex
	// err is the first fault that could not be injected or healed, and death the first server that died by itself.
	err, death error
}

// nodeAsTestbed lets faults kill the node's servers until the testbed is stopped.
func (c *kindCluster) nodeAsTestbed(ctx context.Context) (*scenarios.Testbed, error) {
	ctx = context.WithoutCancel(ctx)
	f := &nodeFaults{kindCluster: c}
	f.run = func(script string) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		if _, err := c.node.exec(ctx, "sh", "-ec", script); err != nil {
			f.keepFirst(&f.err, fmt.Errorf("injecting or healing a fault in the node: %w", err))
		}
	}
	f.expectAlive = func(names ...server) { f.keepFirst(&f.death, c.deathOf(ctx, names...)) }
	toStore, fromStore := f.firewall("to-etcd", "--dport 2379"), f.firewall("from-etcd", "--sport 2379")
	f.toAPIServer = f.firewall("to-apiserver", "--dport 6443")
	if err := f.failure(); err != nil {
		return nil, err
	}
	c.health.suspend()
	return &scenarios.Testbed{
		OneNode:    true,
		Members:    []scenarios.Member{{Server: f.server(etcdServer), Etcd: c}},
		APIServers: []scenarios.APIServer{{Server: f.server(apiServer), Config: rest.CopyConfig(c.admin), ToStore: toStore, FromStore: fromStore}},
		Health:     f.testbedHealth,
		Stop:       sync.OnceFunc(func() { f.stop(ctx) }),
		LogDir:     c.spec.LogDir,
	}, nil
}

func (f *nodeFaults) testbedHealth() error {
	f.expectAlive(servers()...)
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.err, f.death)
}

// stop hands the servers back to the cell. A death that the cell saw too would cost the scenario its result.
func (f *nodeFaults) stop(ctx context.Context) {
	defer f.health.resume()
	f.mu.Lock()
	reported := f.err == nil && f.death != nil
	f.mu.Unlock()
	if reported {
		for _, s := range servers() {
			_ = staticPod{f, s}.await(ctx, askTimeout) // one that stays down is the cell's error
		}
	}
}

func (f *nodeFaults) keepFirst(kept *error, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*kept = cmp.Or(*kept, err)
}

func (f *nodeFaults) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *nodeFaults) server(name server) scenarios.Server {
	return scenarios.Server{Name: string(name), Process: staticPod{f, name}}
}

// staticPod implements scenarios.Process.
type staticPod struct {
	*nodeFaults
	name server
}

func (p staticPod) signal(name string) string {
	// A server that has exited by itself cannot be signalled, and the kubelet starts it again.
	return fmt.Sprintf("pkill -%s --exact %s || [ $? = 1 ]", name, p.name)
}

func (p staticPod) Pause()  { p.run(p.signal("STOP")) }
func (p staticPod) Resume() { p.run(p.signal("CONT")) }

// Kill takes the manifest away, so that the kubelet leaves the server down. It then removes the pod's logs, which are kept.
func (p staticPod) Kill() {
	p.expectAlive(p.name)
	p.run(fmt.Sprintf(`for log in /var/log/pods/kube-system_%[1]s-*/%[1]s/*.log; do
			kept=%[3]s/$(echo "$log" | cut -d _ -f 2,3 | cut -d / -f 1); mkdir -p "$kept"; cp --preserve=timestamps "$log" "$kept" || true
		done
		mv /etc/kubernetes/manifests/%[1]s.yaml /etc/kubernetes; %[2]s`, p.name, p.signal("KILL"), killedLogsDir))
}

// Start makes it a new pod by an annotation. The old one would be started ever later, as one that keeps crashing.
func (p staticPod) Start(ctx context.Context) error {
	if p.name == etcdServer {
		// The kubelet first replaces the mirror pod, and an API server with no store lets each such request hang for 34 s.
		p.toAPIServer.Cut()
		defer p.toAPIServer.Open()
	}
	p.run(fmt.Sprintf(`cd /etc/kubernetes; sed -i '/^    started-at:/d; s/^  annotations:$/&\n    started-at: "%d"/' %[2]s.yaml; mv %[2]s.yaml manifests`,
		time.Now().UnixNano(), p.name))
	if err := p.failure(); err != nil {
		return err
	}
	p.keepFirst(&p.err, p.await(ctx, restartLimit))
	if p.name == etcdServer {
		// The new pod has a second log if etcd died before its process was seen. Unlike an API server, it has no reason to.
		const script = `cd "$(ls -td /var/log/pods/kube-system_etcd-* | head -n 1)/etcd"; [ -s 0.log ] && [ -e 1.log ]`
		if _, err := p.node.exec(ctx, "sh", "-ec", script); err == nil {
			p.keepFirst(&p.death, fmt.Errorf("etcd died as it started\n%s", p.lastLines(ctx, p.name)))
		}
	}
	return p.failure()
}

// await has the cell's health follow the process that the kubelet starts. An API server's must be ready.
func (p staticPod) await(ctx context.Context, limit time.Duration) error {
	client, err := rest.HTTPClientFor(p.admin)
	if err != nil {
		return err
	}
	var pid string
	err = wait.PollUntilContextTimeout(ctx, time.Second/2, limit, false, func(ctx context.Context) (bool, error) {
		if p.name == etcdServer || child.Answers(client, p.admin.Host+"/readyz")(ctx) == nil {
			pid, _ = p.pidOf(ctx, p.name) // there is none until the kubelet has started it
		}
		return pid != "", nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the kubelet to start %s again: %w\n%s", p.name, err, p.lastLines(ctx, p.name))
	}
	p.health.follow(p.name, pid)
	return nil
}

// firewall is one direction between two programs of the node, which meet on its loopback.
func (f *nodeFaults) firewall(chain, port string) scenarios.Gate {
	f.run(fmt.Sprintf("iptables -w -F %[1]s 2>/dev/null || { iptables -w -N %[1]s; iptables -w -I INPUT -i lo -p tcp %[2]s -j %[1]s; }", chain, port))
	return firewall{f, chain}
}

// firewall implements scenarios.Gate.
type firewall struct {
	*nodeFaults
	chain string
}

// Hold drops packets. TCP sends them again, in order.
func (w firewall) Hold() { w.run("iptables -w -A " + w.chain + " -j DROP") }
func (w firewall) Cut() {
	w.run("iptables -w -I " + w.chain + " -p tcp -j REJECT --reject-with tcp-reset")
}
func (w firewall) Open() { w.run("iptables -w -F " + w.chain) }
