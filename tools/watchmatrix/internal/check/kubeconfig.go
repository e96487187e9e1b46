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

// loadedContext is a context with its credentials.
type loadedContext struct {
	config          *rest.Config
	name, namespace string
	// context is empty in a pod.
	context string
}

// kubeconfig is read once, however many of its contexts are checked.
type kubeconfig struct {
	clientcmdapi.Config
	rules *clientcmd.ClientConfigLoadingRules
}

// readKubeconfig looks where kubectl does if the path is empty.
func readKubeconfig(path string) (*kubeconfig, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %s", withoutContents(err))
	}
	return &kubeconfig{*file, rules}, nil
}

func (k *kubeconfig) has(context string) bool { return k.Contexts[context] != nil }

// address is the host and port of a context's server, or empty if it has none.
func (k *kubeconfig) address(context string) string {
	if !k.has(context) || k.Clusters[k.Contexts[context].Cluster] == nil {
		return ""
	}
	server, _, err := rest.DefaultServerUrlFor(&rest.Config{Host: k.Clusters[k.Contexts[context].Cluster].Server})
	if err != nil {
		return ""
	}
	return strings.ToLower(strings.TrimSuffix(server.Host, ":443"))
}

// load falls back on the pod's service account only when there is no kubeconfig. client-go would also take it
// in place of a context that is missing or names no server.
func (k *kubeconfig) load(context, as string) (loadedContext, error) {
	name := cmp.Or(context, k.CurrentContext)
	var loader clientcmd.ClientConfig
	switch {
	case k.has(name):
		loader = clientcmd.NewNonInteractiveClientConfig(k.Config, name, &clientcmd.ConfigOverrides{}, k.rules)
	case name != "" || k.rules.ExplicitPath != "" || len(k.Contexts) > 0:
		return loadedContext{}, k.noSuchContext(name)
	default:
		loader = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &clientcmd.ConfigOverrides{})
	}
	config, err := loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && name != "":
		return loadedContext{}, fmt.Errorf("the kubeconfig's context %q names no cluster with a server", name)
	case clientcmd.IsEmptyConfig(err):
		return loadedContext{}, errors.New("no cluster is configured: give --kubeconfig, set KUBECONFIG, or run in a pod with a service account")
	case err != nil:
		return loadedContext{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if as != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: as}
	}
	// This reads the certificates and the address, and sends nothing.
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return loadedContext{}, errors.New("reading the kubeconfig: the server is neither a URL nor a host and port")
	}
	if _, err := rest.HTTPClientFor(config); err != nil {
		return loadedContext{}, fmt.Errorf("reading the kubeconfig's credentials: %w", err)
	}
	namespace, _, _ := loader.Namespace()
	return loadedContext{config: config, name: cmp.Or(name, "in-cluster"), namespace: namespace, context: name}, nil
}

func (k *kubeconfig) noSuchContext(name string) error {
	names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(k.Contexts)), ", "), "(none)")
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
