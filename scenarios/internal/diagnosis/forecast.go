package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	// streaming are the versions that offer streaming lists by default.
	streaming        = "1.32.x || >=1.34.0"
	firstCompressing = 37
	// newestKnown is the last minor whose changes to LIST and WATCH are accounted for here.
	newestKnown = "1.38"

	streamingClients = "the informers of client-go 0.35 and later, kube-controller-manager's among them,"
)

// Bookmarks is what became of a bookmark on a plain watch of each type that has not streamed a list.
type Bookmarks struct {
	Arrived int
	// Missing are the types with a watch cache, and so with bookmarks, on which none came.
	Missing []string
	// Dropped are those on which one came straight from the API server, and none through the reverse proxy.
	Dropped []string
	// Forbidden are those that this user may not watch.
	Forbidden []string
}

// ForecastInput is the evidence for a forecast. Its functions send requests, and are called only where they can settle something.
type ForecastInput struct {
	// From is the oldest API server's version, or nil.
	From, To *semver.Version
	// Etcd is the oldest member's version, and EtcdTo where it is to go. Each may be nil.
	Etcd, EtcdTo *semver.Version
	OnKine       bool
	Results      []report.Result
	Progress     Progress
	// ProgressProbe is the scenario that finds that out.
	ProgressProbe report.ScenarioID
	// ReadsFromCache tells whether the API server's metrics count consistent reads from its cache.
	ReadsFromCache func() bool
	Bookmarks      func() Bookmarks
	// Aggregated names the APIServices that other servers stand behind, and that can be watched. It is called often.
	Aggregated func() ([]string, error)
}

// Forecast says what becomes of LIST and WATCH at another version of Kubernetes, with its default feature gates.
func Forecast(in ForecastInput) []report.Prospect {
	switch {
	case in.From == nil:
		return []report.Prospect{unknown(report.RoleAPIServer, "the API server did not tell its version", "grant get on /version")}
	case in.To.Major() != in.From.Major() || in.To.Minor() < in.From.Minor():
		return []report.Prospect{unknown(report.RoleAPIServer, fmt.Sprintf("the cluster already runs %s, so this is no upgrade", in.From), "")}
	}
	// A range holds no version with a suffix, such as a provider's "-gke.1".
	in.To = semver.New(in.To.Major(), in.To.Minor(), in.To.Patch(), "", "")
	prospects := []report.Prospect{in.store()}
	if in.meetsStreaming() {
		front := in.front()
		if front.Verdict == report.Safe && in.From.Minor() < firstCompressing && in.To.Minor() >= firstCompressing {
			front.Reason += "; from 1.37 streaming lists are compressed, which could not be tried on it"
		}
		prospects = append(append(prospects, front), in.aggregated()...)
	}
	if why := in.whyNoEtcdUpgrade(); why != "" {
		prospects = append(prospects, unknown(report.RoleStore, why, "leave --upgrade-etcd-to out"))
	}
	if satisfies(in.To, ">"+newestKnown) {
		prospects = append(prospects, unknown(report.RoleAPIServer, "this watchmatrix knows Kubernetes up to "+newestKnown, "use a newer watchmatrix"))
	}
	return prospects
}

// meetsStreaming counts the minors in between too, as an upgrade cannot skip one.
func (in ForecastInput) meetsStreaming() bool {
	return satisfies(in.To, streaming) || in.From.Minor() < 32 && in.To.Minor() > 32
}

func unknown(component report.Role, missing, remedy string) report.Prospect {
	return report.Prospect{Part: component, Verdict: report.Unknown, Reason: missing, Remedy: remedy}
}

func safe(component report.Role, evidence string) report.Prospect {
	return report.Prospect{Part: component, Verdict: report.Safe, Reason: evidence}
}

func breaks(component report.Role, what string, today report.Result) report.Prospect {
	return report.Prospect{Part: component, Verdict: report.Breaks, Reason: what, Remedy: today.Remedy}
}

