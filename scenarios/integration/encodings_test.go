package integration

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const encodings = "watchlist/encodings"

func asTable(c *call) bool { return c.accepts("as=Table") }

func asGzipStream(c *call) bool {
	return c.streams() && strings.Contains(c.Header.Get("Accept-Encoding"), "gzip")
}

// gzipMember is what Kubernetes 1.37 sends for each flush of a streaming list.
func gzipMember(_ *call, data []byte) []byte {
	var member bytes.Buffer
	zipper := gzip.NewWriter(&member)
	_, _ = zipper.Write(data)
	_ = zipper.Flush()
	_ = zipper.Close()
	return member.Bytes()
}

// plainAfterTheInitialEvents goes on without compression, as if the header were for the initial events alone.
func plainAfterTheInitialEvents(c *call, data []byte) []byte {
	if c.kept != nil {
		return data
	}
	if bytes.Contains(data, []byte("initial-events-end")) {
		c.kept = &event{}
	}
	return gzipMember(c, data)
}

func encodingFaults() []faultCase {
	uncompressed := func(c *call) bool { return c.streams() && !asGzipStream(c) }
	return []faultCase{
		{
			"a gzip stream goes on uncompressed", fault{when: asGzipStream, compress: plainAfterTheInitialEvents},
			caught{encodings: v.MalformedStream},
		}, {
			"a compressor keeps a stream to itself",
			fault{when: asGzipStream, compress: func(*call, []byte) []byte { return nil }},
			caught{encodings: v.NoEndMarker},
		}, {
			"a stream is compressed unasked", fault{when: (*call).streams, compress: gzipMember},
			caught{encodings: v.MalformedStream},
		}, {
			"an uncompressed stream loses DELETED", fault{when: uncompressed, event: drop(ofType("DELETED"))},
			caught{encodings: v.LostEvent},
		}, {
			"a Table watch loses DELETED", fault{when: asTable, event: drop(ofType("DELETED"))},
			caught{encodings: v.LostEvent},
		}, {
			"a Table has no row", fault{when: asTable, event: change(ofType("MODIFIED"), func(e *event) { delete(e.Object.Object, "rows") })},
			caught{encodings: v.MalformedStream},
		}, {
			"a plain Table watch gets 406", fault{when: asTable, request: refuse(http.StatusNotAcceptable, "no Tables")},
			caught{encodings: v.RequestRefused},
		}, {
			"a metadata stream gets 406",
			fault{when: func(c *call) bool { return c.streams() && c.accepts("PartialObjectMetadata") }, request: refuse(http.StatusNotAcceptable, "no")},
			caught{encodings: v.RequestRefused},
		},
	}
}

func TestGzipMembersAndARefusedTableStreamAreOnlyNotes(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	config := through(t, startStreaming(t, "3.5.21", 0).Config, fault{when: asGzipStream, compress: gzipMember})
	config.DisableCompression = true // as a kubeconfig may say

	result := runOne(t, open(t, scenarios.Target{Config: config}), encodings)

	g.Expect(result.Outcome).To(Equal(report.Pass), describe(result))
	g.Expect(result.Notes).To(ConsistOf(ContainSubstring("compressed with gzip"), ContainSubstring("as Tables is refused with 406")))
	g.Expect(result.WatchList).To(Equal(report.Streamed))
}
