package worker

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/tools/clientcmd"
)

// doorway leads to a cell's API server and notices whether anyone comes through. It passes bytes on unread, so TLS
// and credentials work as without it. The server's own metrics could not tell the user's requests from the cluster's.
type doorway struct {
	// kubeconfig is the cell's, with the doorway's address.
	kubeconfig string
	used       atomic.Bool
}

// openDoorway serves until the context ends.
func openDoorway(ctx context.Context, kubeconfig string) (*doorway, error) {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the cell's kubeconfig: %w", err)
	}
	d := &doorway{kubeconfig: kubeconfig + "-exec"}
	for _, cluster := range config.Clusters {
		server, err := url.Parse(cluster.Server)
		if err != nil {
			return nil, fmt.Errorf("reading the cell's address: %w", err)
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(server.Hostname(), "0"))
		if err != nil {
			return nil, fmt.Errorf("opening a port for the command: %w", err)
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		go d.serve(ctx, listener, server.Host)
		server.Host = listener.Addr().String()
		cluster.Server = server.String()
	}
	if err := clientcmd.WriteToFile(*config, d.kubeconfig); err != nil {
		return nil, fmt.Errorf("writing the command's kubeconfig: %w", err)
	}
	return d, nil
}

func (d *doorway) serve(ctx context.Context, listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		d.used.Store(true)
		go func() {
			defer client.Close()
			server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return
			}
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
