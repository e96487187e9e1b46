package proxy

import (
	"bytes"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"
)

const wideEvent = `{"type":"ADDED","object":{"metadata":{"name":"日本"}}}` + "\n"

// flushing gives a writer that adds to pieces whatever it flushes.
func flushing(pieces *[]string) *faultWriter {
	var buffer bytes.Buffer
	return &faultWriter{to: &buffer, flush: func() { *pieces = append(*pieces, string(buffer.Next(buffer.Len()))) }}
}

func TestAnEventIsSplitInsideACharacterAndBeforeItsNewline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pieces []string
		g, w, began := NewWithT(t), flushing(&pieces), time.Now()
		w.split.Store(true)
		g.Expect(w.Write([]byte(wideEvent))).To(Equal(len(wideEvent)))
		g.Expect(strings.Join(pieces, "")).To(Equal(wideEvent))
		g.Expect(pieces).To(ContainElements(Not(Satisfy(utf8.ValidString)), "\n"))
		g.Expect(time.Since(began)).To(Equal(time.Duration(len(pieces)) * piecePause))
	})
}

func TestNothingFollowsHalfAnEvent(t *testing.T) {
	var pieces []string
	g, w := NewWithT(t), flushing(&pieces)
	w.cut.Store(true)
	for range 2 {
		_, err := w.Write([]byte(wideEvent))
		g.Expect(err).To(MatchError(net.ErrClosed))
	}
	g.Expect(pieces).To(Equal([]string{wideEvent[:len(wideEvent)/2]}))
}
