package testbed

import (
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// The members' roles in ReadAtDeposedLeader.
const (
	OldLeader = iota
	follower
	other
)

const (
	// readIndexRetry is when a follower asks the leader again for the index of a linearizable read.
	readIndexRetry = 500 * time.Millisecond
	// leastMessage is below the size of a message between two members, and above that of the heartbeat of an idle stream.
	leastMessage = 40
	// streamTimeout is how long etcd keeps a stream from which nothing comes, less a margin.
	streamTimeout = 4500 * time.Millisecond
	// settle is many times what a member needs to take in a message.
	settle = 200 * time.Millisecond
	// deposeRounds bounds the rounds in which the servers' timing was not as it must be.
	deposeRounds = 8
	// judgedRounds must pass. On a starved machine, one round in some dozens misses the bug with no sign of that.
	judgedRounds = 2
)

// DeposedRead is a write through a new leader, and then a read at the old one, which has yet to hear of the election.
type DeposedRead struct {
	// Prepare, unless nil, begins each round, while all is well.
	Prepare func()
	// Write comes once the old leader is paused and another leads.
	Write func(leader int)
	// Read comes after it, and must not call the methods that end a scenario.
	Read func()
	// Judge comes after each round in which the faults landed, and the read has ended.
	Judge func()
	// Isolate and Admit, unless nil, keep other reads from the old leader. Admit is called with Read under way, and
	// tells whether Read will be the first. Only one batch of reads can meet the old acknowledgement.
	Isolate func()
	Admit   func(startRead func()) bool
}

// ReadAtDeposedLeader has the old leader receive, late but in order, a follower's repeated request for a read index and its
// acknowledgement of the heartbeat that the first request caused. etcd-io/etcd#20418 took that for proof of its leadership.
func (b *Testbed) ReadAtDeposedLeader(steps DeposedRead) {
	var missed string
	for round, judged := 0, 0; round < deposeRounds; round++ {
		if why := b.deposeOnce(steps); why != "" {
			missed = why
			b.t.Logf(report.MomentFault, "the round is repeated: %s", missed)
			continue
		}
		steps.Judge()
		if judged++; judged == judgedRounds {
			return
		}
	}
	b.t.Retryf("the faults landed too seldom in %d rounds; at last, %s", deposeRounds, missed)
}

// deposeOnce says why the round showed nothing, if it did not.
func (b *Testbed) deposeOnce(steps DeposedRead) (missed string) {
	t, leader := b.t, b.Members[OldLeader]
	b.MakeLeader(OldLeader)
	if steps.Prepare != nil {
		steps.Prepare()
	}
	// A read that is left over ends once the network is whole again.
	read := &background{}
	defer func() {
		b.OpenGates()
		if read.started && !t.Wait(electionLimit, read.ended) {
			t.Retryf("the read did not end in %s", electionLimit)
		}
	}()

	heldSince, acknowledged, missed := b.queueStaleAcknowledgement()
	if missed != "" {
		return missed
	}
	fromFollower, messages := b.Members[follower].To[OldLeader], b.Members[follower].MessagesTo[OldLeader]
	queued := messages.Queued()
	if steps.Isolate != nil {
		steps.Isolate()
	}
	for peer := range b.Members {
		if leader.To[peer].Hold(); peer != follower {
			b.Members[peer].To[OldLeader].Hold()
		}
	}
	leader.Pause()
	defer leader.Resume()
	t.Logf(report.MomentFault, "the leader %s is paused, and its traffic is held", leader.Name)
	newLeader := b.AwaitLeader(OldLeader)
	t.Logf(report.MomentFault, "%s is elected", b.Members[newLeader].Name)
	steps.Write(newLeader)

	if steps.Admit == nil {
		read.start(steps.Read)
	} else if !steps.Admit(func() { read.start(steps.Read) }) {
		return "another request was ahead of the read"
	}
	t.Sleep(settle / 4)
	leader.Resume()
	t.Logf(report.MomentFault, "%s goes on, with the read waiting", leader.Name)
	// Its answer shows that it has taken in what waited.
	stillLeads := b.Leads(t.Context(), OldLeader)
	t.Wait(settle, read.ended)
	switch {
	case !stillLeads || !b.Leads(t.Context(), OldLeader):
		return "the old leader stepped down or did not answer"
	case time.Since(heldSince) > streamTimeout || messages.Queued() < queued:
		return "the follower's messages were held for so long that their stream may have ended"
	}
	queued = messages.Queued()
	fromFollower.HoldAfter(acknowledged)
	t.Logf(report.MomentFault, "%s receives what %s sent before the election", leader.Name, b.Members[follower].Name)
	// No word of the election may overtake them, however slow the leader is.
	delivered := t.Wait(trial.PromptTimeout, func() bool { return read.ended() || messages.Queued() < queued })
	t.Wait(settle, read.ended)
	if stillLeads = b.Leads(t.Context(), OldLeader); t.Wait(settle, read.ended) || delivered && stillLeads {
		return ""
	}
	return "the old leader did not take the follower's messages in"
}

// queueStaleAcknowledgement holds the follower's messages from heldSince on. Up to acknowledged, they are a repeated request
// and the acknowledgement.
func (b *Testbed) queueStaleAcknowledgement() (heldSince, acknowledged time.Time, missed string) {
	t := b.t
	toFollower, fromFollower := b.Members[OldLeader].To[follower], b.Members[follower].To[OldLeader]
	toFollower.Hold()
	var err error
	read := &background{}
	sent := time.Now()
	read.start(func() { _, err = b.Clients[follower].Get(t.Context(), "none") })
	t.Sleep(readIndexRetry / 2)

	heldSince = time.Now()
	fromFollower.HoldAfter(heldSince)
	// Health probes pass the same gate, so only the stream of raft messages is counted, and only once all that the
	// follower still had to answer is long past.
	messages := b.Members[follower].MessagesTo[OldLeader]
	t.Sleep(readIndexRetry / 4)
	before := messages.Queued()
	repeated := poll(t.T, readIndexRetry, func() bool { return messages.Queued() >= before+leastMessage })
	repeated = repeated && time.Since(sent) >= readIndexRetry
	// The leader's heartbeats come before its answer, and the follower responds to each.
	heartbeats, request := b.Members[OldLeader].MessagesTo[follower].Queued(), messages.Queued()
	toFollower.Open()
	// Only the first request can have been answered.
	answered := poll(t.T, readIndexRetry, func() bool { return read.ended() && messages.Queued()-request >= heartbeats/2 })
	if !repeated || !answered || err != nil || !b.Leads(t.Context(), OldLeader) {
		return heldSince, acknowledged, "the follower did not repeat its request for a read index in time"
	}
	t.Sleep(settle / 4)
	t.Logf(report.MomentFault, "a read at %s was answered late, and its repeated request and its heartbeat response are held", b.Members[follower].Name)
	return heldSince, time.Now(), ""
}

// poll is a wait on the wall clock, by which etcd's own timers run.
func poll(t *trial.T, limit time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); !done(); t.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// background is a request that runs beside the scenario.
type background struct {
	started bool
	done    chan struct{}
}

func (b *background) start(run func()) {
	b.started, b.done = true, make(chan struct{})
	go func() {
		defer close(b.done)
		run()
	}()
}

func (b *background) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}
