package clientrun

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

// endpoint is a listening proxy, with the variables that lead a program to it.
type endpoint struct {
	*proxy.Server
	env []string
}

// openEndpoint admits whoever has its kubeconfig, as the server's administrator. It is closed with the instance.
func (in *instance) openEndpoint(ctx context.Context, server *rest.Config, tempDir string, handle func(*proxy.Call)) (*endpoint, error) {
	token := redact.NewToken()
	handler, err := proxy.New(server, func(c *proxy.Call) {
		if !strings.EqualFold(c.Header.Get("Authorization"), "Bearer "+token) {
			in.recorder.noteResponse(c, http.StatusUnauthorized)
			c.Refuse(proxy.WithStatus(proxy.Unauthorized()))
			return
		}
		c.Header.Del("Authorization")
		handle(c)
	})
	if err != nil {
		return nil, err
	}
	listening, err := proxy.Listen(ctx, handler)
	if err != nil {
		return nil, err
	}
	in.onClose(listening.Down)
	dir, err := os.MkdirTemp(tempDir, "watchmatrix-client-")
	if err != nil {
		return nil, fmt.Errorf("making a folder for the program's kubeconfig: %w", err)
	}
	in.onClose(func() { _ = os.RemoveAll(dir) })

	const name = "watchmatrix"
	kubeconfig := filepath.Join(dir, "kubeconfig")
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: listening.URL(), CertificateAuthorityData: listening.CA()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: in.tenant.namespace}},
		CurrentContext: name,
	}, kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("writing the program's kubeconfig: %w", err)
	}
	// kubectl would leave a folder in the user's home for each port.
	return &endpoint{listening, []string{"KUBECONFIG=" + kubeconfig, "WATCHMATRIX_NAMESPACE=" + in.tenant.namespace, "KUBECACHEDIR=" + dir}}, nil
}
