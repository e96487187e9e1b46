package process

import (
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestValidateNamesTheSetting(t *testing.T) {
	g := gomega.NewWithT(t)
	for setting, cell := range map[string]matrix.Cell{
		"--etcd-servers":       {APIServerArgs: []string{"--etcd-servers=https://127.0.0.1:1"}},
		"--listen-client-urls": {EtcdArgs: []string{"-listen-client-urls=https://127.0.0.1:1"}},
		"images":               {Images: matrix.Images{Node: "node"}},
		"192.0.2.7":            {EtcdMembers: []matrix.EtcdMember{{AdvertiseHost: "192.0.2.7"}}},
	} {
		g.Expect(Backend{}.Validate(cell)).To(gomega.MatchError(gomega.ContainSubstring(setting)))
	}
	g.Expect(Backend{}.Validate(matrix.Cell{APIServerArgs: []string{"--watch-cache=false"}})).To(gomega.Succeed())
}
