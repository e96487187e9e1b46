// Command listflood lists its namespace's ConfigMaps 2,000 times a second, whatever the answer, and prints its rate.
// An API server on two cores answers about half as many, so the rest go without the token, for the proxy to refuse.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		log.Fatal(err)
	}
	stranger, err := rest.HTTPClientFor(rest.AnonymousClientConfig(config))
	if err != nil {
		log.Fatal(err)
	}
	url := config.Host + "/api/v1/namespaces/" + os.Getenv("WATCHMATRIX_NAMESPACE") + "/configmaps?resourceVersion=0&labelSelector=none"
	pace := rate.NewLimiter(2000, 100)
	var sent, listed atomic.Int64
	for _, client := range slices.Repeat([]*http.Client{client, client, stranger}, 8) {
		go func() {
			for pace.Wait(context.Background()) == nil {
				if response, err := client.Get(url); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
					sent.Add(1)
					if response.StatusCode == http.StatusOK {
						listed.Add(1)
					}
				}
			}
		}()
	}
	for range time.Tick(time.Second) {
		fmt.Fprintln(os.Stderr, "requests a second:", sent.Swap(0), "of which the server answered", listed.Swap(0))
	}
}
