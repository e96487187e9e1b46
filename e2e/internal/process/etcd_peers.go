package process

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
)

// A member asks each other for two streams: one of log entries, and one of all other raft messages.
const entriesPath, messagesPath = "/raft/stream/msgapp/", "/raft/stream/message/"

// peerRelay stands before a member's peer port. It terminates TLS, as only the certificate tells which member is calling.
type peerRelay struct {
	*relay.Relay
	certificate pki.Pair
	// These are the gates of what the member sends, by the number of the receiver.
	to, entriesTo, messagesTo []relay.Gate
}

// startPeerRelays makes the members talk to each other through relays. It comes before they start.
func (e *etcd) startPeerRelays(ctx context.Context) error {
	secure, err := e.keys.etcdCA.ClientTLS(e.keys.etcdServer)
	if err != nil {
		return err
	}
	terminate := &tls.Config{Certificates: secure.Certificates, ClientCAs: secure.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12}
	for _, m := range e.members {
		n := len(e.members)
		m.relay = &peerRelay{to: make([]relay.Gate, n), entriesTo: make([]relay.Gate, n), messagesTo: make([]relay.Gate, n)}
		if m.relay.certificate, err = e.keys.etcdCA.Issue(e.prefix+m.name, pki.Identity{User: m.name, Hosts: []string{child.Loopback}}); err != nil {
			return err
		}
	}
	for callee, m := range e.members {
		m.relay.Relay, err = relay.Start(ctx, func(user string) relay.Route {
			caller := slices.IndexFunc(e.members, func(other *member) bool { return other.name == user })
			if caller < 0 {
				return relay.Route{}
			}
			// A member sends most messages in the responses to streams that the others have opened.
			return relay.Route{
				Address: m.peer.Address(), TLS: secure,
				Requests: []*relay.Gate{&e.members[caller].relay.to[callee]}, Responses: []*relay.Gate{&m.relay.to[caller]},
				ResponsesTo: map[string]*relay.Gate{entriesPath: &m.relay.entriesTo[caller], messagesPath: &m.relay.messagesTo[caller]},
			}
		}, terminate)
		if err != nil {
			return fmt.Errorf("before %s: %w", m.name, err)
		}
		e.onDiscard(m.relay.Close)
	}
	return nil
}

func (m *member) advertisedPeerURL() string {
	if m.relay != nil {
		return m.relay.Port().URL()
	}
	return m.peer.URL()
}

func (m *member) peerCertificate() pki.Pair {
	if m.relay != nil {
		return m.relay.certificate
	}
	return m.keys.etcdServer
}
