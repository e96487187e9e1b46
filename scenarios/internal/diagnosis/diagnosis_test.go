package diagnosis

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

type facts struct {
	etcd              string
	ignored, disabled bool
}

func (f facts) EtcdVersion() *semver.Version {
	version, _ := semver.NewVersion(f.etcd)
	return version
}
func (f facts) EtcdIgnoresProgressRequests() bool { return f.ignored }
func (f facts) ProgressDisabled() bool            { return f.disabled }

func failure(code report.Violation, message string) Failure {
	return Failure{Result: report.Result{Violation: code, Message: message}}
}

func TestCausesFollowTheEvidence(t *testing.T) {
	disabled, tooLarge := failure(v.InStreamError, "RequestWatchProgress is disabled"), failure(v.TooLarge, "")
	aggregated := func(f Failure) Failure { f.Aggregated = true; return f }
	inEtcd := func(f Failure) Failure { f.InEtcd = true; return f }
	for name, c := range map[string]struct {
		Failure
		facts
		want report.CauseID
	}{
		"old etcd":                       {disabled, facts{etcd: "3.5.12"}, etcdTooOld},
		"old etcd behind a 504":          {tooLarge, facts{etcd: "3.4.30"}, etcdTooOld},
		"no access to etcd":              {tooLarge, facts{disabled: true}, progressDisabled},
		"no evidence":                    {tooLarge, facts{}, "cache-behind"},
		"upgraded, not restarted":        {disabled, facts{etcd: "3.5.13"}, needsRestart},
		"a proxy before a good etcd":     {tooLarge, facts{etcd: "3.5.21", ignored: true}, progressDropped},
		"another 500 on old etcd":        {failure(v.InStreamError, "broken"), facts{etcd: "3.5.12"}, "watch-broken"},
		"an aggregated server's own":     {aggregated(disabled), facts{etcd: "3.6.0"}, progressDisabled},
		"an aggregated server hangs":     {aggregated(failure(v.InformerHang, "")), facts{}, aggregatedNoMarker},
		"a plain watch made a stream":    {failure(v.RequestRefused, "sendInitialEvents is forbidden"), facts{}, forwardsWatchList},
		"etcd loses a delete":            {inEtcd(failure(v.LostEvent, "")), facts{etcd: "3.5.15"}, etcdLosesDelete},
		"a fixed etcd loses a delete":    {inEtcd(failure(v.LostEvent, "")), facts{etcd: "3.5.16"}, "events-altered"},
		"an event lost on the way above": {failure(v.LostEvent, ""), facts{etcd: "3.5.12"}, "events-altered"},
	} {
		if got := Diagnose(c.Failure, c.facts).ID; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheIntervalFlagIsSpeltForThatEtcd(t *testing.T) {
	fix := func(etcd string) string { return Diagnose(failure(v.BookmarksStalled, ""), facts{etcd: etcd}).Fix }
	g := NewWithT(t)
	g.Expect(fix("3.5.21")).To(HaveSuffix(" --experimental-watch-progress-notify-interval=5s"))
	g.Expect(fix("3.7.0")).To(HaveSuffix(" --watch-progress-notify-interval=5s"))
}

func TestEveryViolationHasACause(t *testing.T) {
	for _, code := range v.All() {
		NewWithT(t).Expect(Causes()).To(ContainElement(HaveField("Violations", ContainElement(code))), string(code))
	}
}
