package proxy_test

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	watchPath = configMaps + "?watch=1"
	anEvent   = `{"type":"ADDED","object":{"kind":"ConfigMap","metadata":{"name":"日本"}}}` + "\n"
)

// fakeServer stands in for a server that sends what 1.33 does not. Like that, it prefers HTTP/2.
func fakeServer(t *testing.T, handler http.HandlerFunc) *rest.Config {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

func faultless(t *testing.T, server *rest.Config) *rest.Config {
	proxied, _ := startProxy(t, server, func(c *proxy.Call) {
		if c.IsWatch() {
			relay((*proxy.Stream).Send)(c)
		} else {
			c.Forward(nil)
		}
	})
	return proxied
}

// fetch leaves the body as it came, and reads it to its end.
func fetch(t *testing.T, to *rest.Config, path string, header http.Header) (got struct {
	Header, Trailer http.Header
	Body            string
}, err error,
) {
	g := NewWithT(t)
	client, err := rest.HTTPClientFor(to)
	g.Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, to.Host+path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Header.Del("Date")
	got.Header, got.Trailer, got.Body = response.Header, response.Trailer, string(body)
	return got, err
}

// compressing writes as Kubernetes 1.37 does, or with one member, as a reverse proxy does.
func compressing(memberPerFlush bool, flushes ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", string(wire.JSON))
		if r.Header.Get("Accept-Encoding") != "gzip" {
			fmt.Fprint(w, strings.Join(flushes, ""))
			_ = http.NewResponseController(w).Flush()
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for i, events := range flushes {
			fmt.Fprint(zipper, events)
			if _ = zipper.Flush(); memberPerFlush || i == len(flushes)-1 {
				_ = zipper.Close()
				zipper.Reset(w)
			}
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func members(t *testing.T, body string) (contents []string) {
	for compressed := strings.NewReader(body); compressed.Len() > 0; {
		member, err := gzip.NewReader(compressed)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		member.Multistream(false)
		content, err := io.ReadAll(member)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		contents = append(contents, string(content))
	}
	return contents
}

func TestAGzipStreamKeepsItsMembers(t *testing.T) {
	acceptsGzip := http.Header{"Accept-Encoding": {"gzip"}}
	for name, handler := range map[string]http.HandlerFunc{
		"a member for each flush": compressing(true, anEvent+anEvent+anEvent, anEvent, anEvent+anEvent),
		"one member":              compressing(false, anEvent+anEvent, anEvent, anEvent),
		"a member of over 64 KiB": compressing(true, strings.Repeat(anEvent, 2000), anEvent),
		"no event":                compressing(true),
	} {
		t.Run(name, func(t *testing.T) {
			g, server := NewWithT(t), fakeServer(t, handler)
			theirs, err := fetch(t, server, watchPath, acceptsGzip)
			g.Expect(err).NotTo(HaveOccurred())
			ours, err := fetch(t, faultless(t, server), watchPath, acceptsGzip)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(ours.Header).To(Equal(theirs.Header))
			g.Expect(members(t, ours.Body)).To(Equal(members(t, theirs.Body)))
		})
	}
}

func TestFaultsGoIntoAGzipStream(t *testing.T) {
	g, server := NewWithT(t), fakeServer(t, compressing(true, anEvent, anEvent))
	unzipped := func(proxied *rest.Config) (string, error) {
		response, err := send(t, proxied, http.MethodGet, watchPath, wire.JSON, "")
		g.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		g.Expect(response.Uncompressed).To(BeTrue(), "the stream was to be compressed")
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	g.Expect(unzipped(failing(t, server, proxy.Expired(1, 2)))).To(And(HavePrefix(`{"type":"ERROR"`), HaveSuffix(`"code":410}}`+"\n")))

	splitting, _ := startProxy(t, server, relay((*proxy.Stream).SendInPieces))
	g.Expect(unzipped(splitting)).To(Equal(anEvent + anEvent))

	cutting, _ := startProxy(t, server, relay((*proxy.Stream).Cut))
	half, err := unzipped(cutting)
	g.Expect(err).To(MatchError(syscall.ECONNRESET))
	g.Expect(half).To(Equal(anEvent[:len(anEvent)/2]))
}

// dial sends a request in HTTP/1.1, and gives the connection itself.
func dial(t *testing.T, to *rest.Config, method, path, headers string) *bufio.ReadWriter {
	g := NewWithT(t)
	secure, err := rest.TLSConfigFor(to)
	g.Expect(err).NotTo(HaveOccurred())
	connection, err := (&tls.Dialer{Config: secure}).DialContext(t.Context(), "tcp", strings.TrimPrefix(to.Host, "https://"))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = connection.Close() })
	fmt.Fprintf(connection, "%s %s HTTP/1.1\r\nHost: proxy\r\n%s\r\n\r\n", method, path, headers)
	return bufio.NewReadWriter(bufio.NewReader(connection), bufio.NewWriter(connection))
}

// A client that takes each chunk for one event breaks on a real server, and so must here.
func TestEventsThatCameTogetherStayInOneChunk(t *testing.T) {
	proxied := faultless(t, fakeServer(t, compressing(true, anEvent+anEvent)))
	raw, _ := io.ReadAll(dial(t, proxied, http.MethodGet, watchPath, "Connection: close"))
	NewWithT(t).Expect(string(raw)).To(ContainSubstring(anEvent + anEvent))
}

func TestUpgradesPass(t *testing.T) {
	proxied := faultless(t, fakeServer(t, func(w http.ResponseWriter, r *http.Request) {
		connection, buffers, err := http.NewResponseController(w).Hijack()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		defer connection.Close()
		fmt.Fprintf(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
		line, _ := buffers.ReadString('\n')
		fmt.Fprint(connection, "echo ", line)
	}))
	for protocol, method := range map[string]string{"SPDY/3.1": http.MethodPost, "websocket": http.MethodGet} {
		t.Run(protocol, func(t *testing.T) {
			g := NewWithT(t)
			connection := dial(t, proxied, method, "/api/v1/namespaces/default/pods/a/exec", "Connection: Upgrade\r\nUpgrade: "+protocol)
			response, err := http.ReadResponse(connection.Reader, nil)
			g.Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			g.Expect(response).To(And(HaveHTTPStatus(http.StatusSwitchingProtocols), HaveHTTPHeaderWithValue("Upgrade", protocol)))
			fmt.Fprintln(connection, "ping")
			g.Expect(connection.Flush()).To(Succeed())
			g.Expect(connection.ReadString('\n')).To(Equal("echo ping\n"))
		})
	}
}

func TestAddressesHeadersAndTrailersPass(t *testing.T) {
	server := fakeServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Asked"] = []string{r.RequestURI, fmt.Sprint(r.Header)}
		if w.Header()["Content-Type"] = nil; r.URL.Query().Has("watch") {
			w.Header().Set("Content-Type", string(wire.JSON))
		}
		w.Header().Set("Trailer", "Outcome")
		_ = http.NewResponseController(w).Flush()
		fmt.Fprint(w, `{"object":{},"type":"ADDED","more":1}`+"\n")
		w.Header().Set("Outcome", "complete")
	})
	header := http.Header{"User-Agent": {""}, "X-Forwarded-For": {"192.0.2.1"}, "Forwarded": {"for=192.0.2.1"}, "Accept-Encoding": {"br"}}
	for _, path := range []string{watchPath + "&labelSelector=a%20in%20(b)", "/api/v1/namespaces/default/services/a/proxy/b%2Fc?z&a=1;2"} {
		t.Run(path, func(t *testing.T) {
			theirs, err := fetch(t, server, path, header)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			NewWithT(t).Expect(fetch(t, faultless(t, server), path, header)).To(Equal(theirs))
		})
	}
}

func TestARefusalThatIsCutOffStaysSo(t *testing.T) {
	proxied := faultless(t, fakeServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, `{"kind":`)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	_, err := fetch(t, proxied, watchPath, http.Header{})
	NewWithT(t).Expect(err).To(HaveOccurred())
}