func (in ForecastInput) first(match func(report.Result) bool) (report.Result, bool) {
	if i := slices.IndexFunc(in.Results, match); i >= 0 {
		return in.Results[i], true
	}
	return report.Result{}, false
}

func (in ForecastInput) failure(causes ...report.CauseID) (report.Result, bool) {
	return in.first(func(r report.Result) bool {
		return r.Outcome == report.Fail && slices.Contains(causes, r.CauseID) && in.ofKubeAPIServer(r)
	})
}

// ofKubeAPIServer tells whether a result is known to be about a built-in type or a CRD.
func (in ForecastInput) ofKubeAPIServer(r report.Result) bool {
	if _, group, _ := strings.Cut(r.APIService, "."); apiserver.IsBuiltIn(group) {
		return true
	}
	aggregated, err := in.Aggregated()
	return err == nil && !slices.Contains(aggregated, r.APIService)
}

// streams tells whether any streaming list of kube-apiserver has been seen to work end to end.
func (in ForecastInput) streams() bool {
	_, streamed := in.first(func(r report.Result) bool { return r.WatchList == report.Streamed && in.ofKubeAPIServer(r) })
	return streamed
}

func (in ForecastInput) store() report.Prospect {
	const unchanged = "as today, reads of quiet types wait for seconds, or end in \"too large resource version\"; this upgrade does not fix that"
	what := func(onceStreaming string) string {
		if in.meetsStreaming() {
			return onceStreaming
		}
		return unchanged
	}
	if today, found := in.failure(etcdTooOld, etcdDeniesVersion, progressDisabled, secondStore, kineClaimsOldEtcd); found {
		return breaks(report.RoleStore, what(`every streaming list, and every watch with bookmarks whose resourceVersion is unset or 0, ends in ERROR 500 "RequestWatchProgress is disabled", `+
			`and a watch of a quiet type with no resourceVersion in "too large resource version". Clients that open such watches, as scripts and non-Go libraries do, get no events; `+
			streamingClients+" log the error and fall back to LIST"), today)
	}
	if today, found := in.failure(progressDropped, kineDropsProgress); found {
		return breaks(today.Part, what(`a streaming list of a quiet type, or a watch of one with no resourceVersion, waits for seconds or ends in ERROR 504 "too large resource version". `+
			"Clients that open such watches get no events, and "+streamingClients+" start late, as they try again and do not fall back"), today)
	}
	if today, found := in.failure(needsRestart, kineNotRestarted, consistentReadsOff, cacheBehind, cacheFrozen, kineCacheBehind, kineFreezesCache); found {
		return unknown(report.RoleStore, "caches lag today for a reason that may not outlast the upgrade: "+today.Cause, today.Remedy+"; then check again")
	}
	probe, _ := in.first(func(r report.Result) bool { return r.Scenario == in.ProgressProbe })
	switch {
	case probe.Outcome == "":
		return unknown(report.RoleStore, string(in.ProgressProbe)+" was not run", "check again without leaving it out")
	case probe.Outcome != report.Pass:
		return unknown(report.RoleStore, probe.Message, "")
	case in.Progress == Answered:
		return safe(report.RoleStore, "the API server asks the store for progress, and is answered")
	case in.streams() || in.ReadsFromCache():
		return safe(report.RoleStore, "the API server has progress requests on, and no read of a quiet type waited")
	}
	return unknown(report.RoleStore, "no read of a quiet type waited, but frequent periodic progress would hide an old store in the same way",
		"grant get on /metrics, or check one API server with no load balancer in front of it; without a watch cache, test the upgrade with watchmatrix run")
}

