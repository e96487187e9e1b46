package wire

import (
	"bytes"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

func TestFramesAreCutAlikeWhereverTheBodyBreaksOff(t *testing.T) {
	for encoding, object := range map[Encoding]string{JSON: `{"a":"\n"}`, Protobuf: protobufMagic + "\n", CBOR: cborMagic + "\xa1\x41a\x41\n"} {
		t.Run(string(encoding), func(t *testing.T) {
			g, event := NewWithT(t), Frame{Type: history.Added, Object: []byte(object)}
			event.Encoded = event.Encode(encoding)
			body := bytes.Repeat(event.Encoded, 2)
			for end := range len(body) + 1 {
				frames, rest, err := CutFrames(body[:end], encoding)
				g.Expect(err).NotTo(HaveOccurred())
				whole := end / len(event.Encoded)
				g.Expect(frames).To(HaveExactElements(slices.Repeat([]Frame{event}, whole)))
				g.Expect(rest).To(Equal(body[whole*len(event.Encoded) : end]))
			}
		})
	}
}

func TestWhatIsNoFrameIsMalformed(t *testing.T) {
	for _, bad := range []struct {
		encoding Encoding
		body     string
	}{
		{JSON, "<html>\n"}, {JSON, string(bytes.Repeat([]byte("x"), maxEventBytes+1))}, {Protobuf, "<html>"}, {CBOR, "\xff"}, {CBOR, "\x01"},
	} {
		_, _, err := CutFrames([]byte(bad.body), bad.encoding)
		NewWithT(t).Expect(err).To(MatchError(ErrMalformed), "%s %.10q", bad.encoding, bad.body)
	}
}
