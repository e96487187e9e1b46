package etcdcheck_test

import (
	"context"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/onsi/gomega"
	"google.golang.org/grpc"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func TestVisitsToRealMembers(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short: it starts servers")
	}
	g := gomega.NewWithT(t)
	t.Setenv("WATCHMATRIX_SOURCE", "build")
	version := func(text string) matrix.Version {
		v, err := matrix.ParseVersion(text)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		return v
	}
	cell, err := e2e.Start(t.Context(), matrix.Cell{Kubernetes: version("1.33"), Etcd: version("3.5.21"), EtcdMembers: []matrix.EtcdMember{
		{AdvertiseHost: "localhost"}, {Version: version("3.5.12")}, {AdvertiseHost: "gone.invalid"}, {AdvertiseHost: "other.localhost"},
	}}, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(cell.Stop(context.Background())).To(gomega.Succeed()) })
	config, dial := cell.Target().Etcd.ClientConfig(), cell.Target().MemberDialer.DialContext
	members, err := etcdcheck.ListMembers(t.Context(), config)
	g.Expect(members, err).To(gomega.HaveLen(4))
	healthy, old, gone, uncovered := members[0], members[1], members[2], members[3]

	failing := func(times int32, err error) etcdcheck.DialFunc {
		var calls atomic.Int32
		return func(ctx context.Context, network, address string) (net.Conn, error) {
			if calls.Add(1) <= times {
				return nil, err
			}
			return dial(ctx, network, address)
		}
	}
	hangingUp := func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		return near, far.Close()
	}
	misled := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dial(ctx, network, strings.TrimPrefix(old.ClientURLs[0], "https://"))
	}
	const always = 100
	for name, c := range map[string]struct {
		member etcdcheck.Member
		dial   etcdcheck.DialFunc
		// With no violation, text is that of the error, and with neither, the member answers.
		violation report.Violation
		text      string
	}{
		"healthy":            {healthy, dial, "", ""},
		"no such name":       {gone, dial, violation.MemberUnresolved, "etcd-3 advertises https://gone.invalid:"},
		"not in certificate": {uncovered, dial, violation.MemberCertificate, "covers only [localhost, 127.0.0.1]"},
		"down":               {healthy, failing(always, syscall.ECONNREFUSED), violation.MemberUnreachable, "refuses connections"},
		"another's address":  {healthy, misled, violation.MemberUnreachable, "another member"},
		"never started":      {etcdcheck.Member{ID: 0xab}, dial, violation.MemberUnreachable, "member ab advertises no address"},
		"down for a moment":  {healthy, failing(2, syscall.ECONNREFUSED), "", ""},
		"name server silent": {healthy, failing(always, &net.DNSError{Err: "no answer", IsTimeout: true}), "", "no answer"},
		"no answer":          {healthy, failing(always, os.ErrDeadlineExceeded), "", "timeout"},
		"certificate unread": {uncovered, hangingUp, "", "could not be read in 3 tries"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := gomega.NewWithT(t)
			visit := etcdcheck.ProbeMembers(t.Context(), config, c.dial, c.member)[0]
			switch {
			case c.violation != "":
				g.Expect(visit.Finding, visit.Err).To(gomega.HaveField("Violation", c.violation))
				g.Expect(visit.Finding.Message).To(gomega.ContainSubstring(c.text))
			case c.text != "":
				g.Expect(visit.Err, visit.Finding).To(gomega.MatchError(gomega.ContainSubstring(c.text)))
			default:
				g.Expect(visit.Version, visit.Finding, visit.Err).To(gomega.HaveField("Original()", "3.5.21"))
			}
		})
	}

	// A tool that follows the member list meets only a timeout, though the member is healthy.
	for text, member := range map[string]etcdcheck.Member{"no such host": gone, "certificate is valid for localhost": uncovered} {
		t.Run("listing where "+text, func(t *testing.T) {
			t.Parallel()
			following := config
			following.Endpoints = member.ClientURLs
			following.DialOptions = []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
				return dial(ctx, "tcp", address)
			})}
			ctx, cancel := context.WithTimeout(t.Context(), etcdcheck.RequestTimeout)
			defer cancel()
			gomega.NewWithT(t).Expect(etcdcheck.ListMembers(ctx, following)).Error().To(gomega.And(
				gomega.MatchError(context.DeadlineExceeded), gomega.MatchError(gomega.ContainSubstring(text))))
		})
	}

	visits := etcdcheck.ProbeMembers(t.Context(), config, dial, healthy, old)
	g.Expect(etcdcheck.SameVersion(visits)).To(gomega.HaveField("Message", "member etcd-2 runs 3.5.12, while member etcd-1 runs 3.5.21"))
	g.Expect(etcdcheck.SameVersion(visits[:1])).To(gomega.BeNil())
}

func TestUnchangedNamesOnlyTheDifference(t *testing.T) {
	g := gomega.NewWithT(t)
	kept := etcdcheck.Member{ID: 1, Name: "a"}
	before := []etcdcheck.Member{kept, {ID: 2, Name: "b", PeerURLs: []string{"old"}}}
	g.Expect(etcdcheck.SameMembers(before, before)).To(gomega.BeNil())
	g.Expect(etcdcheck.SameMembers(before, []etcdcheck.Member{kept, {ID: 2, Name: "b", PeerURLs: []string{"new"}}})).To(gomega.HaveField("Message",
		"etcd no longer lists member b (id 2, clients [], peers [old], learner false), and now lists member b (id 2, clients [], peers [new], learner false)"))
}
