package process

import (
	"cmp"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

// environment is what the components of one stack share.
type environment struct {
	spec       cluster.Spec
	supervisor *child.Supervisor
	keys       *keys
	// dir holds the servers' data, and prefix starts their names. Both set apart a stack that a scenario starts.
	dir, prefix string
	// relayPeers puts a relay between etcd's members.
	relayPeers bool
	// twoAPIServers puts a pair in the API server's place.
	twoAPIServers bool
	cleanups
}

// kubeconfig is the path of a file that writeKubeconfig writes.
func (e *environment) kubeconfig(name string) string { return filepath.Join(e.dir, name) }

func (e *environment) writeKubeconfig(file string, config *rest.Config) error {
	name := e.spec.Name
	user := &clientcmdapi.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, e.kubeconfig(file))
	if err != nil {
		return fmt.Errorf("writing a kubeconfig: %w", err)
	}
	return nil
}

// server is what the components that are one process have in common.
type server struct {
	*environment
	// name is that of the log.
	name    string
	program binaries.Binary
	port    child.Port
	process *child.Process
}

// spawn starts the program and does not wait for it. After an error, a fault still finds the process from before.
func (s *server) spawn(args []string) error {
	started, err := s.supervisor.Start(child.Command{Name: s.prefix + s.name, Path: s.program.Path, Args: args})
	s.process = cmp.Or(started, s.process)
	return err
}

func (s *server) stop() {
	if s.process != nil {
		s.process.Kill()
	}
}

func (s *server) digest() string { return "sha256:" + s.program.SHA256 }
