package redact

import (
	"bytes"
	"errors"
	"io"
)

// maxBuffered is how much of a line that does not end a Writer holds back.
const maxBuffered = 16 * maxLookahead

// Writer redacts a stream a line at a time, so that a secret is found however the writes divide it.
type Writer struct {
	to io.Writer
	// redact gives text[from:to]. The rest of the text is context.
	redact func(text string, from, to int) string
	// buffer[:written] is the end of what has been passed on of a long line.
	buffer  []byte
	written int
}

// Writer needs Close, for a last line that has no end.
func (r *Redactor) Writer(to io.Writer) *Writer {
	return &Writer{to: to, redact: func(text string, from, to int) string { return mask(text, r.find(text), from, to) }}
}

// binaryWriter keeps the length, and takes out only the known values, so that an archive or a program stays usable.
func (r *Redactor) binaryWriter(to io.Writer) *Writer {
	return &Writer{to: to, redact: func(text string, from, to int) string {
		data := []byte(text)
		for _, s := range r.findValues(text) {
			if s.end-s.start >= minDistinctLength {
				copy(data[s.start:], bytes.Repeat([]byte{'*'}, s.end-s.start))
			}
		}
		return string(data[from:to])
	}}
}

func (w *Writer) Write(data []byte) (int, error) {
	w.buffer = append(w.buffer, data...)
	var err error
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		end += len(w.buffer) - len(data) + 1
		err = w.flush(end, end, 0)
	}
	if len(w.buffer) > maxBuffered {
		err = errors.Join(err, w.flush(len(w.buffer), len(w.buffer)-maxLookahead, maxLookahead))
	}
	return len(data), err
}

// flush looks at buffer[:seen], writes up to end, and keeps some of that as context.
func (w *Writer) flush(seen, end, context int) error {
	_, err := io.WriteString(w.to, w.redact(string(w.buffer[:seen]), w.written, end))
	w.buffer, w.written = append(w.buffer[:0], w.buffer[end-context:]...), context
	return err
}

// Close leaves the stream below open.
func (w *Writer) Close() error { return w.flush(len(w.buffer), len(w.buffer), 0) }

// EachWrite holds nothing back, for a caller that divides no line.
func (r *Redactor) EachWrite(to io.Writer) io.Writer { return eachWrite{r, to} }

type eachWrite struct {
	redactor *Redactor
	to       io.Writer
}

func (w eachWrite) Write(data []byte) (int, error) {
	_, err := io.WriteString(w.to, w.redactor.String(string(data)))
	return len(data), err
}
