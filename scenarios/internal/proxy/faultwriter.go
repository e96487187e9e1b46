package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

// faultWriter splits or cuts what is written. It lies below a WebSocket's framing, as the network does,
// and above gzip, which would hide where it splits.
type faultWriter struct {
	to               io.Writer
	flush            func()
	split, cut, dead atomic.Bool
}

func (s *faultWriter) Write(data []byte) (int, error) {
	switch {
	case s.dead.Load():
		return 0, net.ErrClosed
	case s.cut.Load():
		s.dead.Store(true)
		n, _ := s.to.Write(data[:len(data)/2])
		s.flush()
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
		s.flush()
		time.Sleep(piecePause)
	}
	return sent, nil
}

type faultHijacker struct {
	http.ResponseWriter
	out *faultWriter
}

func (h faultHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	connection, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.out.to, h.out.flush = connection, func() {}
	return connection, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(h.out)), nil
}
