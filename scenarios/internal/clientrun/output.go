package clientrun

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// outputRate, in bytes a second for all instances together, leaves the processor to the servers when a program floods.
	outputRate = 400 << 20
	// maxEventLine is twice the largest object that etcd takes by default.
	maxEventLine = 3 << 20
	maxLogBytes  = 4 << 20
	tailLines    = 12
	tailWidth    = 200
)

// output takes what a program prints, in bounded memory: the cache that its events add up to, its last lines, and a log.
type output struct {
	limiter *rate.Limiter
	log     io.Writer

	mu    sync.Mutex
	bytes int64
	tail  []wire.TimelineEntry
	// kind, namespace and prefix say which events are about the scenario's objects.
	kind, namespace, prefix string
	cache                   clientcheck.State
	printedEvent            bool
	// stdout is that of the latest process.
	stdout *outputStream
}

func newOutput(limiter *rate.Limiter) *output { return &output{limiter: limiter, log: io.Discard} }

// capture runs a command, whose cache begins empty.
func (o *output) capture(ctx context.Context, run target.Program, env []string) error {
	stdout, stderr := &outputStream{output: o, ctx: ctx, events: true}, &outputStream{output: o, ctx: ctx}
	o.mu.Lock()
	o.cache, o.stdout = clientcheck.State{}, stdout
	o.mu.Unlock()
	err := run(ctx, env, stdout, stderr)
	// A last line may have no newline.
	o.mu.Lock()
	defer o.mu.Unlock()
	stdout.endLine()
	stderr.endLine()
	return err
}

func (o *output) follow(kind, namespace, prefix string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kind, o.namespace, o.prefix, o.printedEvent = kind, namespace, prefix, false
}

// cached is nil if the program has printed no event about the scenario's objects.
func (o *output) cached() clientcheck.State {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.printedEvent {
		return nil
	}
	return maps.Clone(o.cache)
}

// endsMidEvent tells whether the output stops inside what may be an event, as when a buffer has been flushed.
func (o *output) endsMidEvent() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return bytes.HasPrefix(o.stdout.line, []byte("{"))
}

func (o *output) size() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes
}

func (o *output) lastLines() []wire.TimelineEntry {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.tail)
}

// quote gives the last lines, worded to follow a sentence.
func (o *output) quote() string {
	text := "; its last lines:"
	lines := o.lastLines()
	if len(lines) == 0 {
		return "; it printed nothing"
	}
	for _, line := range lines {
		text += "\n" + line.Text
	}
	return text
}

func (o *output) addToTail(line []byte) {
	text := strings.TrimRight(strings.ToValidUTF8(string(line[:min(len(line), tailWidth)]), ""), " \t\r")
	if text != "" && (len(o.tail) == 0 || o.tail[len(o.tail)-1].Text != text) {
		o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], wire.TimelineEntry{At: time.Now(), Kind: report.MomentOutput, Text: text})
	}
}

// outputStream is one of a process's two streams.
type outputStream struct {
	*output
	ctx    context.Context
	events bool
	// line is the start of the line that is being printed, or all of it if it may be an event.
	line []byte
}

func (s *outputStream) Write(data []byte) (int, error) {
	_ = s.limiter.WaitN(s.ctx, min(len(data), s.limiter.Burst())) // once the process is told to end, it is not held up
	s.mu.Lock()
	defer s.mu.Unlock()
	if room := maxLogBytes - s.bytes; room > 0 {
		_, _ = s.log.Write(data[:min(int64(len(data)), room)])
		if int64(len(data)) >= room {
			fmt.Fprintf(s.log, "\n[the log ends here, at %d MiB]\n", maxLogBytes>>20)
		}
	}
	s.bytes += int64(len(data))
	for rest := data; len(rest) > 0; {
		part, after, ends := bytes.Cut(rest, []byte{'\n'})
		if s.add(part); ends {
			s.endLine()
		}
		rest = s.skipLog(after)
	}
	return len(data), nil
}

// skipLog passes over whole lines that can neither be events nor among the last, which is most of a flood.
func (s *outputStream) skipLog(data []byte) []byte {
	if len(data) < 2*tailLines*tailWidth {
		return data
	}
	skippable := data
	for range tailLines + 1 {
		skippable = skippable[:max(0, bytes.LastIndexByte(skippable, '\n'))]
	}
	if s.events && s.prefix != "" {
		if i := bytes.Index(data, []byte(s.prefix)); i >= 0 {
			skippable = data[:min(i, len(skippable))]
		}
	}
	return data[bytes.LastIndexByte(skippable, '\n')+1:]
}

func (s *outputStream) add(part []byte) {
	limit := tailWidth
	if s.events && (len(s.line) == 0 && bytes.HasPrefix(part, []byte("{")) || bytes.HasPrefix(s.line, []byte("{"))) {
		limit = maxEventLine
	}
	s.line = append(s.line, part[:min(len(part), limit-len(s.line))]...)
}

func (s *outputStream) endLine() {
	line := s.line
	if s.line = s.line[:0]; len(line) > 64<<10 {
		s.line = nil
	}
	if s.events && s.prefix != "" && bytes.Contains(line, []byte(s.prefix)) {
		if event, ok := clientcheck.ParseEvent(line); ok {
			line = fmt.Appendf(nil, "(an event) %s %s", event.Type, event.Object.Metadata.Name)
			if s.concerns(event.Object) {
				s.printedEvent = true
				s.cache.Apply(event)
			}
		}
	}
	s.addToTail(line)
}

// concerns leaves out what a controller makes under the same name. A program need print no more than the name.
func (o *output) concerns(object clientcheck.Object) bool {
	return slices.Contains([]string{"", o.kind, "PartialObjectMetadata"}, object.Kind) &&
		slices.Contains([]string{"", o.namespace}, object.Metadata.Namespace) &&
		strings.HasPrefix(object.Metadata.Name, o.prefix)
}
