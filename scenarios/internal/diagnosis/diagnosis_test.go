package diagnosis

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

type facts struct {
	etcd                                        string
	store                                       etcdcheck.Kind
	ignored, disabled, denied, readsOff, second bool
	restored                                    bool
	progress                                    Progress
}

func always[T any](value T) func() T { return func() T { return value } }

func diagnose(failure Failure, f facts) Cause {
	version, _ := semver.NewVersion(f.etcd)
	return Diagnose(failure, Facts{
		Store:                       always(f.store),
		EtcdVersion:                 always(version),
		EtcdDeniesVersion:           always(f.denied),
		EtcdIgnoresProgressRequests: always(f.ignored),
		ProgressDisabled:            always(f.disabled),
		Progress:                    always(f.progress),
		ConsistentReadsOff:          always(f.readsOff),
		HasSecondStore:              always(f.second),
		Restored:                    always(f.restored),
	})
}

func failure(code report.Violation, message string) Failure {
	return Failure{Result: report.Result{Violation: code, Message: message}}
}

func TestCausesFollowTheEvidence(t *testing.T) {
	disabled, tooLarge := failure(v.InStreamError, "RequestWatchProgress is disabled"), failure(v.TooLarge, "")
	aggregated := func(f Failure) Failure { f.Aggregated = true; return f }
	inEtcd := func(f Failure) Failure { f.InEtcd = true; return f }
	onOurStore := func(f Failure) Failure { f.Aggregated, f.OfAPIService, f.SharesStore = true, true, true; return f }
	for name, c := range map[string]struct {
		Failure
		facts
		want report.CauseID
	}{
		"old etcd":                       {disabled, facts{etcd: "3.5.12"}, etcdTooOld},
		"old etcd behind a 504":          {tooLarge, facts{etcd: "3.4.30"}, etcdTooOld},
		"no access to etcd":              {tooLarge, facts{disabled: true}, progressDisabled},
		"a cache that is not carried on": {tooLarge, facts{progress: Unasked}, progressDisabled},
		"that, with the gate off":        {tooLarge, facts{progress: Unasked, readsOff: true}, consistentReadsOff},
		"consistent LISTs that wait":     {tooLarge, facts{progress: Unanswered}, progressDropped},
		"a healthy etcd beside another":  {disabled, facts{etcd: "3.5.21", second: true}, secondStore},
		"one cache lags":                 {tooLarge, facts{progress: Answered}, cacheFrozen},
		"that, after a restore":          {tooLarge, facts{progress: Answered, restored: true}, restoreWithoutBump},
		"another fault after a restore":  {failure(v.MalformedStream, ""), facts{restored: true}, "watch-broken"},
		"a dead webhook":                 {failure(v.RequestRefused, "conversion webhook for x failed"), facts{}, webhookDown},
		"a denied version":               {disabled, facts{etcd: "3.6.8", denied: true}, etcdDeniesVersion},
		"denied to us, not the server":   {tooLarge, facts{etcd: "3.6.8", denied: true}, cacheBehind},
		"kine as an old etcd":            {disabled, facts{etcd: "3.5.12", store: etcdcheck.Kine}, kineClaimsOldEtcd},
		"kine that does not answer":      {tooLarge, facts{etcd: "3.6.11", store: etcdcheck.Kine, ignored: true}, kineDropsProgress},
		"kine with no interval":          {failure(v.BookmarksStalled, ""), facts{etcd: "3.6.11", store: etcdcheck.Kine}, kineNoInterval},
		"no evidence":                    {tooLarge, facts{}, "cache-behind"},
		"upgraded, not restarted":        {disabled, facts{etcd: "3.5.13"}, needsRestart},
		"a proxy before a good etcd":     {tooLarge, facts{etcd: "3.5.21", ignored: true}, progressDropped},
		"another 500 on old etcd":        {failure(v.InStreamError, "broken"), facts{etcd: "3.5.12"}, "watch-broken"},
		"an aggregated server's own":     {aggregated(disabled), facts{etcd: "3.6.0"}, progressDisabled},
		"an apiService behind a proxy":   {onOurStore(tooLarge), facts{etcd: "3.5.21", ignored: true}, progressDropped},
		"an apiService on a sound store": {onOurStore(tooLarge), facts{etcd: "3.6.18", progress: Answered}, aggregatedOther},
		"an aggregated server hangs":     {aggregated(failure(v.InformerHang, "")), facts{}, aggregatedNoMarker},
		"a plain watch made a stream":    {failure(v.RequestRefused, "sendInitialEvents is forbidden"), facts{}, forwardsWatchList},
		"etcd loses a delete":            {inEtcd(failure(v.LostEvent, "")), facts{etcd: "3.5.17"}, etcdLosesDelete},
		"a fixed etcd loses a delete":    {inEtcd(failure(v.LostEvent, "")), facts{etcd: "3.5.18"}, "events-altered"},
		"an event lost on the way above": {failure(v.LostEvent, ""), facts{etcd: "3.5.12"}, "events-altered"},
	} {
		if got := diagnose(c.Failure, c.facts).ID; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAComponentIsNamedOnlyWhereTheEvidenceSettlesIt(t *testing.T) {
	tooLarge, stalled, noBookmarks := failure(v.TooLarge, ""), failure(v.Stalled, ""), failure(v.BookmarksStalled, "")
	inEtcd := Failure{Result: stalled.Result, InEtcd: true}
	forwarded := failure(v.RequestRefused, "sendInitialEvents is forbidden")
	for name, c := range map[string]struct {
		Failure
		facts
		want report.Role
	}{
		"old etcd":                    {tooLarge, facts{etcd: "3.5.12"}, report.RoleStore},
		"not restarted":               {tooLarge, facts{etcd: "3.5.21", disabled: true}, report.RoleAPIServer},
		"no access to etcd":           {tooLarge, facts{disabled: true}, report.RoleStore},
		"a proxy that shows":          {tooLarge, facts{etcd: "3.5.21", ignored: true, store: etcdcheck.Proxy}, report.RoleStoreProxy},
		"a proxy that does not":       {tooLarge, facts{etcd: "3.5.21", ignored: true, store: etcdcheck.Etcd}, ""},
		"a stall anywhere on the way": {stalled, facts{store: etcdcheck.Etcd}, ""},
		"a stall in etcd":             {inEtcd, facts{store: etcdcheck.Etcd}, report.RoleStore},
		"a stall in etcd or a proxy":  {inEtcd, facts{store: etcdcheck.Proxy}, ""},
		"no interval":                 {noBookmarks, facts{store: etcdcheck.Etcd}, report.RoleStore},
		"no interval, or a proxy":     {noBookmarks, facts{store: etcdcheck.Proxy}, ""},
		"someone forwards":            {forwarded, facts{}, ""},
		"an aggregated server does":   {Failure{Result: forwarded.Result, Aggregated: true}, facts{}, report.RoleAggregated},
	} {
		if got := diagnose(c.Failure, c.facts).Component; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheIntervalFlagIsSpeltForThatEtcd(t *testing.T) {
	fix := func(etcd string) string { return diagnose(failure(v.BookmarksStalled, ""), facts{etcd: etcd}).Fix }
	g := NewWithT(t)
	g.Expect(fix("3.5.21")).To(HaveSuffix(" --experimental-watch-progress-notify-interval=5s"))
	g.Expect(fix("3.7.0")).To(HaveSuffix(" --watch-progress-notify-interval=5s"))
}

func TestEveryViolationHasACause(t *testing.T) {
	for _, code := range v.All() {
		NewWithT(t).Expect(Causes()).To(ContainElement(HaveField("Violations", ContainElement(code))), string(code))
	}
}

func TestAViolationWithNoCauseStillGetsANextStep(t *testing.T) {
	NewWithT(t).Expect(diagnose(failure("unheard-of", ""), facts{})).To(HaveField("Fix", compareDirectly))
}

func TestAnUpgradeIsAdvisedPastEveryKnownBug(t *testing.T) {
	g := NewWithT(t)
	disabled, lost := failure(v.InStreamError, "RequestWatchProgress is disabled"), failure(v.LostEvent, "")
	lost.InEtcd = true
	g.Expect(diagnose(disabled, facts{etcd: "3.5.12"}).Fix).To(ContainSubstring("the latest patch of 3.5 (at least 3.5.32)"))
	g.Expect(diagnose(lost, facts{etcd: "3.5.17"}).Fix).To(ContainSubstring("the latest patch of 3.5 (at least 3.5.32)"))
	g.Expect(diagnose(disabled, facts{etcd: "3.6.8", denied: true}).Fix).To(ContainSubstring("the latest patch of 3.6 (at least 3.6.12)"))
	g.Expect(diagnose(disabled, facts{}).Fix).To(ContainSubstring("at least 3.5.32 or 3.6.12"))
	// "3.5.32 or later" takes in 3.6.0, which serves stale reads.
	g.Expect(Causes()).NotTo(ContainElement(HaveField("Fix", MatchRegexp(`etcd member.* 3\.\d+\.\d+ or later`))))
}
