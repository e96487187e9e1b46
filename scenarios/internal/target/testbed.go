package target

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
)

// Testbeds starts control planes in which faults can be injected. The target itself stays as it was observed.
type Testbeds interface {
	// StartTestbed starts an empty store with the target's programs and settings: three etcd members, or one kine.
	// Each API server talks to the member of its own number alone, as under kubeadm.
	StartTestbed(ctx context.Context, apiServers int) (*Testbed, error)
	// HasAPIServers is false if a testbed can have only its store.
	HasAPIServers() bool
}

// Random is how robustness/random draws its faults.
type Random struct {
	// Seed fixes the clients' choices and the schedule of faults, but not the servers' timing. Zero draws one.
	Seed int64
	// Duration is 30 s by default.
	Duration time.Duration
	// Shrink has a run that fails repeated with fewer faults, for as long as it still fails.
	Shrink bool
}

// Testbed is a control plane with a relay on every connection between its servers.
type Testbed struct {
	Members    []Member
	APIServers []APIServer
	// Health names a server that has died by itself, with its last log lines.
	Health func() error
	Stop   func()
	// LogDir has the servers' logs.
	LogDir string
}

// Member is an etcd member, or kine.
type Member struct {
	Name string
	Process
	// Etcd reaches this member alone, past every relay.
	Etcd Etcd
	// To has the gate of all that the member sends to each other member. EntriesTo is for its log entries alone, and
	// MessagesTo for its other raft messages.
	To, EntriesTo, MessagesTo []Gate
}

// APIServer is an API server of a testbed.
type APIServer struct {
	Name string
	Process
	Config             *rest.Config
	ToStore, FromStore Gate
	// MoveTo ends the server's connections to the store, and leads its next ones to the member of that number.
	MoveTo func(member int)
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
	// HoldAfter holds what is sent after that moment. A later call with a later moment releases what was sent before that.
	HoldAfter(time.Time)
	Delay(time.Duration)
	// Cut ends the connections, and every new one at once.
	Cut()
	// Open ends every fault.
	Open()
	// Queued counts the bytes that are held or delayed.
	Queued() int
}
