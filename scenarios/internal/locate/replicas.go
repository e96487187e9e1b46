package locate

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// runOnReplicas gives the worst result of the connections that the scenario reaches, and says where it came.
func (l *Locator) runOnReplicas(ctx context.Context, env suite.Env, scenario suite.Scenario) report.Result {
	if env.Target.Live == nil || scenario.Reach == suite.OneConnection {
		return env.Run(ctx, scenario)
	}
	seen := env.Replicas(ctx)
	connections := seen.Connections
	if scenario.Reach == suite.EachServer {
		connections = seen.Distinct()
	}
	results := make([]report.Result, len(connections))
	var running sync.WaitGroup
	for i, r := range connections {
		running.Go(func() { results[i] = env.Via(r.Client).Run(ctx, scenario) })
	}
	running.Wait()
	result := report.Worst(results)
	if result.Outcome == report.Fail && result.Evidence.Status == http.StatusNotFound && seen.PerRequest && len(seen.Versions) > 1 {
		result = report.Result{Scenario: result.Scenario, Resource: result.Resource, APIService: result.APIService, Outcome: report.Skip, Expected: true,
			Message: "some of the versions behind the load balancer do not serve it, so its requests get 404 at random"}
	}
	if scenario.Reach == suite.EachConnection {
		result.Notes = append(result.Notes, seen.String())
	}
	if result.Outcome == report.Fail {
		result.Message = where(seen, connections, results, result) + result.Message
		switch some := slices.ContainsFunc(results, func(r report.Result) bool { return r.Outcome == report.Pass }); {
		case some && seen.PerRequest:
			env.Known.SomeServersFail.Store(true)
		case some && seen.Count() > 1:
			diagnosis.LocateAtSomeServers(&result)
		case some:
			l.hiddenReplicas.Store(true)
		}
		for i, other := range results {
			if note := fmt.Sprintf("at %s it fails with %s", connections[i], other.Violation); other.Outcome == report.Fail &&
				other.Violation != result.Violation && !slices.Contains(result.Notes, note) {
				other.Message = fmt.Sprintf("at %s: %s", connections[i], other.Message)
				result.Notes, result.Elsewhere = append(result.Notes, note), append(result.Elsewhere, other)
			}
		}
	}
	return result
}

// where says on which connections a failure came, unless there is nothing to tell apart.
func where(seen *apiserver.Replicas, connections []apiserver.Connection, results []report.Result, failure report.Result) string {
	var failed []apiserver.Connection
	refused := false
	for i, result := range results {
		if refused = refused || result.WatchList == report.Refused; result.Outcome == report.Fail {
			failed = append(failed, connections[i])
		}
	}
	switch some := len(failed) < len(connections); {
	case !seen.PerRequest && seen.Count() > 1:
		return fmt.Sprintf("at %s, of %d API servers seen: ", apiserver.Names(failed), seen.Count())
	case some && seen.PerRequest:
		if refused && strings.Contains(failure.Evidence.Request, "sendInitialEvents") && len(seen.Versions) > 1 {
			return fmt.Sprintf("in %d of %d tries, at whichever of the versions %s offers streaming lists (by default, 1.34 and later): ",
				len(failed), len(connections), strings.Join(seen.Versions, " and "))
		}
		return fmt.Sprintf("in %d of %d tries, as the load balancer picks one of %d API servers for each request: ", len(failed), len(connections), seen.Count())
	case some:
		return fmt.Sprintf("on %d of %d connections: ", len(failed), len(connections))
	}
	return ""
}
