package proxy

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
)

// leastMemberEnd is the size of an empty last block and a trailer. A mere flush is shorter.
const leastMemberEnd = 10

// bodyReader reads what has come of a watch's body, and tells whether a gzip member ends there.
type bodyReader func(data []byte) (n int, endsMember bool, err error)

func readPlain(body io.Reader) bodyReader {
	return func(data []byte) (int, bool, error) {
		n, err := body.Read(data)
		return n, false, err
	}
}

// readGzip keeps the members apart. Kubernetes 1.37 sends one for each flush, and some clients read only the first.
func readGzip(body io.Reader) bodyReader {
	compressed, member, inMember := bufio.NewReaderSize(body, readBytes), new(gzip.Reader), false
	return func(data []byte) (n int, endsMember bool, err error) {
		if !inMember {
			if err := member.Reset(compressed); err != nil {
				return 0, false, err
			}
			member.Multistream(false)
		}
		// It reads on only while that cannot wait for the next event.
		for more := true; more; more = err == nil && n < len(data) && compressed.Buffered() >= leastMemberEnd {
			var read int
			read, err = member.Read(data[n:])
			n += read
		}
		if inMember = !errors.Is(err, io.EOF); !inMember {
			return n, true, nil
		}
		return n, false, err
	}
}

// bodyWriter writes a watch's body, compressed if the server's was. A client that has gone shows in Stream.ClientGone.
type bodyWriter struct {
	to      http.ResponseWriter
	gzipped bool
	// member is nil between two.
	member *gzip.Writer
	// unflushed keeps a second flush from adding an empty block.
	unflushed bool
}

func (b *bodyWriter) Write(data []byte) (int, error) {
	if !b.gzipped {
		return b.to.Write(data)
	}
	if b.member == nil {
		b.member, _ = gzip.NewWriterLevel(b.to, gzip.BestSpeed) // the level of API servers
	}
	b.unflushed = true
	return b.member.Write(data)
}

// endMember flushes before it closes, as API servers do.
func (b *bodyWriter) endMember() {
	if b.member != nil {
		b.flushMember()
		_ = b.member.Close()
		b.member = nil
	}
}

func (b *bodyWriter) flushMember() {
	if b.unflushed {
		_ = b.member.Flush()
		b.unflushed = false
	}
}

func (b *bodyWriter) flush() {
	b.flushMember()
	_ = http.NewResponseController(b.to).Flush()
}
