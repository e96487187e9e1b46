package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// piecePause lets a client read one piece of an event before the next comes.
	piecePause = 40 * time.Millisecond
	readBytes  = 64 << 10
)

// Stream is a watch that the server has accepted. It ends cleanly when the function that was given it returns.
type Stream struct {
	// Events are the server's. The channel is closed when its watch ends.
	Events <-chan wire.Frame
	// ClientGone is closed when the client has hung up.
	ClientGone <-chan struct{}

	call     *Call
	encoding wire.Encoding
	socket   *websocket.Conn
	body     bodyWriter
	out      faultWriter
	// end is set once the server's watch is over, to io.EOF if that was in good order.
	end atomic.Pointer[error]
}

// Watch passes a watch on. If the server accepts it, relay decides what the client gets, and nothing is sent until it
// does. Any other answer goes back as it is, and its status is returned. Over WebSocket, the server is asked in plain
// HTTP, which gives the same events.
func (c *Call) Watch(relay func(*Stream)) (status int) {
	ctx, hangUp := context.WithCancel(c.Context())
	defer hangUp()
	request := c.Clone(ctx)
	upgrades := strings.EqualFold(c.Header.Get("Upgrade"), "websocket")
	if upgrades {
		for _, header := range []string{"Accept-Encoding", "Connection", "Upgrade"} {
			request.Header.Del(header)
		}
	}
	c.roundTrip(request, func(response *http.Response) (answered bool) {
		if status = response.StatusCode; status != http.StatusOK {
			return false
		}
		s := c.newStream(ctx, response)
		if upgrades {
			status = s.overWebSocket(relay, hangUp)
		} else {
			s.overHTTP(relay, response)
		}
		return true
	})
	return status
}

func (c *Call) newStream(ctx context.Context, response *http.Response) *Stream {
	events := make(chan wire.Frame)
	contentType, compression := response.Header.Get("Content-Type"), response.Header.Get("Content-Encoding")
	encoding, known := wire.EncodingOf(contentType)
	s := &Stream{Events: events, ClientGone: ctx.Done(), call: c, encoding: encoding, body: bodyWriter{to: c.Out, gzipped: compression == "gzip"}}
	finish := func(err error) {
		s.end.Store(&err)
		close(events)
	}
	switch {
	case !known:
		finish(fmt.Errorf("%w: its Content-Type is %.100q", wire.ErrMalformed, contentType))
	case s.body.gzipped:
		go func() { finish(s.receive(readGzip(response.Body), events)) }()
	case compression == "" || compression == "identity":
		go func() { finish(s.receive(readPlain(response.Body), events)) }()
	default:
		finish(fmt.Errorf("%w: its Content-Encoding is %.100q", wire.ErrMalformed, compression))
	}
	return s
}

func (s *Stream) receive(read bodyReader, events chan<- wire.Frame) error {
	var pending []byte
	for buffer := make([]byte, readBytes); ; {
		n, endsMember, ended := read(buffer)
		frames, rest, err := wire.CutFrames(append(pending, buffer[:n]...), s.encoding)
		pending = rest
		for i, event := range frames {
			event.More = i < len(frames)-1
			event.EndsMember = endsMember && !event.More
			select {
			case events <- event:
			case <-s.ClientGone:
				return context.Canceled
			}
		}
		if errors.Is(ended, io.EOF) && len(bytes.TrimSpace(rest)) > 0 {
			ended = io.ErrUnexpectedEOF
		}
		if err = cmp.Or(err, ended); err != nil {
			return err
		}
	}
}

func (s *Stream) overHTTP(relay func(*Stream), response *http.Response) {
	header := s.call.Out.Header()
	maps.Copy(header, response.Header)
	header.Del("Content-Length")
	s.out.to, s.out.flush = &s.body, s.body.flush
	relay(s)
	s.body.endMember()
	if s.end.Load() != nil {
		for name, values := range response.Trailer {
			header[http.TrailerPrefix+name] = values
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
	}).ServeHTTP(faultHijacker{s.call.Out, &s.out}, s.call.Request)
	return status
}

// Err is nil unless the server's watch was cut. It is wire.ErrMalformed for one that cannot be read, which in an
// unknown format is so from the start.
func (s *Stream) Err() error {
	if end := s.end.Load(); end != nil && !errors.Is(*end, io.EOF) {
		return *end
	}
	return nil
}

// Flush sends the headers, which otherwise go with the first event, and any event that waits for the next.
func (s *Stream) Flush() { s.out.flush() }

// Encode gives an event as it is written in an HTTP body, before any compression.
func (s *Stream) Encode(event wire.Frame) []byte { return event.Encode(s.encoding) }

// Send passes an event on. Those that came together leave together. A client that has gone shows in ClientGone.
func (s *Stream) Send(event wire.Frame) {
	switch data := s.Encode(event); {
	case s.socket == nil:
		if _, err := s.out.Write(data); err == nil && event.EndsMember {
			s.body.endMember()
		}
		if !event.More {
			s.Flush()
		}
	case s.encoding == wire.JSON:
		_ = websocket.Message.Send(s.socket, string(data))
	case s.encoding == wire.Protobuf:
		_ = websocket.Message.Send(s.socket, data[wire.LengthBytes:])
	default:
		_ = websocket.Message.Send(s.socket, data)
	}
}

// SendError sends an ERROR event.
func (s *Stream) SendError(status metav1.Status) {
	object := encodeStatus(status, s.encoding)
	if s.encoding == wire.JSON {
		object = bytes.TrimSpace(object)
	}
	s.Send(wire.Frame{Type: history.Error, Object: object})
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
