package rig

import (
	"bytes"
	"flag"
	"fmt"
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

		o := &output{pace: rate.NewLimiter(rate.Inf, 0), log: new(bytes.Buffer)}
		o.follow("ConfigMap", "", "wm-")
		stdout, _ := o.newLife(t.Context())
		for chunk := range slices.Chunk([]byte(text.String()), rapid.IntRange(100, 40_000).Draw(t, "chunk")) {
			_, _ = stdout.Write(chunk)
		}
		stdout.finish()
		g := NewWithT(t)
		g.Expect(slices.Sorted(maps.Keys(o.believed()))).To(Equal(want))
		g.Expect(o.quote()).To(HaveSuffix("ADDED wm-child\nthe end"))
	})
}

func TestAFloodIsKeptInBounds(t *testing.T) {
	g, log := NewWithT(t), new(bytes.Buffer)
	stdout, _ := (&output{pace: rate.NewLimiter(rate.Inf, 0), log: log}).newLife(t.Context())
	for range 500 {
		_, _ = stdout.Write(bytes.Repeat([]byte("{"), 32<<10))
	}
	g.Expect(len(stdout.line)).To(BeNumerically("<=", maxEventLine))
	g.Expect(log.Len()).To(BeNumerically("~", maxLogBytes, 100))
}
