package storage

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

func members() suite.Scenario {
	return suite.Scenario{
		ID:        "storage/members",
		Promise:   "Every etcd member's advertised address resolves, answers and is covered by its certificate, and all members run one version.",
		Needs:     []suite.Capability{suite.Etcd},
		Scope:     suite.Store,
		Exercises: []report.Setting{"etcdMembers.advertiseHost"},
		Run: func(t *suite.T) {
			seen := trial.Exchange{Request: fmt.Sprint("etcd member list, at ", etcdEndpoints(t)), Sent: time.Now()}
			t.InEtcd = true
			statuses := probeMembers(t)
			var findings []*history.Finding
			var unread error
			for _, status := range statuses {
				switch {
				case status.Finding != nil:
					findings = append(findings, status.Finding)
					t.Logf(report.MomentError, "%s", status.Finding.Message)
				case status.Err != nil:
					unread = errors.Join(unread, status.Err)
					t.Logf(report.MomentError, "%v", status.Err)
				default:
					t.Logf(report.MomentRequest, "%s answers, and runs %s", status.Member, status.Version)
				}
			}
			if mixed := etcdcheck.SameVersion(statuses); mixed != nil {
				findings = append(findings, mixed)
			}
			if len(findings) > 0 {
				for _, further := range findings[1:] {
					t.Notef("also, %s", further.Message)
				}
				t.Check(seen, findings[0])
			}
			t.Must(unread, "probing etcd's members")
		},
	}
}

func probeMembers(t *suite.T) []etcdcheck.MemberStatus {
	dialer := t.Target.MemberDialer
	if dialer == nil {
		dialer = &net.Dialer{}
	}
	return etcdcheck.ProbeMembers(t.Context(), t.Target.Etcd.ClientConfig(), dialer.DialContext, t.EtcdMembers()...)
}
