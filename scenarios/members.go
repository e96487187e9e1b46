package scenarios

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/membership"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/store"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// Dialer opens connections, as a net.Dialer does. A name that does not exist gives a net.DNSError with IsNotFound.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

func members() Scenario {
	return Scenario{
		ID:        "storage/members",
		Promise:   "Every etcd member's advertised address resolves, answers and is covered by its certificate, and all members run one version.",
		ReadOnly:  true,
		needs:     []need{needEtcd()},
		exercises: []report.Setting{"etcdMembers.advertiseHost"},
		inStore:   true,
		run: func(s *stage) {
			seen := trial.Exchange{Request: fmt.Sprint("etcd member list, at ", s.etcdEndpoints()), Sent: time.Now()}
			s.inEtcd = true
			visits := s.visitMembers()
			var findings []*history.Finding
			var unread error
			for _, visit := range visits {
				switch {
				case visit.Finding != nil:
					findings = append(findings, visit.Finding)
					s.Momentf(report.MomentError, "%s", visit.Finding.Message)
				case visit.Err != nil:
					unread = errors.Join(unread, visit.Err)
					s.Momentf(report.MomentError, "%v", visit.Err)
				default:
					s.Momentf(report.MomentRequest, "%s answers, and runs %s", visit.Member, visit.Version)
				}
			}
			if mixed := membership.SameVersion(visits); mixed != nil {
				findings = append(findings, mixed)
			}
			if len(findings) > 0 {
				for _, further := range findings[1:] {
					s.Notef("also, %s", further.Message)
				}
				s.Check(seen, findings[0])
			}
			s.Must(unread, "visiting etcd's members")
		},
	}
}

func (s *stage) listMembers() []membership.Member {
	listed, err := membership.List(s.Context(), s.target.Etcd.ClientConfig())
	switch {
	case errors.Is(err, membership.ErrProxy), errors.Is(err, membership.ErrKine):
		s.Inapplicablef("%v", err)
	case store.IsDenied(err):
		s.Skipf("%v", err)
	}
	s.Must(err, "asking etcd")
	return listed
}

func (s *stage) visitMembers() []membership.Visit {
	dialer := s.target.MemberDialer
	if dialer == nil {
		dialer = &net.Dialer{}
	}
	return membership.Call(s.Context(), s.target.Etcd.ClientConfig(), dialer.DialContext, s.listMembers()...)
}
