package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// connections miss one of three API servers behind a random load balancer in under 3% of checks, and behind a round-robin one never.
const connections = 12

// firstConsistentFromCache is the minor from which the gate ConsistentListFromCache is on by default.
const firstConsistentFromCache = 31

// Identity is what an API server says of itself to any user.
type Identity struct{ Address, Version string }

func (i Identity) String() string {
	return strings.TrimSpace(cmp.Or(i.Address, "the API server") + " " + i.Version)
}

// Identify leaves out what the server does not tell.
func Identify(ctx context.Context, client *wire.Client) (found Identity) {
	var core metav1.APIVersions
	if client.Do(ctx, wire.Request{Path: "/api"}, &core) == nil && len(core.ServerAddressByClientCIDRs) > 0 {
		found.Address = core.ServerAddressByClientCIDRs[0].ServerAddress
	}
	var version struct{ GitVersion string }
	if client.Do(ctx, wire.Request{Path: "/version"}, &version) == nil {
		found.Version = strings.TrimPrefix(version.GitVersion, "v")
	}
	return found
}

// PredatesConsistentCache tells whether a version has that gate off by default.
func PredatesConsistentCache(version string) bool {
	parsed, err := semver.NewVersion(version)
	return err == nil && parsed.Major() == 1 && parsed.Minor() < firstConsistentFromCache
}

// Connection is a client with a connection of its own, and the API server to which that led.
type Connection struct {
	Identity
	Client *wire.Client
}

// Replicas is what several connections show of the API servers behind one address.
type Replicas struct {
	Connections []Connection
	// PerRequest is set if one connection led to several servers. An address and a version then need not belong together.
	PerRequest bool
	// Addresses and Versions are all that were seen, in order.
	Addresses, Versions []string
}

// FindReplicas opens further connections beside the client's own.
func FindReplicas(ctx context.Context, own *wire.Client) *Replicas {
	found := &Replicas{Connections: make([]Connection, connections)}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for i := range found.Connections {
		asking.Go(func() {
			client, err := own.NewConnection(wire.ConnectionOptions{})
			if err != nil || i == 0 {
				client = own
			}
			first, second := Identify(ctx, client), Identify(ctx, client)
			mu.Lock()
			defer mu.Unlock()
			found.Connections[i] = Connection{first, client}
			found.PerRequest = found.PerRequest || first != second
			found.Addresses = append(found.Addresses, first.Address, second.Address)
			found.Versions = append(found.Versions, first.Version, second.Version)
		})
	}
	asking.Wait()
	found.Addresses, found.Versions = sortedSet(found.Addresses), sortedSet(found.Versions)
	return found
}

// Distinct gives one connection to each API server that connections can be pinned to.
func (r *Replicas) Distinct() []Connection {
	if r.PerRequest {
		return r.Connections[:1]
	}
	sorted := slices.SortedStableFunc(slices.Values(r.Connections), func(a, b Connection) int { return strings.Compare(a.String(), b.String()) })
	return slices.CompactFunc(sorted, func(a, b Connection) bool { return a.Identity == b.Identity })
}

// Count is how many API servers can be told apart.
func (r *Replicas) Count() int { return max(len(r.Distinct()), len(r.Addresses), len(r.Versions)) }

func (r *Replicas) String() string {
	seen := fmt.Sprintf("%d connections reached %d API servers", connections, r.Count())
	switch {
	case r.Count() == 1:
		return fmt.Sprintf("%d connections reached 1 API server, or several that give the same address and version: %s", connections, r.Connections[0])
	case r.PerRequest:
		return fmt.Sprintf("%s, through a load balancer that picks one for each request: at %s, of version %s",
			seen, strings.Join(r.Addresses, ", "), strings.Join(r.Versions, ", "))
	}
	return seen + ": " + Names(r.Distinct())
}

// Components names each API server by the address that it advertises.
func (r *Replicas) Components() (servers []report.Component) {
	add := func(i Identity) {
		servers = append(servers, report.Component{Role: report.RoleAPIServer, Name: cmp.Or(i.Address, "API server"), Observed: i.Version})
	}
	if r.PerRequest {
		for _, address := range r.Addresses {
			add(Identity{address, strings.Join(r.Versions, " or ")})
		}
		return servers
	}
	for _, connection := range r.Distinct() {
		add(connection.Identity)
	}
	return servers
}

// Names lists the servers that the connections lead to, each once.
func Names(connections []Connection) string {
	var names []string
	for _, connection := range connections {
		names = append(names, connection.String())
	}
	return strings.Join(sortedSet(names), ", ")
}

func sortedSet(texts []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), func(text string) bool { return text == "" })
}
