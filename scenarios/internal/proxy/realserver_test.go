package proxy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	// prefersCBOR is what client-go accepts once it allows CBOR.
	prefersCBOR wire.Encoding = "application/json;q=0.9,application/cbor;q=1"
)

func startAPIServer(t *testing.T, etcd string, flags ...string) scenarios.Target {
	if testing.Short() {
		t.Skip("left out by -short: it starts servers")
	}
	g := NewWithT(t)
	cell := matrix.Cell{APIServerArgs: flags}
	g.Expect(cell.Kubernetes.UnmarshalText([]byte("1.33"))).To(Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte(etcd))).To(Succeed())
	cluster, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop(context.Background())).To(Succeed()) })
	return cluster.Target()
}

func startProxy(t *testing.T, server *rest.Config, handle func(*proxy.Call)) (*rest.Config, *proxy.Server) {
	g := NewWithT(t)
	handler, err := proxy.New(server, handle)
	g.Expect(err).NotTo(HaveOccurred())
	listening, err := proxy.Listen(t.Context(), handler)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(listening.Down)
	return &rest.Config{Host: listening.URL(), TLSClientConfig: rest.TLSClientConfig{CAData: listening.CA()}}, listening
}

func send(t *testing.T, to *rest.Config, method, path string, accept wire.Encoding, body string) (*http.Response, error) {
	client, err := rest.HTTPClientFor(to)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(t.Context(), method, to.Host+path, strings.NewReader(body))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	request.Header = http.Header{"Accept": {string(accept)}, "Content-Type": {string(wire.JSON)}}
	return client.Do(request)
}

// answer is what a client may act on.
type answer struct {
	Status                        int
	ContentType, RetryAfter, Body string
}

func ask(t *testing.T, to *rest.Config, method, path string, accept wire.Encoding, body string) answer {
	response, err := send(t, to, method, path, accept, body)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return answer{response.StatusCode, response.Header.Get("Content-Type"), response.Header.Get("Retry-After"), canonical(t, data)}
}

// canonical sorts the keys of CBOR, which a server writes in another order each time. All else stays as it is.
func canonical(t *testing.T, data []byte) string {
	if !bytes.HasPrefix(data, []byte("\xd9\xd9\xf7")) {
		return string(data)
	}
	var value any
	NewWithT(t).Expect(direct.Unmarshal(data, &value)).To(Succeed())
	return fmt.Sprintf("%d bytes of CBOR: %v", len(data), value)
}

func get(t *testing.T, to *rest.Config, path string, accept wire.Encoding) answer {
	return ask(t, to, http.MethodGet, path, accept, "")
}

// resourceVersions are the first two numbers after a phrase of a real server's.
func resourceVersions(t *testing.T, theirs answer, phrase string) (a, b history.RV) {
	found := regexp.MustCompile(phrase + `: (\d+)\D+(\d+)`).FindStringSubmatch(theirs.Body)
	NewWithT(t).Expect(found).NotTo(BeNil(), theirs.Body)
	_, _ = fmt.Sscan(found[1]+" "+found[2], &a, &b)
	return a, b
}

func refusing(t *testing.T, server *rest.Config, refusal proxy.Refusal) *rest.Config {
	proxied, _ := startProxy(t, server, func(c *proxy.Call) { c.Refuse(refusal) })
	return proxied
}

func failing(t *testing.T, server *rest.Config, status metav1.Status) *rest.Config {
	proxied, _ := startProxy(t, server, func(c *proxy.Call) { c.Watch(func(s *proxy.Stream) { s.SendError(status) }) })
	return proxied
}

func relay(send func(*proxy.Stream, wire.Frame)) func(*proxy.Call) {
	return func(c *proxy.Call) {
		c.Watch(func(s *proxy.Stream) {
			for event := range s.Events {
				send(s, event)
			}
		})
	}
}

