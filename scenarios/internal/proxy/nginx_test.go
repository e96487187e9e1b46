//go:build external

package proxy_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

func TestStacksGatewayPagesAreThoseOfNginx(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	socket := filepath.Join(dir, "s")
	config := `daemon off; master_process off; pid pid; events {} http { access_log off; server_tokens off;
		client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; scgi_temp_path t; uwsgi_temp_path t;
		server { listen unix:` + socket + `; location /502 { proxy_pass http://unix:/nobody-listens; } location /503 { return 503; } } }`
	g.Expect(os.WriteFile(filepath.Join(dir, "conf"), []byte(config), 0o600)).To(Succeed())
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	server := exec.CommandContext(t.Context(), "nginx", "-e", "stderr", "-p", dir, "-c", "conf")
	g.Expect(server.Start()).To(Succeed())
	t.Cleanup(func() { _ = server.Wait() })
	g.Eventually(socket, time.Minute).Should(BeAnExistingFile())
	nginx := &rest.Config{Host: "http://localhost", Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}

	for _, code := range []int{http.StatusBadGateway, http.StatusServiceUnavailable} {
		path := fmt.Sprint("/", code)
		g.Expect(get(t, refusing(t, nginx, proxy.GatewayPage(code)), path, "")).To(Equal(get(t, nginx, path, "")))
	}
}
