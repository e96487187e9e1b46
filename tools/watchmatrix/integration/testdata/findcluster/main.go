// Command findcluster ignores KUBECONFIG, and prints the version of each server that it finds in another way.
package main

import (
	"fmt"
	"net"
	"os"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	if config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile); err == nil {
		ask(config)
	}
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		ask(&rest.Config{Host: net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))})
	}
	if host := os.Getenv("KUBERNETES_MASTER"); host != "" {
		ask(&rest.Config{Host: host})
	}
}

func ask(config *rest.Config) {
	if version, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion(); err == nil {
		fmt.Println(version.GitVersion)
	}
}