func TestFaultsAreTheBytesOfARealServer(t *testing.T) {
	t.Parallel()
	g, target := NewWithT(t), startAPIServer(t, "3.5.21", "--feature-gates=CBORServingAndStorage=true")
	server := target.Config
	for _, name := range []string{"a", "b"} {
		g.Expect(ask(t, server, http.MethodPost, configMaps, wire.JSON, `{"metadata":{"name":"`+name+`"},"data":{"k":"日本"}}`).Status).To(Equal(201))
	}
	var page metav1.PartialObjectMetadataList
	g.Expect(json.Unmarshal([]byte(get(t, server, configMaps+"?limit=1", wire.JSON).Body), &page)).To(Succeed())
	etcd, err := clientv3.New(target.Etcd.ClientConfig())
	g.Expect(err).NotTo(HaveOccurred())
	defer etcd.Close()
	later, err := etcd.Put(t.Context(), "/later", "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(etcd.Compact(t.Context(), later.Header.Revision)).Error().NotTo(HaveOccurred())

	for _, encoding := range []wire.Encoding{wire.JSON, wire.Protobuf, prefersCBOR} {
		path := configMaps + "?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.WatchListDisabled())), path, encoding)).To(Equal(get(t, server, path, encoding)))

		path = configMaps + "?limit=1&continue=" + page.Continue
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.ExpiredContinue(page.Continue))), path, encoding)).To(Equal(get(t, server, path, encoding)))

		path = configMaps + "?resourceVersion=999999&resourceVersionMatch=NotOlderThan"
		theirs := get(t, server, path, encoding)
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.TooLarge(resourceVersions(t, theirs, "Too large resource version")))), path, encoding)).To(Equal(theirs))

		stranger := rest.AnonymousClientConfig(server)
		stranger.BearerToken = "unknown"
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.Unauthorized())), configMaps, encoding)).To(Equal(get(t, stranger, configMaps, encoding)))

		user := rest.CopyConfig(server)
		user.Impersonate = rest.ImpersonationConfig{UserName: "user", Groups: []string{"system:unauthenticated"}}
		forbidding, _ := startProxy(t, server, func(c *proxy.Call) { c.Refuse(proxy.WithStatus(proxy.Forbidden("user", c))) })
		for _, request := range []string{
			"GET /api", "GET " + configMaps, "GET /apis/apps/v1/deployments?watch=1", "POST " + configMaps, "DELETE " + configMaps,
			"GET " + configMaps + "/a", "PUT /api/v1/nodes/a/status",
		} {
			method, path, _ := strings.Cut(request, " ")
			g.Expect(ask(t, forbidding, method, path, encoding, "")).To(Equal(ask(t, user, method, path, encoding, "")))
		}

		// Events pass as they are, however they travel.
		path = configMaps + "?watch=1&timeoutSeconds=1&resourceVersion=0&fieldSelector=metadata.name%3Da"
		for _, pass := range []func(*proxy.Stream, wire.Frame){(*proxy.Stream).Send, (*proxy.Stream).SendInPieces} {
			proxied, _ := startProxy(t, server, relay(pass))
			g.Expect(get(t, proxied, path, encoding)).To(Equal(get(t, server, path, encoding)))
			g.Expect(overWebSocket(t, proxied, path, encoding)).To(And(HaveLen(1), Equal(overWebSocket(t, server, path, encoding))))
		}
	}

	// A new type's cache starts at its first request, which it turns away, and after any old resourceVersion.
	for i := 0; ; i++ {
		group := fmt.Sprintf("g%d.example.test", i)
		g.Expect(ask(t, server, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", wire.JSON, fmt.Sprintf(`{
			"metadata": {"name": "things.%[1]s"}, "spec": {"group": "%[1]s", "scope": "Cluster", "names": {"plural": "things", "kind": "Thing"},
			"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`, group)).Status).To(Equal(201))
		path := "/apis/" + group + "/v1/things?watch=1&resourceVersion=1"
		var theirs answer
		status := func() int { theirs = get(t, server, path, wire.JSON); return theirs.Status }
		if g.Eventually(status, time.Minute).ShouldNot(Equal(404)); theirs.Status == 200 && i < 20 {
			continue // the cache won the race
		}
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.Initializing(1))), path, wire.JSON)).To(Equal(theirs))
		g.Eventually(status, time.Minute).Should(Equal(200))
		expiring := failing(t, server, proxy.Expired(resourceVersions(t, theirs, "too old resource version")))
		g.Expect(get(t, expiring, path, wire.JSON)).To(Equal(theirs))
		g.Expect(get(t, expiring, path, prefersCBOR)).To(And(HaveField("ContentType", "application/cbor-seq"), Equal(get(t, server, path, prefersCBOR))))
		break
	}

	t.Run("connections", func(t *testing.T) { testConnections(t, server) })
}

