package kind

import (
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
	// toAPIServer is from within the node, as from its kubelet.
	toAPIServer scenarios.Gate

	mu  sync.Mutex
	err error
}

// nodeAsTestbed lets the node's servers die until the testbed is stopped.
func (c *kindCluster) nodeAsTestbed(ctx context.Context) (*scenarios.Testbed, error) {
	ctx = context.WithoutCancel(ctx)
	f := &nodeFaults{kindCluster: c}
	f.run = func(script string) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		_, err := c.node.exec(ctx, "sh", "-ec", script)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.err == nil && err != nil {
			f.err = fmt.Errorf("injecting or healing a fault in the node: %w", err)
		}
	}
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
		Health:     f.failure,
		Stop:       sync.OnceFunc(func() { c.resumeHealth(ctx) }),
		LogDir:     c.spec.LogDir,
	}, nil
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
	client, err := rest.HTTPClientFor(p.admin)
	if err != nil {
		return err
	}
	ready := child.Answers(client, p.admin.Host+"/readyz")
	if p.name == etcdServer {
		ready = func(ctx context.Context) error { _, err := p.pidOf(ctx, p.name); return err }
	}
	err = wait.PollUntilContextTimeout(ctx, time.Second/2, restartLimit, false, func(ctx context.Context) (bool, error) { return ready(ctx) == nil, nil })
	if err != nil {
		return fmt.Errorf("waiting for the kubelet to start %s again: %w\n%s", p.name, err, p.lastLines(ctx, p.name))
	}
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
