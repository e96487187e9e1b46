package kind

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	pingTimeout = time.Second
	askTimeout  = 30 * time.Second
)

// health notices that a server has died, also when the kubelet has started it again.
type health struct {
	mu      sync.Mutex
	servers []*watched
	// confirmed says that the node listed the processes after their present connections were made.
	confirmed bool
	// suspended is set while a scenario kills the servers itself. Their other deaths are then left to its testbed.
	suspended bool
}

// watched is a server's process in the node, and a connection to it that is kept open.
type watched struct {
	name      server
	pid       string
	url       string
	transport *http.Transport
}

func (c *kindCluster) startHealth(ctx context.Context) error {
	adminTLS, err := rest.TLSConfigFor(c.admin)
	if err != nil {
		return fmt.Errorf("reading the administrator's certificate: %w", err)
	}
	watch := func(name server, url string, config *tls.Config) *watched {
		return &watched{name: name, url: url + "/version", transport: &http.Transport{TLSClientConfig: config}}
	}
	c.health.servers = []*watched{watch(etcdServer, c.ports.etcd.URL(), c.etcdTLS.Clone()), watch(apiServer, c.admin.Host, adminTLS)}
	for _, s := range c.health.servers {
		if s.pid, err = c.pidOf(ctx, s.name); err != nil {
			return fmt.Errorf("finding the process of %s: %w\n%s", s.name, err, c.lastLines(ctx, s.name))
		}
		if err := c.confirmFlags(ctx, s.name, s.pid); err != nil {
			return err
		}
	}
	return nil
}

func (c *kindCluster) pidOf(ctx context.Context, s server) (string, error) {
	return c.node.exec(ctx, "pgrep", "--oldest", "--exact", string(s))
}

func (h *health) suspend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.suspended = true
}

func (h *health) resume() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.suspended = false
}

// follow watches the process that has taken the place of a killed one.
func (h *health) follow(name server, pid string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.servers {
		if s.name == name {
			s.pid, h.confirmed = pid, false
		}
	}
}

// nodeHealth seldom asks the engine. That is too slow to do every few seconds,
// and needless while each server answers on its old connection: none outlives its process.
func (c *kindCluster) nodeHealth(ctx context.Context) error {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.suspended {
		return nil
	}
	for _, s := range h.servers {
		h.confirmed = s.answersOnOldConnection(ctx) && h.confirmed
	}
	if h.confirmed {
		return nil
	}
	err := c.firstDeath(ctx, h.servers)
	h.confirmed = err == nil
	return err
}

// firstDeath names the first of the servers whose process is gone. The caller holds the lock.
func (c *kindCluster) firstDeath(ctx context.Context, servers []*watched) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	alive, err := c.node.exec(ctx, "ps", "-e", "-o", "pid=,stat=")
	if err != nil {
		return fmt.Errorf("the node %s does not answer: %w", c.node.name(), err)
	}
	for _, s := range servers {
		if !isRunning(alive, s.pid) {
			return fmt.Errorf("%s died\n%s", s.name, c.lastLines(ctx, s.name))
		}
	}
	return nil
}

// deathOf is for servers that no fault keeps down.
func (c *kindCluster) deathOf(ctx context.Context, names ...server) error {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	return c.firstDeath(ctx, slices.DeleteFunc(slices.Clone(c.health.servers), func(s *watched) bool { return !slices.Contains(names, s.name) }))
}

func isRunning(processes, pid string) bool {
	for line := range strings.Lines(processes) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == pid {
			return !strings.HasPrefix(fields[1], "Z")
		}
	}
	return false
}

func (w *watched) answersOnOldConnection(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var old atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { old.Store(info.Reused) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url, nil)
	if err != nil {
		return false
	}
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && old.Load()
}

func (h *health) close() {
	for _, s := range h.servers {
		s.transport.CloseIdleConnections()
	}
}
