package process

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	frontName = "front"
	// handshakeLimit is for a plain HTTP server, which may wait for more of what it takes for a request.
	handshakeLimit = 3 * time.Second
)

// front is the user's own reverse proxy.
type front struct {
	userServer
	upstream endpoint
	// plain is set if it serves no TLS. Clients send no token to such an address, so they come in by secured.
	plain   bool
	secured *relay.Relay
}

func frontDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return cell.Front.Run != "" },
		settings: []report.Setting{"front"},
		start:    startFront,
	}
}

func startFront(ctx context.Context, env *environment, upstream endpoint) (component, error) {
	asked := env.spec.Cell.Front
	f := &front{userServer: userServer{server: server{environment: env, name: frontName}, line: asked.Run, lineDir: asked.Dir}, upstream: upstream}
	if err := errors.Join(f.issue(), os.WriteFile(f.upstreamCA(), upstream.config.CAData, 0o600)); err != nil {
		return nil, fmt.Errorf("writing the front's certificates: %w", err)
	}
	trust, err := env.keys.apiCA.ClientTLS(f.pair)
	if err != nil {
		return nil, err
	}
	err = child.WithPorts(ctx, 1, func(ports []child.Port) error {
		f.port = ports[0]
		return f.run(ctx, &tls.Config{RootCAs: trust.RootCAs, MinVersion: tls.VersionTLS12})
	})
	if err == nil && f.plain {
		f.secured, err = relay.Start(ctx, relay.To(f.port.Address()), &tls.Config{Certificates: trust.Certificates, MinVersion: tls.VersionTLS12})
	}
	if err != nil {
		f.stop()
	}
	return f, err
}

func (f *front) upstreamCA() string { return filepath.Join(f.dir, "upstream-ca.crt") }

func (f *front) run(ctx context.Context, trust *tls.Config) error {
	if err := f.spawnLine("WATCHMATRIX_UPSTREAM="+f.upstream.ports[0].Address(), "WATCHMATRIX_CA="+f.upstreamCA()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lineStartLimit,
		fmt.Errorf("in %s, no request to WATCHMATRIX_LISTEN got the API server's answer", lineStartLimit))
	defer cancel()
	return f.process.Await(ctx, func(ctx context.Context) error { return f.passesRequest(ctx, trust) })
}

// passesRequest finds out whether the front speaks TLS, and asks through it for what only the token may read.
func (f *front) passesRequest(ctx context.Context, trust *tls.Config) error {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakeLimit}, Config: trust}
	connection, err := dialer.DialContext(ctx, "tcp", f.port.Address())
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; serve with WATCHMATRIX_TLS_CERT and WATCHMATRIX_TLS_KEY, or plain HTTP", err)
	}
	config := f.configAt(f.port)
	if f.plain = err != nil; f.plain {
		config.Host = "http://" + f.port.Address()
	} else {
		connection.Close()
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return fmt.Errorf("making a client for the front: %w", err)
	}
	defer client.CloseIdleConnections()
	// The token would go along to wherever a redirect leads.
	probe := http.Client{Transport: client.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	_, err = child.Get(ctx, &probe, config.Host+"/api/v1/namespaces/default")
	if err != nil && strings.Contains(err.Error(), "system:anonymous") {
		return fmt.Errorf("%w; pass the Authorization header on", err)
	}
	return err
}

func (f *front) configAt(port child.Port) *rest.Config {
	return &rest.Config{Host: port.URL(), BearerToken: f.keys.token, TLSClientConfig: rest.TLSClientConfig{CAData: f.keys.apiCA.RESTClientTLS(f.pair).CAData}}
}

func (f *front) endpoint() endpoint {
	port := f.port
	if f.secured != nil {
		port = f.secured.Port()
	}
	return endpoint{ports: []child.Port{port}, config: f.configAt(port)}
}

func (f *front) describe() report.Component {
	name := "proxy with TLS"
	if f.plain {
		name = "proxy with plain HTTP"
	}
	return report.Component{Role: report.RoleFront, Name: name}
}

// DetachedKubeconfig goes past a plain front, as the relay before it ends with this process.
func (c *controlPlane) DetachedKubeconfig() string {
	if f := componentOf[*front](c.stack); f != nil && f.plain {
		return c.kubeconfig(directKubeconfig)
	}
	return c.Kubeconfig()
}

func (f *front) addCapabilities(target *scenarios.Target) { target.Direct = f.upstream.config }

func (f *front) stop() {
	f.server.stop()
	if f.secured != nil {
		f.secured.Close()
	}
}

// FrontOf starts the cell's reverse proxy before the API server of another backend, at that port of the loopback.
// The token is an administrator's.
func FrontOf(ctx context.Context, spec cluster.Spec, port child.Port, admin *rest.Config, token string) (cluster.Cluster, error) {
	c, err := newControlPlane(spec, filepath.Join(spec.StateDir, frontName))
	if err != nil {
		return nil, err
	}
	c.keys.token = token
	if err := c.writeKubeconfig(directKubeconfig, admin); err != nil {
		return nil, err
	}
	return c, c.run(ctx, definition{start: func(ctx context.Context, env *environment, _ endpoint) (component, error) {
		return startFront(ctx, env, endpoint{ports: []child.Port{port}, config: admin})
	}})
}
