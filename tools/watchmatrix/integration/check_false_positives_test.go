package integration

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestCheckJudgesUnusualServersCorrectly(t *testing.T) {
	t.Parallel()
	c := newUser(t).gatewayCluster()
	c.apply(strings.NewReplacer("example.test", "example.k8s.io", "metadata: {", "metadata: {annotations: {api-approved.kubernetes.io: unapproved}, ").
		Replace(crdManifest("Widget", "Cluster")))
	c.apply(`{apiVersion: v1, kind: Event, metadata: {name: one, namespace: default}, involvedObject: {namespace: default}}`)
	c.skipsWhatCannotBeProbedButTriesItsStreamingList()
	c.namesAWatchThatClosesWithNo410()
	c.blamesNoRestoreForALostDelete()
}

func (c gatewayCluster) skipsWhatCannotBeProbedButTriesItsStreamingList() {
	running := map[string]*command{}
	for name, answer := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"openshift": answering("limit", http.StatusOK, `{"metadata": {}, "items": []}`),
		"antrea":    answering("limit", http.StatusOK, `{"metadata": {"resourceVersion": "7"}, "items": [{"metadata": {"name": "one"}}]}`),
		"empty-antrea": answering("fieldSelector", http.StatusOK,
			`{"type": "BOOKMARK", "object": {"apiVersion": "example.k8s.io/v1", "kind": "Widget", "metadata": {}}}`),
		"calico": answering("fieldSelector", http.StatusBadRequest, `{"kind": "Status", "message": "field label not supported"}`),
	} {
		c.gateway(name, true, answer)
		running[name] = c.check(name, "--resource widgets,namespaces --focus sweep/resource")
	}
	for name, check := range running {
		check.status()
		results := c.cell(name+"-out", "check").Results
		c.Expect(results).To(ContainElement(And(
			HaveField("Resource", "widgets.example.k8s.io"), HaveField("Outcome", report.Skip), HaveField("WatchList", report.Streamed),
		)), check.transcript)
		if name != "calico" {
			c.Expect(c.checkOutcomes(name+"-out")).To(HaveKeyWithValue("namespaces", report.Fail), "a built-in type has resourceVersions")
		}
	}
}

// answering answers in the server's place each request that has the parameter.
func answering(parameter string, status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has(parameter) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
		return r.URL.Query().Has(parameter)
	}
}

func (c gatewayCluster) namesAWatchThatClosesWithNo410() {
	c.gateway("gke", true, func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Query().Get("resourceVersion") == "1" && answering("watch", http.StatusOK, "")(w, r)
	})
	check := c.check("gke", "--resource events,namespaces --focus sweep/resource").exits(1)
	c.Expect(c.failures("gke-out")).To(ConsistOf(
		And(HaveField("Resource", "events"), hasCause("uncached-silent-expiry", report.RoleAPIServer)),
		And(HaveField("Resource", "namespaces"), hasCause("silent-expiry", "")),
	), check.transcript)
}

// The gateway stands for a cache that still has a deleted object, whose last write has since been compacted.
func (c gatewayCluster) blamesNoRestoreForALostDelete() {
	const stale = `{"metadata": {"resourceVersion": "20"}, "items": [{"metadata": {"name": "gone", "namespace": "default", "resourceVersion": "10"}}]}`
	c.gateway("stale", true, func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Query().Get("resourceVersion") == "1" && answering("limit", http.StatusOK, stale)(w, r) ||
			r.URL.Query().Get("resourceVersion") == "10" && answering("fieldSelector", http.StatusGone, "")(w, r)
	})
	check := c.check("stale", "--resource secrets --focus sweep/cache").exits(1)
	c.Expect(c.failures("stale-out")).To(ConsistOf(hasCause("cache-diverged", report.RoleAPIServer)), check.transcript)
}

// Teleport does so, for the types that a role filters.
func TestTheForecastSeesAProxyThatDropsTheBookmarksOfOneType(t *testing.T) {
	t.Parallel()
	live := newUser(t).liveCluster("1.33", "3.5.21")
	c := gatewayCluster{liveCluster: live, config: rest.CopyConfig(live.cluster.Target().Config)}
	dropping := c.proxy()
	dropping.FlushInterval, dropping.ModifyResponse = -1, dropBookmarks
	c.gateway("teleport", true, func(w http.ResponseWriter, r *http.Request) bool {
		filtered := strings.HasSuffix(r.URL.Path, "/pods") && r.URL.Query().Has("watch")
		if filtered {
			dropping.ServeHTTP(w, r)
		}
		return filtered
	})
	c.gateway("nopods", true, func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/pods") && answering("watch", http.StatusForbidden, "")(w, r)
	})
	for flags, want := range map[string]report.Outlook{
		"kubeconfig": report.Safe, "teleport": report.Unknown, "teleport --direct kubeconfig": report.Breaks, "nopods": report.Unknown,
	} {
		check := c.start("watchmatrix check --upgrade-to 1.34 --kubeconfig " + flags)
		check.status()
		front := And(HaveField("Part", report.RoleFront), HaveField("Verdict", want))
		if want != report.Safe {
			front = And(front, HaveField("Reason", MatchRegexp(`(for|of|watch) pods(:|$)`)))
		}
		c.Expect(c.cell("_artifacts", "check").Forecast.Prospects).To(ContainElement(front), check.transcript)
	}
}

func dropBookmarks(response *http.Response) error {
	events, kept := response.Body, (*io.PipeWriter)(nil)
	response.Body, kept = io.Pipe()
	go func() {
		defer events.Close()
		defer kept.Close()
		for lines := bufio.NewScanner(events); lines.Scan(); {
			if !bytes.HasPrefix(lines.Bytes(), []byte(`{"type":"BOOKMARK"`)) {
				_, _ = io.WriteString(kept, lines.Text()+"\n")
			}
		}
	}()
	return nil
}

// The gate is off, and the version says 1.30, where that is the default.
func TestCheckHoldsAnOldServerOnlyToItsOwnPromises(t *testing.T) {
	t.Parallel()
	live := newUser(t).liveCluster("1.33", "3.5.21", "--feature-gates=ConsistentListFromCache=false")
	c := gatewayCluster{liveCluster: live, config: live.cluster.Target().Config}
	c.gateway("old", true, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/version" {
			_, _ = io.WriteString(w, `{"gitVersion": "v1.30.3"}`)
		}
		return r.URL.Path == "/version"
	})
	c.run(0, "watchmatrix check --kubeconfig old --write")
}
