package target

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
)

// Testbeds gives control planes in which faults can be injected.
type Testbeds interface {
	// StartTestbed starts an empty store with the target's programs and settings: three etcd members, or one kine.
	// Each API server talks to the member of its own number alone, as under kubeadm.
	StartTestbed(ctx context.Context, apiServers int) (*Testbed, error)
	// OneNode is set if a testbed that has API servers is the target itself, with one of them and one member.
	OneNode() bool
}

// Random is how robustness/random and the controller scenarios draw their faults.
type Random struct {
	// Seed fixes the clients' choices and the schedule of faults, but not the servers' timing. Zero draws one.
	Seed int64
	// Duration, unless zero, replaces the scenario's own.
	Duration time.Duration
	// Shrink has a run that fails repeated with fewer faults, for as long as it still fails.
	Shrink bool
	// Point, unless empty, is the only one that a controller scenario tries.
	Point string
}

// Testbed is a control plane whose servers, and the connections between them, can be made to fail.
type Testbed struct {
	Members    []Member
	APIServers []APIServer
	// Proxies are its other servers.
	Proxies []Server
	// OneNode is set if it is the target itself, which has no relays.
	OneNode bool
	// Health names a server that has died by itself, with its last log lines.
	Health func() error
	Stop   func()
	// LogDir has the servers' logs.
	LogDir string
}

// Member is an etcd member, or kine.
type Member struct {
	Server
	// Etcd reaches this member alone, past every relay.
	Etcd Etcd
	// To has the gate of all that the member sends to each other member. EntriesTo is for its log entries alone, and
	// MessagesTo for its other raft messages.
	To, EntriesTo, MessagesTo []RelayGate
	// LogEntries is the most that the member keeps for a follower. One that lacks more is sent a snapshot.
	LogEntries        int
	SnapshotsReceived func(context.Context) (int, error)
}

// APIServer is an API server of a testbed.
type APIServer struct {
	Server
	Config *rest.Config
	// ToStore and FromStore are RelayGates, except on one node.
	ToStore, FromStore Gate
	// MoveTo ends the server's connections to the store, and leads its next ones to the member of that number.
	MoveTo func(member int)
}

// Server is a process of a testbed, with the name of its log.
type Server struct {
	Name string
	Process
}

// Process is a server's process.
type Process interface {
	// Kill ends it at once, and Start starts it again on its data and at its address. It waits for an API server
	// to be ready, but not for a member, which may have no quorum.
	Kill()
	Start(context.Context) error
	// Pause stops it, as a long stall of its machine would, until Resume.
	Pause()
	Resume()
}

// Gate controls one direction of the traffic between two servers. It never alters, repeats or reorders a byte.
type Gate interface {
	// Hold keeps all that is sent from now on until the gate is opened.
	Hold()
	// Cut ends the connections, and every new one at once.
	Cut()
	// Open ends every fault.
	Open()
}

// RelayGate is the gate of a relay, which sees the bytes.
type RelayGate interface {
	Gate
	// HoldAfter holds what is sent after that moment. A later call with a later moment releases what was sent before that.
	HoldAfter(time.Time)
	Delay(time.Duration)
	// Queued counts the bytes that are held or delayed.
	Queued() int
}