func TestFaultsAreTheBytesOfAServerInTrouble(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	server := startAPIServer(t, "3.5.12", "--feature-gates=WatchList=true", "--enable-priority-and-fairness=false", "--max-requests-inflight=1").Config
	for _, encoding := range []wire.Encoding{wire.JSON, wire.Protobuf, prefersCBOR} {
		path := configMaps + "?watch=1&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan"
		g.Expect(get(t, failing(t, server, proxy.ProgressDisabled()), path, encoding)).To(Equal(get(t, server, path, encoding)))

		// This server has CBOR turned off.
		path = configMaps + "?resourceVersion=999999&resourceVersionMatch=NotOlderThan"
		theirs := get(t, server, path, encoding)
		g.Expect(get(t, refusing(t, server, proxy.WithStatus(proxy.TooLarge(resourceVersions(t, theirs, "Too large resource version")))), path, encoding)).To(Equal(theirs))
	}

	// A LIST from the future takes the only place for 3 s, and an administrator is never turned away.
	user := rest.CopyConfig(server)
	user.Impersonate.UserName = "user"
	ours := get(t, refusing(t, server, proxy.Overloaded(1)), configMaps, wire.Protobuf)
	client, err := rest.HTTPClientFor(server)
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(func() answer {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Host+configMaps+"?resourceVersion=999999&resourceVersionMatch=NotOlderThan", nil)
		go func() {
			if response, err := client.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}()
		return get(t, user, configMaps, wire.Protobuf)
	}, time.Minute, 200*time.Millisecond).Should(Equal(ours))
}

type message struct {
	Kind byte
	Data string
}

func overWebSocket(t *testing.T, to *rest.Config, path string, accept wire.Encoding) (messages []message) {
	g := NewWithT(t)
	config, err := websocket.NewConfig(strings.Replace(to.Host, "http", "ws", 1)+path, to.Host)
	g.Expect(err).NotTo(HaveOccurred())
	config.Header.Set("Accept", string(accept))
	config.TlsConfig, err = rest.TLSConfigFor(to)
	g.Expect(err).NotTo(HaveOccurred())
	socket, err := config.DialContext(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	defer socket.Close()
	keep := websocket.Codec{Unmarshal: func(data []byte, kind byte, _ any) error {
		messages = append(messages, message{kind, canonical(t, data)})
		return nil
	}}
	for err == nil {
		err = keep.Receive(socket, nil)
	}
	g.Expect(err).To(MatchError(io.EOF))
	return messages
}

func testConnections(t *testing.T, server *rest.Config) {
	g := NewWithT(t)
	const watch = configMaps + "?watch=1&timeoutSeconds=1&resourceVersion=0"
	for protocol, major := range map[string]int{"h2": 2, "http/1.1": 1} {
		cutting, _ := startProxy(t, server, relay((*proxy.Stream).Cut))
		cutting.NextProtos = []string{protocol}
		response, err := send(t, cutting, http.MethodGet, watch, wire.JSON, "")
		g.Expect(err).NotTo(HaveOccurred())
		half, err := io.ReadAll(response.Body)
		g.Expect(response.Body.Close()).To(Succeed())
		g.Expect(response.ProtoMajor).To(Equal(major))
		g.Expect(err).To(MatchError(syscall.ECONNRESET))
		g.Expect(string(half)).To(And(HavePrefix(`{"type":"ADDED"`), Not(ContainSubstring("\n"))))
	}

	// HTTP/1.1 shows its chunks to whoever reads the connection itself.
	splitting, listening := startProxy(t, server, relay((*proxy.Stream).SendInPieces))
	raw, _ := io.ReadAll(dial(t, splitting, http.MethodGet, watch, "Connection: close"))
	g.Expect(bytes.Split(raw, []byte("\r\n"))).To(ContainElement(Not(Satisfy(utf8.Valid))))

	// The server itself answers an upgrade, here for want of the pod.
	response, err := http.ReadResponse(dial(t, faultless(t, server), http.MethodPost,
		"/api/v1/namespaces/default/pods/a/exec?stdout=1", "Connection: Upgrade\r\nUpgrade: SPDY/3.1").Reader, nil)
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	g.Expect(response).To(HaveHTTPBody(ContainSubstring(`pods \"a\" not found`)))

	listening.Down()
	g.Expect(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(splitting.Host, "https://"))).Error().To(MatchError(syscall.ECONNREFUSED))
	g.Expect(listening.Up(t.Context())).To(Succeed())
	g.Expect(get(t, splitting, watch, wire.JSON).Status).To(Equal(200))
}
