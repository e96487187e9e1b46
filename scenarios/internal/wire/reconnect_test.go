package wire

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestWatchesReconnect(t *testing.T) {
	type script = []roundTripper
	const (
		from5, from7 = "resourceVersion=5&watch=true", "resourceVersion=7&watch=true"
		streams      = "allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan&sendInitialEvents=true&watch=true"
	)
	list, stream := Query{RV: "5"}, Query{Stream: true}
	times := func(n int, query string) []string { return slices.Repeat([]string{query}, n) }
	for name, c := range map[string]struct {
		query     Query
		reconnect Reconnect
		script    script
		queries   []string
		wantErr   string
	}{
		"from the last event":                {list, Resume, script{ok(addedEvent), staysOpen}, []string{from5, from7}, ""},
		"from a stream's last bookmark":      {stream, Resume, script{ok(addedEvent + markerEvent), staysOpen}, []string{streams, "allowWatchBookmarks=true&resourceVersion=8&watch=true"}, ""},
		"from the start, if nothing came":    {stream, Resume, script{breaksAfter(""), staysOpen}, times(2, streams), ""},
		"not among initial events":           {stream, Resume, script{breaksAfter(addedEvent), staysOpen}, times(1, streams), "before the end of its initial events"},
		"not after an ERROR":                 {list, Resume, script{ok(errorEvent), staysOpen}, times(1, from5), "ERROR 410"},
		"not for ever with no event":         {list, Resume, script{ok("")}, times(5, from5), "5 times in a row"},
		"again once an event has come":       {list, Resume, script{ok(""), ok(""), ok(""), ok(addedEvent), ok("")}, append(times(4, from5), times(5, from7)...), "5 times in a row"},
		"UntilClosed, after a reset":         {list, UntilClosed, script{breaksAfter(addedEvent), staysOpen}, []string{from5, from7}, ""},
		"UntilClosed, not after a close":     {list, UntilClosed, script{ok(addedEvent), staysOpen}, times(1, from5), "closed the watch"},
		"NoReconnect, not after a reset":     {list, NoReconnect, script{breaksAfter(""), staysOpen}, times(1, from5), "the connection broke"},
		"NoReconnect, after a gateway's 503": {list, NoReconnect, script{status(503), staysOpen}, times(2, from5), ""},
		"Resume, not after a 500":            {list, Resume, script{status(500), staysOpen}, times(1, from5), "HTTP 500"},
		"ThroughRestarts, after any 403":     {list, ThroughRestarts, append(slices.Repeat(script{status(403)}, 9), staysOpen), times(10, from5), ""},
		"ThroughRestarts, after any 500":     {list, ThroughRestarts, append(slices.Repeat(script{status(500)}, 9), staysOpen), times(10, from5), ""},
	} {
		inBubble(t, name, func(t *testing.T, g Gomega) {
			server := serve(c.script...)
			watch := server.things(g).Watch(t.Context(), c.query, c.reconnect)
			time.Sleep(time.Minute)
			var queries []string
			for _, request := range server.received() {
				queries = append(queries, strings.TrimPrefix(request, "GET /api/v1/things?"))
			}
			g.Expect(queries).To(Equal(c.queries))
			if err := watch.Recording().Err; c.wantErr == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(c.wantErr)))
			}
		})
	}
}
