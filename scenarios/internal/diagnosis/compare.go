package diagnosis

import (
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Comparison is how a scenario that failed fares when one thing is varied. An outcome is empty if that was not tried, or showed nothing.
type Comparison struct {
	Origin                             apiserver.Origin
	OnBuiltIn, Uncompressed, OverHTTP1 report.Outcome
}

// NeedsComparing tells whether a failure's evidence leaves open which component is at fault.
func NeedsComparing(failure report.Result) bool {
	ofTheStore := []report.CauseID{progressDropped, cacheBehind, cacheFrozen, kineCacheBehind, progressDisabled, forwardsWatchList}
	return failure.Outcome == report.Fail && !slices.Contains(ofTheStore, failure.CauseID) &&
		(failure.Part == "" || failure.CauseID == aggregatedNoMarker)
}

// BufferingCanCause tells whether the violation is of something that did not come, and not the server's own word.
func BufferingCanCause(code report.Violation) bool {
	return violation.LoadCanCause(code) && !slices.Contains([]report.Violation{violation.RequestRefused, violation.TooLarge, violation.SlowList}, code) ||
		code == violation.LostEvent || code == violation.WrongInitialState || code == violation.IdleCut
}

// LocateByComparison names the component that a comparison points to, and notes what was compared.
func LocateByComparison(failure *report.Result, c Comparison) {
	var tried []string
	for _, variant := range []struct {
		name    string
		outcome report.Outcome
	}{{"on a built-in type", c.OnBuiltIn}, {"without gzip", c.Uncompressed}, {"over HTTP/1.1", c.OverHTTP1}} {
		if verb := map[report.Outcome]string{report.Pass: "passes", report.Fail: "fails too"}[variant.outcome]; verb != "" {
			tried = append(tried, variant.name+" it "+verb)
		}
	}
	if len(tried) > 0 {
		failure.Notes = append(failure.Notes, strings.Join(tried, "; "))
	}
	generic, mistake := failure.Remedy == compareDirectly || failure.Remedy == behindFront, authorsMistake(*failure)
	switch {
	case c.Uncompressed == report.Pass:
		Explain(failure, byID(frontCompresses))
	case c.OverHTTP1 == report.Pass:
		Explain(failure, byID(frontHTTP2))
	case failure.Part == report.RoleFront:
	case c.OnBuiltIn == report.Fail && failure.CauseID == aggregatedNoMarker:
		Explain(failure, byID(noEndMarker))
	case c.OnBuiltIn != report.Pass:
	case c.Origin == apiserver.Aggregated && mistake != "":
		Explain(failure, byID(mistake))
	case c.Origin == apiserver.Aggregated:
		if failure.Part = report.RoleAggregated; generic {
			failure.Remedy = "look up the request in the log of the aggregated API server behind this APIService, and upgrade or fix that server"
		}
	case c.Origin == apiserver.Custom:
		if failure.Part = report.RoleAPIServer; generic {
			failure.Remedy = "look up the request in the API server's log, and check this type's CustomResourceDefinition and any webhook that it names"
		}
	case generic:
		failure.Remedy = "look at the server of this type, as built-in types work; permission to get APIServices would tell which that is"
	}
}

// LocateAtSomeServers names the component of a failure that other API servers, behind the same reverse proxy and on the same store, do not show.
func LocateAtSomeServers(failure *report.Result) {
	if NeedsComparing(*failure) && failure.Part == "" {
		failure.Part, failure.Remedy = report.RoleAPIServer, "take that API server out of the load balancer, and compare its version, flags and log with the others'"
	}
}

// Explain gives a result its cause.
func Explain(result *report.Result, cause Cause) {
	result.CauseID, result.Cause, result.Remedy, result.Part = cause.ID, cause.Cause, cause.Fix, cause.Component
}

func byID(id report.CauseID) Cause {
	all := Causes()
	return all[slices.IndexFunc(all, func(c Cause) bool { return c.ID == id })]
}
