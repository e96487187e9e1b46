package clientrun

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/time/rate"
	"pgregory.net/rapid"
)

func TestEventsAreFoundInAnyOutputHoweverItIsChunked(t *testing.T) {
	NewWithT(t).Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		var want []string
		for i := range rapid.IntRange(1, 6).Draw(t, "events") {
			noise := rapid.SampledFrom([]string{"y\n", "wm-", "{\n", `{"level":"info","object":"wm-1"}` + "\r\n", "\xff\x00"}).Draw(t, "noise")
			text.WriteString(strings.Repeat(noise, rapid.IntRange(0, 9000).Draw(t, "times")) + "\n")
			want = append(want, fmt.Sprint("wm-", i))
			padding := strings.Repeat("x", rapid.IntRange(0, 70_000).Draw(t, "padding"))
			fmt.Fprintf(&text, `{"object":{"spec":%q,"metadata":{"name":"wm-%d"}},"type":"ADDED"}`+"\n", padding, i)
		}
		text.WriteString(`{"type":"ADDED","object":{"kind":"Secret","metadata":{"name":"wm-child"}}}` + "\nthe end")

		o := newOutput(rate.NewLimiter(rate.Inf, 0))
		o.follow("ConfigMap", "", "wm-")
		g := NewWithT(t)
		g.Expect(o.capture(t.Context(), func(_ context.Context, _ []string, stdout, _ io.Writer) error {
			for chunk := range slices.Chunk([]byte(text.String()), rapid.IntRange(100, 40_000).Draw(t, "chunk")) {
				_, _ = stdout.Write(chunk)
			}
			return nil
		}, nil)).To(Succeed())
		g.Expect(slices.Sorted(maps.Keys(o.cached()))).To(Equal(want))
		g.Expect(o.quote()).To(HaveSuffix("ADDED wm-child\nthe end"))
	})
}

func TestAFloodIsKeptInBounds(t *testing.T) {
	g, log := NewWithT(t), new(bytes.Buffer)
	o := &output{limiter: rate.NewLimiter(rate.Inf, 0), log: log}
	g.Expect(o.capture(t.Context(), func(_ context.Context, _ []string, stdout, _ io.Writer) error {
		for range 500 {
			_, _ = stdout.Write(bytes.Repeat([]byte("{"), 32<<10))
		}
		g.Expect(len(o.stdout.line)).To(BeNumerically("<=", maxEventLine))
		g.Expect(o.endsMidEvent()).To(BeTrue())
		return nil
	}, nil)).To(Succeed())
	g.Expect(log.Len()).To(BeNumerically("~", maxLogBytes, 100))
}
