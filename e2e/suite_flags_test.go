package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// The default cell has the servers that the other tests need anyway, and streams lists as later minors do.
const (
	defaultKubernetes = "1.33"
	defaultGates      = "--feature-gates=WatchList=true"
	defaultEtcd       = "3.6"
)

// flags are the suite's own. envconf.NewFromFlags is not used: it would fall back to the user's own cluster, and
// accept filters that Ginkgo ignores.
var flags = newFlags(flag.CommandLine) //nolint:gochecknoglobals // go test parses them before any test runs

type suiteFlags struct {
	set                                            *flag.FlagSet
	kubernetes, etcd, backend, kubeconfig, context string
	parsed                                         config
}

// config is what the flags ask for.
type config struct {
	// existing is set by -kubeconfig alone. Without it, the cell is started.
	existing      *rest.Config
	cell          matrix.Cell
	backend       e2e.Backend
	logDir        string
	optIn, strict bool
}

func newFlags(set *flag.FlagSet) *suiteFlags {
	f := &suiteFlags{set: set}
	set.StringVar(&f.kubernetes, "k8s", defaultKubernetes, "the cell's `version` of Kubernetes; only the default gets "+defaultGates)
	set.StringVar(&f.etcd, "etcd", defaultEtcd, "the cell's `version` of etcd")
	set.StringVar(&f.backend, "backend", string(e2e.Process), "the cell's `backend`: process, kind or auto")
	set.StringVar(&f.parsed.logDir, "log-dir", "", "a `folder` for the logs of the cell's servers")
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "start no cell, and write to the cluster of this `file`")
	set.StringVar(&f.context, "context", "", "the `context` in -kubeconfig (default: its current one)")
	set.BoolVar(&f.parsed.optIn, "opt-in", false, "run the opt-in scenarios too")
	set.BoolVar(&f.parsed.strict, "strict", false, "fail on known issues, and on scenarios that the cluster cannot run")
	return f
}

func (f *suiteFlags) config() (c config, err error) {
	var given []string
	f.set.Visit(func(flag *flag.Flag) { given = append(given, flag.Name) })
	c = f.parsed
	switch {
	case f.set.NArg() > 0:
		return c, fmt.Errorf("%q is no flag, and the flags after it would be ignored", f.set.Arg(0))
	case slices.Contains(given, "kubeconfig"):
		for _, name := range []string{"k8s", "etcd", "backend", "log-dir"} {
			if slices.Contains(given, name) {
				return c, fmt.Errorf("-%s is for a cell, and -kubeconfig starts none", name)
			}
		}
		if c.existing, err = loadKubeconfig(f.kubeconfig, f.context); err != nil {
			return c, fmt.Errorf("-kubeconfig: %w", err)
		}
		return c, nil
	case slices.Contains(given, "context"):
		return c, errors.New("-context needs -kubeconfig")
	case !slices.Contains(given, "k8s"):
		c.cell.APIServerArgs = []string{defaultGates}
	}
	if c.cell.Kubernetes, err = oneVersion(matrix.ParseKubernetes(f.kubernetes)); err != nil {
		return c, fmt.Errorf("-k8s: %w", err)
	}
	if c.cell.Etcd, err = oneVersion(matrix.ParseEtcd(f.etcd)); err != nil {
		return c, fmt.Errorf("-etcd: %w", err)
	}
	c.backend, err = e2e.ParseBackend(f.backend)
	return c, err
}

func oneVersion(versions []matrix.Version, err error) (matrix.Version, error) {
	if err != nil {
		return matrix.Version{}, err
	}
	if len(versions) != 1 {
		return matrix.Version{}, errors.New(`give one version: the suite runs one cell, and "watchmatrix run" many`)
	}
	return versions[0], nil
}

// loadKubeconfig reads that file alone. client-go's usual loader falls back to the cluster of the pod that it runs in.
func loadKubeconfig(path, context string) (*rest.Config, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func TestSuiteFlags(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Chdir(dir)
	g.Expect(os.WriteFile("empty", nil, 0o600)).To(Succeed())
	g.Expect(os.WriteFile("mine", []byte(`{current-context: a,
		contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}],
		clusters: [{name: a, cluster: {server: "http://127.0.0.1:1"}}, {name: b, cluster: {server: "http://127.0.0.1:2"}}]}`), 0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", filepath.Join(dir, "mine"))
	parse := func(line string) (config, error) {
		set := flag.NewFlagSet("", flag.ContinueOnError)
		set.SetOutput(io.Discard)
		f := newFlags(set)
		g.Expect(set.Parse(strings.Fields(line))).To(Succeed())
		return f.config()
	}
	existing := func(c config) *rest.Config { return c.existing }
	cell := func(c config) matrix.Cell { return c.cell }

	g.Expect(parse("")).To(And(WithTransform(existing, BeNil()), WithTransform(cell, HaveField("APIServerArgs", ConsistOf(defaultGates)))))
	g.Expect(parse("-k8s 1.33 -etcd 3.5.12")).To(WithTransform(cell, Equal(cellOn(t, "3.5.12"))))
	g.Expect(parse("-kubeconfig mine")).To(WithTransform(existing, HaveField("Host", "http://127.0.0.1:1")))
	g.Expect(parse("-kubeconfig mine -context b")).To(WithTransform(existing, HaveField("Host", "http://127.0.0.1:2")))
	for line, want := range map[string]string{
		"-kubeconfig=":                "-kubeconfig: the path is empty",
		"-kubeconfig absent":          "no such file",
		"-kubeconfig empty":           "no configuration",
		"-kubeconfig mine -context c": "context",
		"-kubeconfig mine -etcd 3.6":  "-etcd is for a cell",
		"-context a":                  "-context needs -kubeconfig",
		"-k8s 1.33,1.36":              "-k8s: give one version",
		"-etcd banana":                "banana",
		"-backend banana":             "unknown backend",
		"1.33 -etcd 3.6":              `"1.33" is no flag`,
	} {
		_, err := parse(line)
		g.Expect(err).To(MatchError(ContainSubstring(want)), line)
	}
}
