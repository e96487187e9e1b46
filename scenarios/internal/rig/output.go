package rig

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
	"github.com/watchmatrix/watchmatrix/scenarios/internal/conduct"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// outputRate, in bytes a second for all copies together, leaves the processor to the servers when a program floods.
	outputRate = 400 << 20
	// maxEventLine is twice the largest object that etcd takes by default.
	maxEventLine = 3 << 20
	maxLogBytes  = 4 << 20
	tailLines    = 12
	tailWidth    = 200
)

// output takes what a program prints, in bounded memory: the belief that its events give, its last lines, and a log.
type output struct {
	pace *rate.Limiter
	log  io.Writer

	mu    sync.Mutex
	bytes int64
	tail  []wire.Note
	// kind, namespace and prefix say which events are about the scenario's objects.
	kind, namespace, prefix string
	belief                  conduct.State
	told                    bool
}

func (o *output) follow(kind, namespace, prefix string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kind, o.namespace, o.prefix = kind, namespace, prefix
}

// newLife gives the standard output and error of a process, which begins by believing nothing.
func (o *output) newLife(ctx context.Context) (stdout, stderr *printer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.belief = conduct.State{}
	return &printer{output: o, ctx: ctx, events: true}, &printer{output: o, ctx: ctx}
}

// believed is nil if the program has printed no event about the scenario's objects.
func (o *output) believed() conduct.State {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.told {
		return nil
	}
	return maps.Clone(o.belief)
}

func (o *output) size() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes
}

func (o *output) lastLines() []wire.Note {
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

func (o *output) remember(line []byte) {
	text := strings.TrimRight(strings.ToValidUTF8(string(line[:min(len(line), tailWidth)]), ""), " \t\r")
	if text != "" && (len(o.tail) == 0 || o.tail[len(o.tail)-1].Text != text) {
		o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], wire.Note{At: time.Now(), Kind: report.MomentOutput, Text: text})
	}
}

// printer is one of a process's two streams.
type printer struct {
	*output
	ctx    context.Context
	events bool
	// line is the start of the line that is being printed, or all of it if it may be an event.
	line []byte
}

func (p *printer) Write(data []byte) (int, error) {
	_ = p.pace.WaitN(p.ctx, min(len(data), p.pace.Burst())) // once the process is told to end, it is not held up
	p.mu.Lock()
	defer p.mu.Unlock()
	if room := maxLogBytes - p.bytes; room > 0 {
		_, _ = p.log.Write(data[:min(int64(len(data)), room)])
		if int64(len(data)) >= room {
			fmt.Fprintf(p.log, "\n[the log ends here, at %d MiB]\n", maxLogBytes>>20)
		}
	}
	p.bytes += int64(len(data))
	for rest := data; len(rest) > 0; {
		part, after, ends := bytes.Cut(rest, []byte{'\n'})
		if p.add(part); ends {
			p.endLine()
		}
		rest = p.skipLog(after)
	}
	return len(data), nil
}

// skipLog passes over whole lines that can neither be events nor among the last, which is most of a flood.
func (p *printer) skipLog(data []byte) []byte {
	if len(data) < 2*tailLines*tailWidth {
		return data
	}
	skippable := data
	for range tailLines + 1 {
		skippable = skippable[:max(0, bytes.LastIndexByte(skippable, '\n'))]
	}
	if p.events && p.prefix != "" {
		if i := bytes.Index(data, []byte(p.prefix)); i >= 0 {
			skippable = data[:min(i, len(skippable))]
		}
	}
	return data[bytes.LastIndexByte(skippable, '\n')+1:]
}

func (p *printer) add(part []byte) {
	limit := tailWidth
	if p.events && (len(p.line) == 0 && bytes.HasPrefix(part, []byte("{")) || bytes.HasPrefix(p.line, []byte("{"))) {
		limit = maxEventLine
	}
	p.line = append(p.line, part[:min(len(part), limit-len(p.line))]...)
}

func (p *printer) endLine() {
	line := p.line
	if p.line = p.line[:0]; len(line) > 64<<10 {
		p.line = nil
	}
	if p.events && p.prefix != "" && bytes.Contains(line, []byte(p.prefix)) {
		if event, ok := conduct.ParseEvent(line); ok {
			line = fmt.Appendf(nil, "(an event) %s %s", event.Type, event.Object.Metadata.Name)
			if p.concerns(event.Object) {
				p.told = true
				p.belief.Apply(event)
			}
		}
	}
	p.remember(line)
}

// concerns leaves out what a controller makes under the same name. A program need print no more than the name.
func (o *output) concerns(object conduct.Object) bool {
	return slices.Contains([]string{"", o.kind, "PartialObjectMetadata"}, object.Kind) &&
		slices.Contains([]string{"", o.namespace}, object.Metadata.Namespace) &&
		strings.HasPrefix(object.Metadata.Name, o.prefix)
}

// finish takes a last line that has no newline.
func (p *printer) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLine()
}

// midEvent tells whether the output stops inside what may be an event, as when a buffer has been flushed.
func (p *printer) midEvent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.HasPrefix(p.line, []byte("{"))
}
