package proxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// piecePause lets a client read one piece of an event before the next comes.
const piecePause = 40 * time.Millisecond

// Stream is a watch that the server has accepted. It ends cleanly when the function that was given it returns.
type Stream struct {
	// Events are the server's. The channel is closed when its watch ends.
	Events <-chan wire.Frame
	// Gone is closed when the client has hung up.
	Gone <-chan struct{}

	call     *Call
	protobuf bool
	socket   *websocket.Conn
	out      shaper
	broken   atomic.Bool
}

// Watch passes a watch on. If the server accepts it, relay decides what the client gets, and nothing is sent until it
// does. Any other answer goes back as it is, and its status is returned. Over WebSocket, the server is asked in plain
// HTTP, which gives the same events.
func (c *Call) Watch(relay func(*Stream)) (status int) {
	ctx, hangUp := context.WithCancel(c.Context())
	defer hangUp()
	request := c.Clone(ctx)
	c.aim(request)
	for _, header := range []string{"Accept-Encoding", "Connection", "Upgrade"} {
		request.Header.Del(header)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		c.Drop()
	}
	defer response.Body.Close()
	maps.Copy(c.Out.Header(), response.Header)
	contentType := response.Header.Get("Content-Type")
	next := wire.Frames(response.Body, contentType)
	if response.StatusCode != http.StatusOK || next == nil {
		c.Out.WriteHeader(response.StatusCode)
		_, _ = io.Copy(flushing{c.Out}, response.Body)
		return response.StatusCode
	}

	events := make(chan wire.Frame)
	s := &Stream{Events: events, Gone: ctx.Done(), call: c, protobuf: strings.HasPrefix(contentType, string(wire.Protobuf))}
	go s.receive(next, events)
	if strings.EqualFold(c.Header.Get("Upgrade"), "websocket") {
		return s.overWebSocket(relay, hangUp)
	}
	s.out.to = flushing{c.Out}
	relay(s)
	return http.StatusOK
}

func (s *Stream) receive(next func() (wire.Frame, error), events chan<- wire.Frame) {
	defer close(events)
	for {
		event, err := next()
		if err != nil {
			s.broken.Store(!errors.Is(err, io.EOF))
			return
		}
		select {
		case events <- event:
		case <-s.Gone:
			return
		}
	}
}

// overWebSocket uses the library that API servers use, so the handshake and the frames are theirs.
func (s *Stream) overWebSocket(relay func(*Stream), hangUp func()) (status int) {
	status = http.StatusForbidden // for a handshake with no Origin
	websocket.Handler(func(socket *websocket.Conn) {
		defer socket.Close()
		go func() {
			_, _ = io.Copy(io.Discard, socket)
			hangUp()
		}()
		status, s.socket = http.StatusOK, socket
		relay(s)
	}).ServeHTTP(shapedHijacker{s.call.Out, &s.out}, s.call.Request)
	return status
}

// Broken tells, once Events is closed, whether the server's watch was cut rather than ended.
func (s *Stream) Broken() bool { return s.broken.Load() }

// Protobuf tells whether objects are encoded in protobuf rather than JSON.
func (s *Stream) Protobuf() bool { return s.protobuf }

// Begin sends the headers, which otherwise go with the first event.
func (s *Stream) Begin() {
	if s.socket == nil {
		_ = http.NewResponseController(s.call.Out).Flush()
	}
}

// Encode gives an event as it is written in an HTTP body.
func (s *Stream) Encode(event wire.Frame) []byte {
	if !s.protobuf {
		return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", event.Type, event.Object)
	}
	message, _ := (&metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: event.Object}}).Marshal()
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

// Send passes an event on. A client that has gone shows in Gone.
func (s *Stream) Send(event wire.Frame) {
	const lengthBytes = 4
	switch data := s.Encode(event); {
	case s.socket == nil:
		_, _ = s.out.Write(data)
	case s.protobuf:
		_ = websocket.Message.Send(s.socket, data[lengthBytes:])
	default:
		_ = websocket.Message.Send(s.socket, string(data))
	}
}

// SendError sends an ERROR event.
func (s *Stream) SendError(status metav1.Status) {
	s.Send(wire.Frame{Type: history.Error, Object: bytes.TrimSpace(encodeStatus(status, s.protobuf))})
}

// SendInPieces sends an event in several chunks. If it has a character of several bytes, one chunk ends inside it.
func (s *Stream) SendInPieces(event wire.Frame) {
	s.out.split.Store(true)
	defer s.out.split.Store(false)
	s.Send(event)
}

// Cut sends the first half of an event and resets the connection. It does not return.
func (s *Stream) Cut(event wire.Frame) {
	s.out.cut.Store(true)
	s.Send(event)
	time.Sleep(2 * piecePause)
	s.call.Reset()
}

// Drop breaks off the watch. It does not return.
func (s *Stream) Drop() {
	s.out.dead.Store(true) // or a WebSocket would still be closed in good order
	s.call.Drop()
}

// shaper lies below a WebSocket's framing, as the network does.
type shaper struct {
	to               io.Writer
	split, cut, dead atomic.Bool
}

func (s *shaper) Write(data []byte) (int, error) {
	switch {
	case s.dead.Load():
		return 0, net.ErrClosed
	case s.cut.Load():
		s.dead.Store(true)
		n, _ := s.to.Write(data[:len(data)/2])
		return n, net.ErrClosed
	case !s.split.Load() || len(data) < 4:
		return s.to.Write(data)
	}
	wide := bytes.IndexFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
	// Two bytes are half of a protobuf event's length, and the last one is a JSON event's newline.
	ends := []int{2, wide + 1, len(data) / 2, len(data) - 1, len(data)}
	slices.Sort(ends)
	sent := 0
	for _, end := range ends {
		if end == sent {
			continue
		}
		if _, err := s.to.Write(data[sent:end]); err != nil {
			return sent, err
		}
		sent = end
		time.Sleep(piecePause)
	}
	return sent, nil
}

type shapedHijacker struct {
	http.ResponseWriter
	shaper *shaper
}

func (h shapedHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	connection, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.shaper.to = connection
	return connection, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(h.shaper)), nil
}

type flushing struct{ to http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	n, err := f.to.Write(data)
	return n, errors.Join(err, http.NewResponseController(f.to).Flush())
}
