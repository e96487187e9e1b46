package kind

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// Clients that are asked in place of real ones, so that no test reaches an engine of the machine's.
const (
	answering = "exit 0"
	refusing  = `echo "WARNING: old" >&2; echo "Cannot connect to $DOCKER_HOST" >&2; echo "Run it with --help" >&2; exit 1`
	standIn   = "echo podman version 4.3.1"
)

func writeClient(t *testing.T, dir string, name Engine, script string) Engine {
	path := filepath.Join(dir, string(name))
	NewWithT(t).Expect(os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700)).To(Succeed())
	return Engine(path)
}

func TestFindEngine(t *testing.T) {
	socket := "unix://" + filepath.Join(t.TempDir(), "none.sock")
	for name, test := range map[string]struct {
		docker, podman, provider, dockerHost string
		want                                 Engine
		why                                  string
	}{
		"neither installed":           {why: "(docker is not installed; podman is not installed)"},
		"Docker comes first":          {docker: answering, podman: answering, want: Docker},
		"Docker is down":              {docker: refusing, podman: answering, want: Podman},
		"docker is really Podman":     {docker: standIn, podman: answering, dockerHost: socket, want: Podman},
		"Podman is named":             {docker: answering, podman: answering, provider: "podman", want: Podman},
		"the named one is down":       {docker: answering, podman: refusing, provider: "podman", why: "(podman ps: Cannot connect to)"},
		"an unknown one is named":     {docker: answering, provider: "nerdctl", why: `(KIND_EXPERIMENTAL_PROVIDER is "nerdctl": want docker or podman)`},
		"DOCKER_HOST is down":         {docker: refusing, podman: answering, dockerHost: socket, why: "(docker ps: Cannot connect to " + socket + ")"},
		"DOCKER_HOST and only Podman": {podman: answering, dockerHost: socket, want: Podman},
		"DOCKER_HOST on loopback":     {docker: answering, dockerHost: "tcp://127.0.0.1:1", want: Docker},
		"DOCKER_HOST is another machine": {docker: answering, podman: answering, dockerHost: "ssh://elsewhere.invalid",
			why: "(DOCKER_HOST names another machine, where a node's ports would be out of reach)"},
	} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			for engine, script := range map[Engine]string{Docker: test.docker, Podman: test.podman} {
				if script != "" {
					writeClient(t, dir, engine, script)
				}
			}
			t.Setenv("PATH", dir)
			t.Setenv(engineVariable, test.provider)
			t.Setenv(Docker.hostVariable(), test.dockerHost)
			t.Setenv(Podman.hostVariable(), "")

			found, err := FindEngine(t.Context())

			g.Expect(found).To(Equal(test.want), "%v", err)
			if test.want == "" {
				g.Expect(err).To(And(MatchError(ErrNoEngine), MatchError(HaveSuffix(test.why))))
			}
		})
	}
}

func TestFactsOfEitherEngine(t *testing.T) {
	for info, want := range map[string]Facts{
		`{"ServerVersion":"28.2.2","CgroupVersion":"2","DockerRootDir":"/d","SecurityOptions":["name=rootless"],"MemTotal":9,"NCPU":2}`: {Version: "28.2.2", Memory: 9, Cores: 2, Rootless: true, DataDir: "/d"},
		`{"host":{"cgroupVersion":"v1","memTotal":9,"cpus":2},"store":{"graphRoot":"/p"},"version":{"Version":"4.3.1"}}`:                {Version: "4.3.1", Memory: 9, Cores: 2, CgroupV1: true, DataDir: "/p"},
	} {
		NewWithT(t).Expect(writeClient(t, t.TempDir(), Docker, "echo '"+info+"'").Facts(t.Context())).To(Equal(want))
	}
}
