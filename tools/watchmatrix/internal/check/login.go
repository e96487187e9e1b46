package check

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// loginLimit is for a person at a browser. It is above the three minutes after which kubelogin gives up by itself.
	loginLimit = 5 * time.Minute
	// loginNotice is more than a plugin needs that asks nobody.
	loginNotice = 5 * time.Second
)

// logIn runs the exec plugins before any request is timed. client-go keeps their credentials for every later client.
func (c *Cluster) logIn(ctx context.Context) error {
	for _, config := range c.configs() {
		if config.ExecProvider == nil {
			continue
		}
		notice := time.AfterFunc(loginNotice, func() { c.logf("waiting up to %s for the kubeconfig's exec plugin to log in", loginLimit) })
		_, err := within(ctx, loginLimit, fmt.Errorf("it gave no credential in %s", loginLimit), func(ctx context.Context) (struct{}, error) {
			return struct{}{}, getCredential(ctx, config)
		})
		if notice.Stop(); err != nil {
			return fmt.Errorf("logging in with the kubeconfig's exec plugin: %w", err)
		}
	}
	return nil
}

// getCredential passes a request through the plugin's wrapper, as client-go has no other way to run it, and sends nothing.
func getCredential(ctx context.Context, config *rest.Config) error {
	transport, err := rest.HTTPWrappersForConfig(config, unsent{})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

type unsent struct{}

func (unsent) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}
