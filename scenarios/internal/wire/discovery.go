package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

const (
	discoveryTimeout = 10 * time.Second
	// discoveryTries is below requestTries, as each may wait for the timeout.
	discoveryTries = 5
)

var errIncomplete = connectionError{errors.New("discovery was incomplete")}

// Discovered is what a server says that it serves.
type Discovered struct {
	Groups []*metav1.APIGroup
	Lists  []*metav1.APIResourceList
	// Failed are the API groups that did not answer.
	Failed map[schema.GroupVersion]error
}

// Discover asks a server that is ready both before and after. One that is starting leaves out the CRDs.
func (c *Client) Discover(ctx context.Context) (found Discovered, err error) {
	bounded := *c.http
	bounded.Timeout, bounded.Transport = discoveryTimeout, limitResponses(bounded.Transport)
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, &bounded)
	if err != nil {
		return found, err
	}
	if err := c.health.Await(ctx); err != nil {
		return found, err
	}
	var lastErr error
	// An APIService that is down is reported by itself, and not among a scenario's retries.
	err = c.retry(context.WithValue(ctx, traceKey{}, &Trace{}), http.MethodGet, discoveryTries, func() error {
		start := time.Now()
		found, lastErr = c.discoverOnce(client)
		if err := c.health.Await(ctx); err != nil {
			return err
		}
		if c.health.DownSince(start) {
			lastErr = cmp.Or(lastErr, errors.New("the API server keeps going down"))
		}
		if lastErr == nil && len(found.Failed) == 0 || errors.Is(lastErr, ErrMalformed) {
			return lastErr
		}
		return errIncomplete
	})
	if errors.Is(err, errIncomplete) {
		return found, lastErr
	}
	return found, err
}

func (c *Client) discoverOnce(client *discovery.DiscoveryClient) (Discovered, error) {
	groups, lists, err := client.ServerGroupsAndResources()
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if partial {
		err = nil
	}
	for version, why := range failed {
		failed[version] = c.transport.sanitizeError(why)
	}
	return Discovered{groups, lists, failed}, c.transport.sanitizeError(err)
}
