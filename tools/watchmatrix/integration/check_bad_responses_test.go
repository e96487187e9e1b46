package integration

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestCheckRefusesRedirectsAndOversizedResponses(t *testing.T) {
	t.Parallel()
	c := newUser(t).gatewayCluster()
	c.followsNoRedirect()
	c.refusesAnEndlessAnswer()
}

func (c gatewayCluster) followsNoRedirect() {
	var reached atomic.Int32
	decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer decoy.Close()
	running := map[string]*command{}
	for name, redirects := range map[string]func(*http.Request) bool{
		"everything": func(*http.Request) bool { return true },
		"discovery":  func(r *http.Request) bool { return r.URL.Path == "/apis" },
		"watches":    func(r *http.Request) bool { return r.URL.Query().Has("watch") },
	} {
		c.gateway(name, true, func(w http.ResponseWriter, r *http.Request) bool {
			if redirects(r) {
				http.Redirect(w, r, decoy.URL+"/login?state=s3cret", http.StatusFound)
			}
			return redirects(r)
		})
		running[name] = c.check(name, "--resource secrets")
	}
	for _, check := range running {
		check.status()
		c.Expect(reached.Load()).To(BeZero(), check.transcript)
		c.Expect(check.exits(3).out()).To(And(ContainSubstring("a login page: "+decoy.URL+"/login"), Not(ContainSubstring("s3cret"))))
	}
}

func (c gatewayCluster) refusesAnEndlessAnswer() {
	// It ends after all, so that a check without limits fails the test and not the machine.
	pour := func(w http.ResponseWriter, start string) {
		w.Header().Set("Content-Type", "application/json")
		_, err := w.Write([]byte(start))
		for i := 0; i < 300 && err == nil; i++ {
			_, err = w.Write(bytes.Repeat([]byte("a"), 1<<20))
		}
	}
	c.gateway("api", true, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/api" {
			pour(w, `{"kind": "`)
		}
		return r.URL.Path == "/api"
	})
	c.Expect(c.check("api", "").exits(3).out()).To(ContainSubstring("the answer to /api is larger than 16 MiB"))

	c.gateway("item", true, func(w http.ResponseWriter, r *http.Request) bool {
		listed := strings.HasSuffix(r.URL.Path, "/secrets") && r.URL.Query().Has("limit")
		if listed {
			pour(w, `{"items": [{"kind": "`)
		}
		return listed
	})
	c.Expect(c.check("item", "--resource secrets --focus sweep/resource").exits(1).out()).To(ContainSubstring("an item of the list is larger than 16 MiB"))
	c.Expect(c.checkOutcomes("item-out")).To(HaveKeyWithValue("secrets", report.Fail))
}
