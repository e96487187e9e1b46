package cluster_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

func TestStateIsAdoptedOnlyOnceItsOwnerHasGone(t *testing.T) {
	g := gomega.NewWithT(t)
	cache, name := t.TempDir(), "watchmatrix-a"
	g.Expect(cluster.Adopt(cache, name)).Error().To(gomega.MatchError(fs.ErrNotExist))

	owned, err := cluster.Claim(cache, name, "kind")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(cluster.Names(cache)).To(gomega.ConsistOf(name))
	g.Expect(cluster.Adopt(cache, name)).Error().To(gomega.MatchError(cluster.ErrInUse))
	g.Expect(cluster.Claim(cache, name, "kind")).Error().To(gomega.MatchError(cluster.ErrInUse))

	g.Expect(owned.Release()).To(gomega.Succeed())
	g.Expect(cluster.Claim(cache, name, "process")).Error().To(gomega.MatchError(fs.ErrExist))
	adopted, err := cluster.Adopt(cache, name)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(adopted.Backend).To(gomega.Equal("kind"))

	g.Expect(adopted.Delete()).To(gomega.Succeed())
	g.Expect(cluster.Adopt(cache, name)).Error().To(gomega.MatchError(fs.ErrNotExist))
	g.Expect(os.ReadDir(filepath.Dir(adopted.Dir))).To(gomega.BeEmpty())
}

func TestNameCannotLeaveTheCache(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, name := range []string{"", "mine", "watchmatrix-", "watchmatrix-a/../../b", "watchmatrix-a\n"} {
		g.Expect(cluster.Adopt(t.TempDir(), name)).Error().To(gomega.MatchError(gomega.ContainSubstring("cluster name")), name)
	}
}
