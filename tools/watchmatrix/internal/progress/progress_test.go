package progress_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
)

// screen gives the lines that a terminal is left with, after it has moved up and erased as told.
func screen(output string) []string {
	erase := regexp.MustCompile(`^\x1b\[(\d+)A\r\x1b\[J`)
	var lines []string
	for output != "" {
		if match := erase.FindStringSubmatch(output); match != nil {
			up, _ := strconv.Atoi(match[1])
			lines, output = lines[:len(lines)-up], output[len(match[0]):]
			continue
		}
		var line string
		line, output, _ = strings.Cut(output, "\n")
		lines = append(lines, line)
	}
	return lines
}

func TestALogGetsPlainLines(t *testing.T) {
	var log strings.Builder
	display := progress.New(&log, nil)
	display.Begin(2)
	fmt.Fprint(display, "building ")
	display.Step("a", "starting")
	fmt.Fprint(display, "etcd\n")
	display.Detail("a", "1/2 watchlist/stream")
	display.Done("a", "PASS")
	display.End()
	gomega.NewWithT(t).Expect(log.String()).To(gomega.Equal("a: starting\nbuilding etcd\n[1/2] a: PASS\n"))
}

func TestTextFromAServerCannotDriveTheTerminal(t *testing.T) {
	var log strings.Builder
	progress.New(&log, nil).Done("a", "ERROR: \x1b[2J\r\n::error::made up")
	gomega.NewWithT(t).Expect(log.String()).To(gomega.MatchRegexp(`^[^\x1b\r\n]*made up\n$`))
}

func TestATerminalGetsALiveBlockThatFitsAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gomega.NewWithT(t)
		var terminal strings.Builder
		display := progress.New(&terminal, func() (int, int) { return 24, 4 })
		display.Begin(4)
		for _, cell := range []string{"a", "b", "c", "d"} {
			display.Step(cell, "starting")
		}
		display.Detail("b", "1/2 consistent-watch/most-recent")
		display.Done("a", "PASS")
		time.Sleep(3 * time.Second)
		synctest.Wait()
		g.Expect(screen(terminal.String())).To(gomega.Equal([]string{
			"[1/4] a: PASS",
			"  b  1/2 consistent-wat",
			"  c  starting",
			"1 of 4 cells done, 3s",
		}))

		display.End()
		time.Sleep(3 * time.Second)
		synctest.Wait()
		g.Expect(screen(terminal.String())).To(gomega.Equal([]string{"[1/4] a: PASS"}))
	})
}
