//go:build slow

package integration

import (
	"context"
	"net"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

type dialerFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (f dialerFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

func TestSlowMembersFailUntilFixed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const id = "storage/members"
	withSecond := func(member matrix.EtcdMember) scenarios.Target {
		return startCell(t, matrix.Cell{EtcdMembers: []matrix.EtcdMember{{}, member, {}}})
	}
	g.Expect(runInNewSession(t, withSecond(matrix.EtcdMember{Version: parseVersion(t, "3.5.12")}), id)).To(
		failsWith("mixed-versions", "member-left-behind", `^member etcd-2 runs 3.5.12, while member etcd-1 runs 3.5.21$`))
	g.Expect(runInNewSession(t, withSecond(matrix.EtcdMember{AdvertiseHost: "other.localhost"}), id)).To(
		failsWith("member-certificate", "member-name-uncovered", `^member etcd-2 advertises https://other.localhost:`))

	fixed := withSecond(matrix.EtcdMember{AdvertiseHost: "localhost"})
	g.Expect(runInNewSession(t, fixed, id)).To(endsIn(report.Pass, "^$"))

	secondGives := func(err error) scenarios.Target {
		faulty := fixed
		faulty.MemberDialer = dialerFunc(func(ctx context.Context, network, address string) (net.Conn, error) {
			if strings.HasPrefix(address, "localhost:") {
				return nil, err
			}
			return fixed.MemberDialer.DialContext(ctx, network, address)
		})
		return faulty
	}
	g.Expect(runInNewSession(t, secondGives(syscall.ECONNREFUSED), id)).To(failsWith("member-unreachable", "member-not-there", `etcd-2 .* refuses`))
	g.Expect(runInNewSession(t, secondGives(syscall.ETIMEDOUT), id)).To(endsIn(report.Error, `etcd-2 .* could not be read`))
}
