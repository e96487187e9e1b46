package clientrun

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

const testedPath = "/api/v1/namespaces/own/configmaps"

// injecting gives a function that sends a GET through the fault, and returns its status, or zero for none.
func injecting(t *testing.T, fault Fault) (*injector, func(path string) int) {
	inj := newInjector(isConfigMaps, &recorder{namespace: "own"}, &writeLog{}, func(*proxy.Call) {})
	inj.set(fault)
	handler, err := proxy.New(serveInMemory(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), inj.handle)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return inj, func(path string) int {
		defer func() {
			if thrown := recover(); thrown != nil {
				NewWithT(t).Expect(thrown).To(MatchError(http.ErrAbortHandler))
			}
		}()
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return response.Code
	}
}

func TestWhichRequestsAFaultRefuses(t *testing.T) {
	refuse := Always(proxy.GatewayPage(http.StatusBadGateway))
	for name, c := range map[string]struct {
		fault         Fault
		before, after int
	}{
		"only the type under test":    {Fault{Refuse: refuse}, 200, 200},
		"all, from the first of that": {Fault{Refuse: refuse, AllRequests: true}, 200, 502},
		"all, at once":                {Fault{Refuse: refuse, AllRequests: true, AtStartup: true}, 502, 502},
	} {
		_, get := injecting(t, c.fault)
		NewWithT(t).Expect([]int{get("/version"), get(testedPath), get("/version")}).To(Equal([]int{c.before, 502, c.after}), name)
	}
}

func TestABurstOfRequestsIsOneAttempt(t *testing.T) {
	for path, fault := range map[string]Fault{
		testedPath: {Refuse: Always(proxy.ConnectionReset())},
		"/apis":    {Refuse: Always(proxy.GatewayPage(http.StatusBadGateway)), AllRequests: true, AtStartup: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			inj, get := injecting(t, fault)
			for range 2 {
				get(path)
				get(path)
				get(path)
				time.Sleep(burst)
			}
			NewWithT(t).Expect(inj.recorder.snapshot()).To(HaveLen(2), path)
		})
	}
}

func TestARequestThatIsHeldMeetsTheNextFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inj, get := injecting(t, Fault{holdRequests: true})
		time.AfterFunc(time.Minute, func() { inj.set(Fault{Refuse: Always(proxy.Overloaded(1))}) })
		NewWithT(t).Expect(get(testedPath)).To(Equal(http.StatusTooManyRequests))
	})
}

func TestAFloodOfListsEvictsNoRefusal(t *testing.T) {
	inj, get := injecting(t, Fault{Refuse: Always(proxy.Overloaded(1))})
	get(testedPath)
	inj.set(Fault{})
	for range maxRequests + 5 {
		get(testedPath)
	}
	NewWithT(t).Expect(inj.recorder.snapshot()).To(And(HaveLen(maxRequests), ContainElement(HaveField("Status", http.StatusTooManyRequests))))
}

func TestAnExitIsNoHangUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		early, late := &clientcheck.Request{}, &clientcheck.Request{}
		rec := &recorder{requests: clientcheck.Requests{early, late}}
		rec.end(early, clientcheck.HungUp)
		time.Sleep(exitLag)
		rec.end(late, clientcheck.HungUp)
		rec.restarted()
		NewWithT(t).Expect(rec.snapshot()).To(HaveExactElements(HaveField("End", clientcheck.HungUp), HaveField("End", clientcheck.Cut)))
	})
}
