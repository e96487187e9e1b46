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
	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	frontName = "front"
	// frontStartLimit leaves time for a line that first compiles its proxy.
	frontStartLimit = time.Minute
	// handshakeLimit is for a plain HTTP server, which may wait for more of what it takes for a request.
	handshakeLimit = 3 * time.Second
)

// front is the user's own reverse proxy.
type front struct {
	server
	upstream endpoint
	pair     pki.Pair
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
	pair, err := env.keys.apiCA.Issue(frontName, pki.Identity{User: frontName, Hosts: []string{child.Loopback, "localhost"}})
	if err != nil {
		return nil, err
	}
	trust, err := env.keys.apiCA.ClientTLS(pair)
	if err != nil {
		return nil, err
	}
	f := &front{server: server{environment: env, name: frontName}, upstream: upstream, pair: pair}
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

func (f *front) run(ctx context.Context, trust *tls.Config) error {
	env, err := f.variables()
	if err != nil {
		return err
	}
	asked := f.spec.Cell.Front
	f.process, err = f.supervisor.Start(child.Command{Name: f.name, Shell: asked.Run, Dir: asked.Dir, Env: env})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, frontStartLimit,
		fmt.Errorf("in %s, no request to WATCHMATRIX_LISTEN got the API server's answer", frontStartLimit))
	defer cancel()
	return f.process.Await(ctx, func(ctx context.Context) error { return f.passesRequest(ctx, trust) })
}

// variables have absolute paths, as the front runs in another folder.
func (f *front) variables() ([]string, error) {
	if err := os.MkdirAll(f.logDir(), 0o755); err != nil {
		return nil, fmt.Errorf("making a folder for the front's files: %w", err)
	}
	env := []string{"WATCHMATRIX_LISTEN=" + f.port.Address(), "WATCHMATRIX_UPSTREAM=" + f.upstream.ports[0].Address()}
	for name, path := range map[string]string{
		"WATCHMATRIX_TLS_CERT": f.pair.CertFile, "WATCHMATRIX_TLS_KEY": f.pair.KeyFile, "WATCHMATRIX_CA": f.keys.apiCA.CertFile,
		"KUBECONFIG": f.kubeconfig(directKubeconfig), "WATCHMATRIX_LOG_DIR": f.logDir(),
	} {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("setting %s: %w", name, err)
		}
		env = append(env, name+"="+absolute)
	}
	return env, nil
}

func (f *front) logDir() string { return filepath.Join(f.spec.LogDir, f.name) }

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
	return &rest.Config{Host: port.URL(), BearerToken: f.keys.token, TLSClientConfig: rest.TLSClientConfig{CAData: f.upstream.config.CAData}}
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