func (in ForecastInput) front() report.Prospect {
	const hang = "streaming lists never complete through it, so " + streamingClients + " never start, and do not fall back"
	if today, found := in.failure(frontBuffers, frontDropsBookmarks, frontCompresses, frontHTTP2, noEndMarker); found {
		return breaks(today.Part, hang, today)
	}
	if today, found := in.first(func(r report.Result) bool {
		return r.Outcome == report.Fail && r.Violation != violation.IdleCut && in.ofKubeAPIServer(r) && (r.Part == report.RoleFront || NeedsComparing(r))
	}); found {
		return unknown(report.RoleFront, "watches fail today, so how streaming lists would fare cannot be told: "+today.Cause, today.Remedy)
	}
	// A proxy may filter some types only, so one that works says nothing of the next.
	const compare = "check again with --direct KUBECONFIG"
	switch seen := in.Bookmarks(); {
	case len(seen.Dropped) > 0:
		return breaks(report.RoleFront, hang+"; it drops the bookmarks of "+abbreviate(seen.Dropped), report.Result{Remedy: byID(frontDropsBookmarks).Fix})
	case len(seen.Missing) > 0:
		return unknown(report.RoleFront, "no bookmark, which is what ends a streaming list, was seen to arrive for "+abbreviate(seen.Missing)+
			": a proxy drops them, or the API server sent none", compare)
	case len(seen.Forbidden) > 0:
		return unknown(report.RoleFront, "a proxy may drop the bookmarks of some types only, and this user may not watch "+abbreviate(seen.Forbidden),
			"grant the permissions that check --print-rbac prints")
	case seen.Arrived > 0:
		return safe(report.RoleFront, fmt.Sprintf("on this path to the cluster, a bookmark, which is what ends a streaming list, arrives while the watch is open, on each of %d types", seen.Arrived))
	case in.streams():
		return safe(report.RoleFront, "streaming lists already complete on this path to the cluster")
	}
	return unknown(report.RoleFront, "no bookmark, which is what ends a streaming list, was seen to arrive: the watch cache is off", compare)
}

func abbreviate(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more types", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func (in ForecastInput) aggregated() (prospects []report.Prospect) {
	names, err := in.Aggregated()
	if err != nil {
		return []report.Prospect{unknown(report.RoleAggregated, fmt.Sprint("it is not known which APIs are aggregated: ", err), "grant list on apiservices.apiregistration.k8s.io")}
	}
	if len(names) == 0 {
		return []report.Prospect{safe(report.RoleAggregated, "no aggregated API can be watched")}
	}
	_, hostRefuses := in.first(func(r report.Result) bool { return r.WatchList == report.Refused && in.ofKubeAPIServer(r) })
	for _, name := range names {
		own := ForecastInput{Results: slices.DeleteFunc(slices.Clone(in.Results), func(r report.Result) bool { return r.APIService != name })}
		hung, hangs := own.first(func(r report.Result) bool { return r.CauseID == aggregatedNoMarker })
		// Of a type that is skipped for its own oddities, the answer to a streaming list is still known.
		faulty, isFaulty := own.first(func(r report.Result) bool {
			return r.Outcome != report.Pass && (r.Outcome != report.Skip || r.WatchList == "")
		})
		_, refuses := own.first(func(r report.Result) bool { return r.WatchList == report.Refused })
		switch {
		case hangs:
			prospects = append(prospects, breaks(report.RoleAggregated, name+" never completes a streaming list, so "+streamingClients+
				" wait for ever on its types, which holds up the garbage collector and quotas", hung))
		case len(own.Results) == 0:
			prospects = append(prospects, unknown(report.RoleAggregated, name+" was not checked", "check again with all resources"))
		case isFaulty:
			prospects = append(prospects, unknown(report.RoleAggregated, name+" does not pass today: "+faulty.Message, faulty.Remedy))
		case refuses && (hostRefuses || !in.streams()):
			prospects = append(prospects, unknown(report.RoleAggregated, name+" turns streaming lists down, as its host does; if it only passes on the host's answer, it will serve its first after the upgrade",
				"check it on a test cluster at the new version"))
		default:
			prospects = append(prospects, safe(report.RoleAggregated, name+" completes streaming lists, or by itself turns them down"))
		}
	}
	return prospects
}
