package wire

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

func TestAWriteIsAppliedOnce(t *testing.T) {
	type script = []roundTripper
	stored := func(id int) roundTripper {
		return ok(fmt.Sprintf(`{"metadata":{"name":"a","resourceVersion":"%d0","annotations":{%q:"%[1]d"}}}`, id, WriteIDAnnotation))
	}
	for name, c := range map[string]struct {
		change  history.EventType
		script  script
		methods string
		rv      history.RV
		lost    bool
	}{
		"the response is lost":          {history.Modified, script{refuses, stored(2)}, "PATCH GET", 20, true},
		"the request is lost":           {history.Modified, script{refuses, stored(1), stored(2)}, "PATCH GET PATCH", 20, false},
		"the request arrives late":      {history.Modified, script{refuses, stored(1), status(409), stored(2)}, "PATCH GET PATCH GET", 20, true},
		"a throttled one is not read":   {history.Added, script{status(429), stored(2)}, "POST POST", 20, false},
		"a delete's response is lost":   {history.Deleted, script{status(504), status(404)}, "DELETE GET GET", 0, true},
		"a delete itself is not passed": {history.Deleted, script{status(504), stored(1), ok("{}")}, "DELETE GET DELETE", 0, false},
	} {
		inBubble(t, name, func(t *testing.T, g Gomega) {
			server := serve(c.script...)
			written, err := server.things(g).Write(t.Context(), Write{Type: c.change, Name: "a", ID: 2})
			g.Expect(written, err).To(And(HaveField("RV", c.rv), HaveField("ResponseLost", c.lost)))
			var methods []string
			for _, request := range server.received() {
				methods = append(methods, strings.Fields(request)[0])
			}
			g.Expect(strings.Join(methods, " ")).To(Equal(c.methods))
		})
	}
}
