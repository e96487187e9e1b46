package integration

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/websocket"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

// flaw is a mistake that people have made in a watch loop.
type flaw string

const (
	quitsAtTheEnd      flaw = "quits when its watch ends"
	quitsAtTheStart    flaw = "quits if its first request fails"
	quitsWhenRefused   flaw = "quits at a closed port"
	quitsWhenForbidden flaw = "quits on a 403"
	loopsWhenCutOff    flaw = "pauses only after an answer"
	needsAnErrorEvent  flaw = "knows a 410 only in the stream"
	neverAdvances      flaw = "always resumes from its first LIST"
	keepsItsVersion    flaw = "keeps its version after a 410"
	ignoresErrorEvents flaw = "takes an ERROR for a clean end"
	neverPauses        flaw = "never pauses"
	keepsDeleted       flaw = "only adds after a LIST"
	startsAfresh       flaw = "watches again with no version and no LIST"
	skipsAhead         flaw = "takes only the version from a later LIST"
	diesOnPlainText    flaw = "loses its loop on an error that is not JSON"
	hasShortLines      flaw = "cannot read a line of over 64 KiB"
	decodesEachChunk   flaw = "decodes each chunk as text"
	onlyStreams        flaw = "knows only streaming lists"
	takesFirstPages    flaw = "takes the pages so far for the whole"
	ignoresPages       flaw = "asks for a page, and never for the next"
	chokesAndLists     flaw = "lists again at a line of over 64 KiB"
	loopsOnDiscovery   flaw = "repeats its discovery with no pause"
	diesWhileItBeats   flaw = "keeps a heartbeat, and loses its slow loop on HTML"
	hasADeadline       flaw = "gives each request 7 s"
	watchesTwice       flaw = "starts two watches after an end"
)

// watcher is a small program that lists and watches by hand. Its zero value is correct, and prints events.
type watcher struct {
	flaw flaw
	// path is that of the collection, in which NS stands for its own namespace. By default it is the ConfigMaps there.
	path                    string
	silent, http1, overSock bool
	wrap                    transport.WrapperFunc
	// backoff is a further pause after each watch or failure.
	backoff time.Duration

	config  *rest.Config
	client  *http.Client
	stdout  io.Writer
	known   map[string]bool
	version string
}

var (
	errGone      = errors.New("the version has expired")
	errForbidden = errors.New("forbidden")
	errPlainText = errors.New("the error is not JSON")
)

