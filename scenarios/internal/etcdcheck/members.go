package etcdcheck

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/Masterminds/semver/v3"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	attempts = 3
	pause    = 500 * time.Millisecond
)

// ErrProxy means that the members cannot be seen from here.
var ErrProxy = errors.New("etcd is reached through a proxy, which lists itself in place of the members")

// ErrKine means that there are none.
var ErrKine = errors.New("the store is kine, which has no members")

// DialFunc opens a connection.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Member is a member as etcd lists it.
type Member struct {
	ID                   uint64
	Name                 string
	ClientURLs, PeerURLs []string
	Learner              bool
}

func (m Member) String() string { return "member " + cmp.Or(m.Name, fmt.Sprintf("%x", m.ID)) }

// SameMembers holds if two lists have the same members, each with the same addresses and role.
func SameMembers(before, after []Member) *history.Finding {
	changes := slices.Concat(onlyIn(before, after, "no longer lists"), onlyIn(after, before, "now lists"))
	if len(changes) == 0 {
		return nil
	}
	return newFinding(violation.MembersChanged, "etcd %s", strings.Join(changes, ", and "))
}

func onlyIn(list, other []Member, verb string) (lines []string) {
	for _, m := range list {
		if !slices.ContainsFunc(other, func(o Member) bool { return reflect.DeepEqual(m, o) }) {
			lines = append(lines, fmt.Sprintf("%s %s (id %x, clients %v, peers %v, learner %t)", verb, m, m.ID, m.ClientURLs, m.PeerURLs, m.Learner))
		}
	}
	return lines
}

// ListMembers gives the members in the order of their names.
func ListMembers(ctx context.Context, config clientv3.Config) ([]Member, error) {
	client, err := Dial(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var list *clientv3.MemberListResponse
	err = retry(ctx, func(ctx context.Context) (err error) {
		list, err = client.MemberList(ctx)
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("listing etcd's members at %v: %w", config.Endpoints, err)
	case kindOf(list.Members) == Kine:
		return nil, ErrKine
	case kindOf(list.Members) == Proxy:
		return nil, ErrProxy
	}
	var members []Member
	for _, m := range list.Members {
		members = append(members, Member{m.ID, m.Name, m.ClientURLs, m.PeerURLs, m.IsLearner})
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members, nil
}

// MemberStatus is the result of probing a member. One of Version, Finding and Err is set.
type MemberStatus struct {
	Member  Member
	Version *semver.Version
	// Finding is a definite answer, such as "no such host". Err is the lack of one.
	Finding *history.Finding
	Err     error
}

// ProbeMembers asks the members in parallel, at each address that they advertise to clients, with the config's credentials.
func ProbeMembers(ctx context.Context, config clientv3.Config, dial DialFunc, members ...Member) []MemberStatus {
	statuses := make([]MemberStatus, len(members))
	var probing sync.WaitGroup
	for i, member := range members {
		probing.Go(func() { statuses[i] = probeMember(ctx, config, dial, member) })
	}
	probing.Wait()
	return statuses
}

func probeMember(ctx context.Context, config clientv3.Config, dial DialFunc, member Member) MemberStatus {
	probed := MemberStatus{Member: member}
	if len(member.ClientURLs) == 0 {
		probed.Finding = newFinding(violation.MemberUnreachable, "%s advertises no address: it was added, but has never started", member)
	}
	for _, address := range member.ClientURLs {
		var status *pb.StatusResponse
		err := retry(ctx, func(ctx context.Context) (err error) {
			status, err = askStatus(ctx, config, dial, address)
			return err
		})
		advertises := fmt.Sprintf("%s advertises %s", member, address)
		if err != nil {
			if finding := definite(advertises, err); finding != nil {
				return MemberStatus{Member: member, Finding: finding}
			}
			return MemberStatus{Member: member, Err: fmt.Errorf("%s, where it could not be read in %d tries: %w", advertises, attempts, err)}
		}
		if other := status.Header.GetMemberId(); other != member.ID {
			return MemberStatus{Member: member, Finding: newFinding(violation.MemberUnreachable, "%s, where another member (%x) answers", advertises, other)}
		}
		if probed.Version, err = semver.NewVersion(status.Version); err != nil {
			return MemberStatus{Member: member, Err: fmt.Errorf("reading the version %q of %s: %w", status.Version, member, err)}
		}
	}
	return probed
}

// askStatus shakes hands by itself first, as gRPC would turn every cause into a timeout.
func askStatus(ctx context.Context, config clientv3.Config, dial DialFunc, address string) (*pb.StatusResponse, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	network, place := "tcp", parsed.Host
	if path, _, ok := Socket(address); ok {
		network, place = "unix", path
	}
	conn, err := dial(ctx, network, place)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if parsed.Scheme == "https" {
		config.TLS = cmp.Or(config.TLS, &tls.Config{}).Clone()
		config.TLS.ServerName = parsed.Hostname()
		if err := tls.Client(conn, config.TLS).HandshakeContext(ctx); err != nil {
			return nil, err
		}
	}
	conn.Close()
	config.Context = ctx
	config.DialOptions = append(slices.Clip(config.DialOptions), grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return dial(ctx, network, place)
	}))
	client, err := Dial(config, address)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	status, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	if !IsDenied(err) {
		return status, err
	}
	// Every answer's header names the member that gave it.
	list, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	version, err := PublicVersion(ctx, &http.Transport{TLSClientConfig: config.TLS, DialContext: dial}, address)
	return &pb.StatusResponse{Header: list.Header, Version: version}, err
}

// definite returns nil for an error that proves nothing about the member, such as a timeout.
func definite(advertises string, err error) *history.Finding {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return newFinding(violation.MemberUnresolved, "%s, and that name does not resolve: %s", advertises, dns.Err)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return newFinding(violation.MemberUnreachable, "%s, which refuses connections", advertises)
	}
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, ip := range wrong.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		return newFinding(violation.MemberCertificate, "%s, but its certificate covers only [%s]", advertises, strings.Join(names, ", "))
	}
	return nil
}

// SameVersion holds if all members that answered run one version. Otherwise it names those behind the newest.
func SameVersion(statuses []MemberStatus) *history.Finding {
	answered := slices.DeleteFunc(slices.Clone(statuses), func(v MemberStatus) bool { return v.Version == nil })
	if len(answered) == 0 {
		return nil
	}
	newest := slices.MaxFunc(answered, func(a, b MemberStatus) int { return a.Version.Compare(b.Version) })
	var behind []string
	for _, probed := range answered {
		if probed.Version.LessThan(newest.Version) {
			behind = append(behind, fmt.Sprintf("%s runs %s", probed.Member, probed.Version))
		}
	}
	if len(behind) == 0 {
		return nil
	}
	return newFinding(violation.MixedVersions, "%s, while %s runs %s", strings.Join(behind, ", "), newest.Member, newest.Version)
}

// retry returns the last error, so a fault counts only if it lasts.
func retry(ctx context.Context, read func(context.Context) error) error {
	for attempt := 1; ; attempt++ {
		bounded, cancel := context.WithTimeout(ctx, RequestTimeout)
		err := read(bounded)
		cancel()
		if err == nil || IsDenied(err) || attempt == attempts || clock.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

func newFinding(code report.Violation, format string, args ...any) *history.Finding {
	return &history.Finding{Violation: code, Message: fmt.Sprintf(format, args...)}
}
