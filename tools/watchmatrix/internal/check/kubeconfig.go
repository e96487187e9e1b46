package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is how to reach the cluster, as kubectl takes it.
type Access struct {
	Kubeconfig, Context, As string
}

// cluster is a loaded Access.
type cluster struct {
	config          *rest.Config
	name, namespace string
	// context is empty in a pod.
	context string
}

func (a Access) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = a.Kubeconfig, nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: a.Context})
}

func (a Access) file() (clientcmdapi.Config, error) {
	file, err := a.loader().RawConfig()
	if err != nil {
		return file, fmt.Errorf("reading the kubeconfig: %s", withoutContents(err))
	}
	return file, nil
}

// load falls back on the pod's service account when there is no kubeconfig.
func (a Access) load() (cluster, error) {
	file, err := a.file()
	if err != nil {
		return cluster{}, err
	}
	loader := a.loader()
	name := cmp.Or(a.Context, file.CurrentContext)
	// client-go would quietly take the pod's cluster in place of one that the user named.
	if _, defined := file.Contexts[name]; !defined && (name != "" || a.Kubeconfig != "" || len(file.Contexts) > 0) {
		return cluster{}, noSuchContext(name, file)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return cluster{}, errors.New("no cluster is configured: give --kubeconfig, set KUBECONFIG, or run in a pod with a service account")
	} else if err != nil {
		return cluster{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if a.As != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: a.As}
	}
	// This reads the certificates and the address, and sends nothing.
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return cluster{}, errors.New("reading the kubeconfig: the server is neither a URL nor a host and port")
	}
	if _, err := rest.HTTPClientFor(config); err != nil {
		return cluster{}, fmt.Errorf("reading the kubeconfig's credentials: %w", err)
	}
	namespace, _, _ := loader.Namespace()
	return cluster{config: config, name: cmp.Or(name, "in-cluster"), namespace: namespace, context: name}, nil
}

func noSuchContext(name string, file clientcmdapi.Config) error {
	names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(file.Contexts)), ", "), "(none)")
	return fmt.Errorf("the kubeconfig has no context %q; choose one with --context, out of: %s", name, names)
}

// withoutContents cuts a parser's message where it would go on to quote the file, which holds credentials.
func withoutContents(err error) string {
	message := err.Error()
	for _, opening := range []string{" in list", "invalid map key", "unknown anchor", "cannot decode", "cannot unmarshal !!", "unsupported map key"} {
		if before, _, found := strings.Cut(message, opening); found {
			message = before + strings.TrimSuffix(opening, " !!")
		}
	}
	return message
}
