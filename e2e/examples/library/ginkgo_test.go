//go:build example

package library

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/specs"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestWithGinkgo(t *testing.T) {
	var session *scenarios.Session
	BeforeSuite(func(ctx context.Context) {
		cluster, err := e2e.Start(ctx, cell(t), e2e.Options{Backend: e2e.Process})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Stop)

		// Any rest.Config will do. cluster.Target() would add etcd, for the storage suite.
		session, err = scenarios.Open(ctx, scenarios.Target{Config: cluster.Target().Config})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(session.Close)
	})
	specs.Register(watchlist(t), func() *scenarios.Session { return session }, nil)

	RegisterFailHandler(Fail)
	RunSpecs(t, "LIST and WATCH")
}