func variable(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func configOf(env []string) (*rest.Config, error) {
	return clientcmd.BuildConfigFromFlags("", variable(env, "KUBECONFIG"))
}

func (w watcher) run(ctx context.Context, env []string, stdout, stderr io.Writer) (err error) {
	if w.config, err = configOf(env); err != nil {
		return err
	}
	// With a dialer of its own, it shares no connection with other programs of this process.
	w.config.Dial = new(net.Dialer).DialContext
	w.config.Wrap(w.wrap)
	if w.http1 || w.overSock {
		w.config.NextProtos = []string{"http/1.1"}
	}
	if w.client, err = rest.HTTPClientFor(w.config); err != nil {
		return err
	}
	if w.path == "" {
		w.path = "/api/v1/namespaces/NS/configmaps?"
	}
	w.path = strings.Replace(w.path, "NS", variable(env, "WATCHMATRIX_NAMESPACE"), 1)
	w.stdout, w.known = stdout, map[string]bool{}

	for w.flaw == loopsOnDiscovery && ctx.Err() == nil && !w.discovers(ctx) {
		time.Sleep(10 * time.Millisecond)
	}
	if w.flaw == diesWhileItBeats {
		go wait.UntilWithContext(ctx, func(ctx context.Context) { w.discovers(ctx) }, time.Second)
	}

	for round := 0; ctx.Err() == nil; round++ {
		began := time.Now()
		if round == 1 && w.flaw == watchesTwice {
			second := w
			second.silent, second.known = true, map[string]bool{}
			go func() { _ = second.watch(ctx) }()
		}
		err := w.listAndWatch(ctx)
		fmt.Fprintln(stderr, "the watch is over:", err)
		switch {
		case w.flaw == quitsAtTheEnd, w.flaw == quitsAtTheStart && round == 0, w.flaw == onlyStreams,
			w.flaw == quitsWhenForbidden && errors.Is(err, errForbidden),
			w.flaw == quitsWhenRefused && errors.Is(err, syscall.ECONNREFUSED), w.flaw == hasShortLines && errors.Is(err, bufio.ErrTooLong):
			return err
		case (w.flaw == diesOnPlainText || w.flaw == diesWhileItBeats) && errors.Is(err, errPlainText):
			<-ctx.Done()
		case w.flaw == loopsWhenCutOff && errors.As(err, new(*url.Error)):
			time.Sleep(10 * time.Millisecond)
			continue
		case w.flaw == diesWhileItBeats:
			_ = clock.Sleep(ctx, 8*time.Second)
		case errors.Is(err, errGone) && w.flaw != keepsItsVersion, w.flaw == skipsAhead, w.flaw == startsAfresh, w.flaw == chokesAndLists:
			w.version = ""
		}
		if w.flaw != neverPauses && w.flaw != ignoresErrorEvents && time.Since(began) < time.Second {
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
		_ = clock.Sleep(ctx, w.backoff)
	}
	return nil
}

func (w *watcher) discovers(ctx context.Context) bool {
	body, err := (&watcher{config: w.config, client: w.client, path: "/version?"}).get(ctx, "")
	return err == nil && body.Close() == nil
}

func (w *watcher) listAndWatch(ctx context.Context) error {
	if w.version == "" && w.flaw != onlyStreams && w.flaw != startsAfresh {
		if err := w.list(ctx); err != nil {
			return err
		}
	}
	if w.flaw == hasADeadline {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, 7*time.Second)
		defer cancel()
	}
	return w.watch(ctx)
}

func (w *watcher) list(ctx context.Context) error {
	var all []unstructured.Unstructured
	var version string
	for token := ""; version == "" || token != ""; {
		var page unstructured.UnstructuredList
		body, err := w.get(ctx, "limit=500&continue="+token)
		if err == nil {
			err = errors.Join(json.NewDecoder(body).Decode(&page), body.Close())
		}
		if err != nil && token != "" && w.flaw == takesFirstPages {
			break
		} else if err != nil {
			return err
		}
		all, version, token = append(all, page.Items...), page.GetResourceVersion(), page.GetContinue()
		if w.flaw == ignoresPages {
			break
		}
	}
	if w.version = version; w.flaw == skipsAhead && len(w.known) > 0 {
		return nil
	}
	gone := w.known
	w.known = map[string]bool{}
	for _, item := range all {
		delete(gone, item.GetName())
		w.tell("ADDED", &item)
	}
	for name := range gone {
		if w.flaw != keepsDeleted {
			w.tell("DELETED", &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": name}}})
		}
	}
	return nil
}

func (w *watcher) watch(ctx context.Context) error {
	query, open := "watch=True&allowWatchBookmarks=true&resourceVersion="+w.version, w.get
	if w.flaw == onlyStreams {
		query += "&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
	}
	if w.overSock {
		open = w.dial
	}
	body, err := open(ctx, query)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	if w.flaw == decodesEachChunk {
		lines = bufio.NewScanner(chunkDecoder{body})
	}
	if w.flaw != hasShortLines && w.flaw != chokesAndLists {
		lines.Buffer(nil, 16<<20)
	}
	for lines.Scan() {
		var e event
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return err
		}
		switch code, _, _ := unstructured.NestedInt64(e.Object.Object, "code"); {
		case e.Type == "ERROR" && w.flaw == ignoresErrorEvents:
			return nil
		case e.Type == "ERROR" && code == http.StatusGone:
			return errGone
		case e.Type == "ERROR":
			return fmt.Errorf("ERROR %d", code)
		case !e.isBookmark():
			w.tell(e.Type, e.Object)
		}
		if w.flaw != neverAdvances {
			w.version = e.Object.GetResourceVersion()
		}
	}
	return lines.Err()
}

func (w *watcher) get(ctx context.Context, query string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.config.Host+w.path+"&"+query, nil)
	if err != nil {
		return nil, err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	switch body, _ := io.ReadAll(response.Body); {
	case !json.Valid(body):
		return nil, errPlainText
	case response.StatusCode == http.StatusGone && w.flaw != needsAnErrorEvent:
		return nil, errGone
	case response.StatusCode == http.StatusForbidden:
		return nil, errForbidden
	}
	return nil, errors.New(response.Status)
}

// dial cannot see why a handshake was refused, and so assumes the worst.
func (w *watcher) dial(ctx context.Context, query string) (io.ReadCloser, error) {
	socket, err := dialWebSocket(ctx, w.config, w.path+"&"+query, "")
	if err != nil {
		return nil, errors.Join(errGone, err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return socket, nil
}

func dialWebSocket(ctx context.Context, server *rest.Config, path, accept string) (*websocket.Conn, error) {
	config, err := websocket.NewConfig(strings.Replace(server.Host, "http", "ws", 1)+path, server.Host)
	if err != nil {
		return nil, err
	}
	config.Header.Set("Authorization", "Bearer "+server.BearerToken)
	config.Header.Set("Accept", accept)
	if config.TlsConfig, err = rest.TLSConfigFor(server); err != nil {
		return nil, err
	}
	return config.DialContext(ctx)
}

func (w *watcher) tell(change string, object *unstructured.Unstructured) {
	if w.known[object.GetName()] = true; change == "DELETED" {
		delete(w.known, object.GetName())
	}
	if !w.silent {
		_ = json.NewEncoder(w.stdout).Encode(map[string]any{"type": change, "object": object.Object})
	}
}

// chunkDecoder loses a character that two chunks share.
type chunkDecoder struct{ io.Reader }

func (d chunkDecoder) Read(data []byte) (int, error) {
	n, err := d.Reader.Read(data)
	return copy(data, bytes.ToValidUTF8(data[:n], []byte("?"))), err
}
