package etcdcheck

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestTheMemberListTellsTheKindOfStore(t *testing.T) {
	g := NewWithT(t)
	g.Expect(kindOf([]*pb.Member{{ID: 1, Name: "kine"}})).To(Equal(Etcd))
	g.Expect(kindOf([]*pb.Member{{Name: "kine"}})).To(Equal(Kine))
	g.Expect(kindOf([]*pb.Member{{Name: "host"}})).To(Equal(Proxy))
}

func TestSameMembersNamesWhatChanged(t *testing.T) {
	g := NewWithT(t)
	a, b := Member{ID: 1, Name: "a"}, Member{ID: 2, Name: "b"}
	g.Expect(SameMembers([]Member{a, b}, []Member{b, a})).To(BeNil())
	g.Expect(SameMembers([]Member{a, b}, []Member{a}).Message).To(ContainSubstring("no longer lists member b"))
	g.Expect(SameMembers([]Member{a}, []Member{{ID: 1, Name: "a", Learner: true}}).Message).To(ContainSubstring("now lists member a"))
}

func TestSameVersionNamesTheMembersBehind(t *testing.T) {
	g := NewWithT(t)
	at := func(name, version string) MemberStatus {
		return MemberStatus{Member: Member{Name: name}, Version: semver.MustParse(version)}
	}
	g.Expect(SameVersion([]MemberStatus{at("a", "3.5.21"), {}, at("b", "3.5.21")})).To(BeNil())
	g.Expect(SameVersion([]MemberStatus{at("a", "3.5.21"), at("b", "3.5.9")}).Message).To(Equal("member b runs 3.5.9, while member a runs 3.5.21"))
}
