// Package progress shows what a run is doing: plain lines in a log, and on a terminal a live line per busy cell.
package progress

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

// Size gives a terminal's present width and height.
type Size func() (columns, rows int)

// Display is safe for use by many goroutines. As a Writer it takes lines that stay on the screen.
type Display struct {
	out     io.Writer
	size    Size
	started time.Time

	mu          sync.Mutex
	total, done int
	busy        []activity
	unfinished  []byte // the start of a line whose end has not been written yet
	drawn       int    // the height of the live block
	clock       *time.Timer
}

type activity struct{ cell, doing string }

// New makes a display, which is live if size is not nil.
func New(out io.Writer, size Size) *Display {
	return &Display{out: out, size: size, started: time.Now()}
}

// Begin announces how many cells will run. End must follow.
func (d *Display) Begin(total int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total = total
	d.show()
}

// End removes the live block.
func (d *Display) End() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total = 0
	d.show()
}

// Step says what a cell has moved on to. A log gets a line for it.
func (d *Display) Step(cell, doing string) {
	d.Detail(cell, doing)
	if d.size == nil {
		d.Printf("%s: %s", cell, doing)
	}
}

// Detail says what a cell is doing just now. Only a terminal shows it.
func (d *Display) Detail(cell, doing string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.busy, func(a activity) bool { return a.cell == cell }); i >= 0 {
		d.busy[i].doing = doing
	} else {
		d.busy = append(d.busy, activity{cell, doing})
	}
	d.show()
}

// Done replaces a cell's live line with one that stays.
func (d *Display) Done(cell, summary string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy = slices.DeleteFunc(d.busy, func(a activity) bool { return a.cell == cell })
	d.done++
	d.show(fmt.Sprintf("[%d/%d] %s: %s", d.done, d.total, cell, summary))
}

// Printf adds a line that stays.
func (d *Display) Printf(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.show(strings.Split(fmt.Sprintf(format, args...), "\n")...)
}

func (d *Display) Write(text []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unfinished = append(d.unfinished, text...)
	if end := bytes.LastIndexByte(d.unfinished, '\n'); end >= 0 {
		d.show(strings.Split(string(d.unfinished[:end]), "\n")...)
		d.unfinished = d.unfinished[end+1:]
	}
	return len(text), nil
}

// show erases the live block, adds lines and draws the block again, in one write so that nothing flickers.
func (d *Display) show(lines ...string) {
	var screen strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&screen, "\x1b[%dA\r\x1b[J", d.drawn)
	}
	block := d.liveBlock()
	d.drawn = len(block)
	for _, line := range slices.Concat(lines, block) {
		screen.WriteString(render.Clean(line) + "\n")
	}
	if screen.Len() > 0 {
		_, _ = io.WriteString(d.out, screen.String()) // a run does not depend on being watched
	}
	if d.drawn > 0 && d.clock == nil {
		d.clock = time.AfterFunc(time.Second, d.tick)
	}
}

func (d *Display) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clock = nil
	d.show()
}

// liveBlock fits the terminal, since a line that wrapped or scrolled away could not be erased.
func (d *Display) liveBlock() []string {
	if d.size == nil || d.total == 0 {
		return nil
	}
	columns, rows := d.size()
	shown := d.busy[:min(len(d.busy), max(0, rows-2))]
	width := 0
	for _, a := range shown {
		width = max(width, len(a.cell))
	}
	var block []string
	for _, a := range shown {
		block = append(block, fmt.Sprintf("  %-*s  %s", width, a.cell, a.doing))
	}
	block = append(block, fmt.Sprintf("%d of %d cells done, %s", d.done, d.total, time.Since(d.started).Truncate(time.Second)))
	for i, line := range block {
		block[i] = fmt.Sprintf("%.*s", max(0, columns-1), line)
	}
	return block
}
