package wire

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAProxyHoldsFewWatches(t *testing.T) {
	for name, c := range map[string]struct {
		protocol int
		query    Query
		open     int
	}{
		"over HTTP/1.1":              {1, Query{}, maxWatches},
		"but for long-lived watches": {1, Query{LongLived: true}, maxWatches + 1},
		"and any over HTTP/2":        {2, Query{}, maxWatches + 1},
	} {
		inBubble(t, name, func(t *testing.T, g Gomega) {
			server := serve(func(r *http.Request) (*http.Response, error) {
				response, err := ok("{}")(r)
				response.ProtoMajor = c.protocol
				return response, err
			}, staysOpen)
			things := server.things(g)
			things.Client.LimitConnections()
			g.Expect(get(t.Context(), things.Client)).To(Succeed())
			var watches []*Watch
			for range maxWatches + 1 {
				watches = append(watches, things.Watch(t.Context(), c.query, NoReconnect))
				synctest.Wait()
			}
			// The proxy does not notice that we have hung up.
			watches[0].Stop()
			time.Sleep(WatchLifetime - time.Second)
			g.Expect(server.received()[1:]).To(HaveLen(c.open))
			time.Sleep(2 * time.Second)
			g.Expect(server.received()[1:]).To(HaveLen(maxWatches + 1))
		})
	}
}
