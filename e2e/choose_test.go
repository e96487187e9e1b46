package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestSettingThatKindCannotHonourIsNeverIgnored(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // No engine's client is to be found.
	for want, change := range map[string]func(*matrix.Cell){
		"a kcp cell":               func(c *matrix.Cell) { c.KCP, c.Kubernetes = parsed(t, "0.26.0"), matrix.Version{} },
		"binaries of your own":     func(c *matrix.Cell) { c.Binaries.Etcd = "etcd" },
		"an etcd grpc-proxy":       func(c *matrix.Cell) { c.EtcdProxy = true },
		"a list of etcd members":   func(c *matrix.Cell) { c.EtcdMembers = make([]matrix.EtcdMember, 3) },
		"an aggregated API server": func(c *matrix.Cell) { c.Aggregated = matrix.AggregatedStrip },
		"an etcd upgrade":          func(c *matrix.Cell) { c.Upgrade.SkipRestart = true },
		"an etcd before 3.5.11":    func(c *matrix.Cell) { c.Etcd = parsed(t, "3.5.10") },
		"--audit-policy-file":      func(c *matrix.Cell) { c.APIServerArgs = []string{"--audit-policy-file=policy.yaml"} },
		"--log-outputs":            func(c *matrix.Cell) { c.EtcdArgs = []string{"--log-outputs=/logs/etcd"} },
		"--anonymous-auth":         func(c *matrix.Cell) { c.APIServerArgs = []string{"--anonymous-auth=false"} },
	} {
		t.Run(want, func(t *testing.T) {
			g, cell := gomega.NewWithT(t), cellOn(t, "3.6")
			change(&cell)
			named := gomega.HavePrefix("kind cannot honour " + want)

			g.Expect(e2e.Validate(cell, e2e.Kind)).To(gomega.MatchError(gomega.And(named, gomega.HaveSuffix("use --backend process or auto"))))
			g.Expect(e2e.Validate(cell, e2e.Auto)).To(gomega.Succeed())
			opts, reason, err := e2e.Resolve(t.Context(), cell, e2e.Options{})
			g.Expect(opts.Backend, err).To(gomega.Equal(e2e.Process))
			g.Expect(reason).To(named)
		})
	}
}

func TestChoiceWithNoEngine(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	g, cell := gomega.NewWithT(t), cellOn(t, "3.6")
	cell.APIServerArgs = []string{"--feature-gates=WatchList=true", "--etcd-prefix=/mine", "--runtime-config=api/all=true", "--audit-log-path=-"}
	g.Expect(e2e.Validate(cell, e2e.Kind)).To(gomega.Succeed())

	opts, reason, err := e2e.Resolve(t.Context(), cell, e2e.Options{})
	g.Expect(opts.Backend, err).To(gomega.Equal(e2e.Process))
	g.Expect(reason).To(gomega.HavePrefix("no container engine answers"))

	opts, _, err = e2e.Resolve(t.Context(), cell, e2e.Options{Backend: e2e.Kind})
	g.Expect(opts.Backend, err).To(gomega.Equal(e2e.Kind), "a named backend never falls back")

	cell.Focus = []string{"wildcard/replicas"}
	opts, reason, err = e2e.Resolve(t.Context(), cell, e2e.Options{})
	g.Expect(opts.Backend, err).To(gomega.Equal(e2e.Process))
	g.Expect(reason).To(gomega.Equal("kind cannot start the further servers of wildcard/replicas"))

	cell.Images.Node = "mine:1"
	g.Expect(e2e.Resolve(t.Context(), cell, e2e.Options{})).Error().To(gomega.MatchError(gomega.HavePrefix("only kind can run")))
	cell.EtcdProxy = true
	g.Expect(e2e.Validate(cell, e2e.Auto)).To(gomega.MatchError(gomega.HavePrefix("no backend can run it")))
}

func TestAutoLeavesARootlessEngineThatKindWouldRefuse(t *testing.T) {
	const docker, podman = `{"SecurityOptions":["name=rootless"],"MemoryLimit":true,"PidsLimit":true,"CPUShares":true,`, `{"host":{"security":{"rootless":true},`
	for info, want := range map[string]string{
		docker + `"CgroupVersion":"1","CgroupDriver":"none"}`:                         "cgroup v1",
		docker + `"CgroupVersion":"2","CgroupDriver":"none"}`:                         "delegates",
		docker + `"CgroupVersion":"2","CgroupDriver":"systemd"}`:                      "has the images",
		podman + `"cgroupVersion":"v2","cgroupControllers":["memory","pids"]}}`:       "delegates",
		podman + `"cgroupVersion":"v2","cgroupControllers":["cpu","memory","pids"]}}`: "has the images",
	} {
		g, dir := gomega.NewWithT(t), t.TempDir()
		client := "#!/bin/sh\ncase $1 in info) echo '" + info + `' ;; image) echo '[{"Id":"any"}]' ;; esac`
		g.Expect(os.WriteFile(filepath.Join(dir, "podman"), []byte(client), 0o700)).To(gomega.Succeed())
		t.Setenv("PATH", dir)
		t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "podman")
		t.Setenv("CONTAINER_HOST", "")

		opts, reason, err := e2e.Resolve(t.Context(), cellOn(t, "3.6"), e2e.Options{})

		g.Expect(reason, err).To(gomega.ContainSubstring(want))
		g.Expect(opts.Backend == e2e.Kind).To(gomega.Equal(want == "has the images"), info)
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
