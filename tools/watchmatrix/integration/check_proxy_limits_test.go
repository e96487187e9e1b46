//go:build external

package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"
)

const haproxyConfig = `global
  maxconn 100
  stats socket unix@stats.sock
listen front
  mode http
  bind %[1]s ssl crt both.pem alpn http/1.1
  timeout connect 5s
  timeout client 1h
  timeout server 1h
  server api %[2]s ssl verify none
`

// The timeout and the numbers of workers are Debian's defaults.
const apacheConfig = `ServerName localhost
PidFile apache.pid
ErrorLog apache.log
Listen %[1]s
Protocols %[3]s
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule ssl_module /usr/lib/apache2/modules/mod_ssl.so
LoadModule http2_module /usr/lib/apache2/modules/mod_http2.so
LoadModule proxy_module /usr/lib/apache2/modules/mod_proxy.so
LoadModule proxy_http_module /usr/lib/apache2/modules/mod_proxy_http.so
LoadModule status_module /usr/lib/apache2/modules/mod_status.so
User nobody
Group nogroup
Timeout 300
StartServers 2
MinSpareThreads 25
MaxSpareThreads 75
ThreadsPerChild 25
MaxRequestWorkers 150
SSLEngine on
SSLCertificateFile both.pem
SSLProxyEngine on
SSLProxyCheckPeerName off
<Location /server-status>
  SetHandler server-status
</Location>
ProxyPass /server-status !
ProxyPass / https://%[2]s/
`

func TestNightlyCheckLeavesAProxyToItsOtherUsers(t *testing.T) {
	const mostConnections, longestWait = 40, time.Second
	u := newUser(t)
	c := u.liveCluster("1.33", "3.5.21", "--feature-gates=WatchList=true")
	c.createAll(100, func(i int) string { return crdManifest(fmt.Sprintf("Kind%dx", i), "Cluster") })
	c.createAll(100, func(i int) string {
		return fmt.Sprintf("{apiVersion: example.test/v1, kind: Kind%dx, metadata: {name: one}, spec: {size: 1}}", i)
	})
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	u.Expect(err).NotTo(HaveOccurred())
	u.write("both.pem", string(certificate)+string(key))
	server := gatewayCluster{liveCluster: c, config: c.cluster.Target().Config}.address().Host

	for _, variant := range []struct{ proxy, protocols, flags string }{
		{"haproxy", "", ""}, {"apache", "http/1.1", ""}, {"apache", "h2 http/1.1", ""}, {"haproxy", "", "--write"}, {"apache", "http/1.1", "--write"},
	} {
		address := u.freeAddress()
		line, held := "haproxy -db -f proxy.cfg", u.heldByHAProxy
		u.write("proxy.cfg", fmt.Sprintf(haproxyConfig, address, server))
		if variant.proxy == "apache" {
			line, held = `apache2 -DFOREGROUND -d "$PWD" -f proxy.cfg`, func() int { return u.heldByApache(address) }
			u.write("proxy.cfg", fmt.Sprintf(apacheConfig, address, server, variant.protocols))
		}
		proxy := u.start(`env PATH="$PATH:/usr/sbin" ` + line)
		u.awaitListener(address)
		u.writeKubeconfig("proxied", "https://"+address)

		check := u.start("watchmatrix check --strict --kubeconfig proxied " + variant.flags)
		most, longest, start := 0, time.Duration(0), time.Now()
		for running := true; running && most <= mostConnections; {
			select {
			case <-check.exited:
				running = false
			case <-time.After(100 * time.Millisecond):
				sent := time.Now()
				u.get("https://" + address + "/version")
				longest, most = max(longest, time.Since(sent)), max(most, held())
			}
		}
		t.Logf("%v: %d connections, a wait of %s, %s in all", variant, most, longest, time.Since(start))
		u.Expect(most).To(And(BeNumerically(">", 10), BeNumerically("<=", mostConnections)))
		u.Expect(longest).To(BeNumerically("<", longestWait))
		check.exits(0)
		_ = proxy.process.Process.Signal(syscall.SIGTERM)
		proxy.status()
	}
}

// get is another user's request, on a connection of its own.
func (u *user) get(address string) string {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, address, nil)
	u.Expect(err).NotTo(HaveOccurred())
	response, err := client.Do(request)
	u.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	u.Expect(err).NotTo(HaveOccurred())
	return string(body)
}

func (u *user) counter(name, page string) int {
	found := regexp.MustCompile(`(?m)^` + name + `: (\d+)$`).FindStringSubmatch(page)
	u.Expect(found).NotTo(BeNil(), page)
	count, _ := strconv.Atoi(found[1])
	return count
}

func (u *user) heldByHAProxy() int {
	socket, err := (&net.Dialer{}).DialContext(u.t.Context(), "unix", u.path("stats.sock"))
	u.Expect(err).NotTo(HaveOccurred())
	defer socket.Close()
	u.Expect(io.WriteString(socket, "show info\n")).Error().NotTo(HaveOccurred())
	page, err := io.ReadAll(socket)
	u.Expect(err).NotTo(HaveOccurred())
	return u.counter("CurrConns", string(page))
}

// heldByApache leaves out the request for the page.
func (u *user) heldByApache(address string) int {
	page := u.get("https://" + address + "/server-status?auto")
	return max(u.counter("BusyWorkers", page), u.counter("ConnsTotal", page)) - 1
}
