package process

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
)

// lineStartLimit leaves time for a line that first compiles its server.
const lineStartLimit = time.Minute

// userServer is a server that a shell line of the user's starts.
type userServer struct {
	server
	line, lineDir string
	pair          pki.Pair
}

// issue gives the server a certificate, also for these further names.
func (s *userServer) issue(hosts ...string) (err error) {
	s.pair, err = s.keys.apiCA.Issue(s.prefix+s.name, pki.Identity{User: s.name, Hosts: append(hosts, child.Loopback, "localhost")})
	return err
}

// spawnLine gives the line these variables beside those that every such line gets, and does not wait for it.
func (s *userServer) spawnLine(env ...string) error {
	logDir, err := filepath.Abs(filepath.Join(s.spec.LogDir, s.prefix+s.name))
	if err == nil {
		err = os.MkdirAll(logDir, 0o755)
	}
	if err != nil {
		return fmt.Errorf("making a folder for the files of %s: %w", s.name, err)
	}
	s.process, err = s.supervisor.Start(child.Command{Name: s.prefix + s.name, Shell: s.line, Dir: s.lineDir, Env: append(env,
		"WATCHMATRIX_LISTEN="+s.port.Address(), "WATCHMATRIX_TLS_CERT="+s.pair.CertFile, "WATCHMATRIX_TLS_KEY="+s.pair.KeyFile,
		"KUBECONFIG="+s.kubeconfig(directKubeconfig), "WATCHMATRIX_LOG_DIR="+logDir,
	)})
	return err
}
