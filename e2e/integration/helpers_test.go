package integration

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestMain(m *testing.M) {
	flag.Parse()
	switch kubeconfig := os.Getenv(userSuiteVariable); {
	case testing.Short():
		fmt.Println("-short leaves out the tests that start servers")
	case kubeconfig == "":
		m.Run()
	case !runUserSuite(kubeconfig):
		os.Exit(1)
	}
}

func parsed(t *testing.T, version string) matrix.Version {
	t.Helper()
	v, err := matrix.ParseVersion(version)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return v
}

func cellOn(t *testing.T, etcd string) matrix.Cell {
	return matrix.Cell{Kubernetes: parsed(t, "1.33"), Etcd: parsed(t, etcd)}
}

func processOptions(t *testing.T) e2e.Options {
	store, err := binaries.New(binaries.Options{Source: binaries.Build})
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return e2e.Options{Backend: e2e.Process, Name: cluster.NewName(), LogDir: t.TempDir(), Binaries: store}
}

func started(t *testing.T, cell matrix.Cell, opts e2e.Options) *e2e.Cluster {
	t.Helper()
	g := gomega.NewWithT(t)
	c, err := e2e.Start(t.Context(), cell, opts)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(c.Stop(context.Background())).To(gomega.Succeed()) })
	return c
}
