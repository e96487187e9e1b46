package clientrun

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// tenantCount is above the number of instances that all scenarios need. It is fixed because a selector cannot say
	// "all but mine": a watch must name the others, also those that start after it.
	tenantCount = 32
	// tenantLabel is on what is written for an instance, and holds the name of its namespace.
	tenantLabel = "watchmatrix.io/instance"
)

// tenant is an instance's share of the cluster: a namespace, and the objects elsewhere that have its label.
type tenant struct {
	cluster   *cluster
	namespace string
	// otherLabels and otherNamespaces are selectors that leave out what belongs to the other tenants.
	otherLabels, otherNamespaces string

	mu sync.Mutex
	// written is where the last instance may have left objects.
	written map[wire.Collection]bool
}

// newTenants returns the pool of free tenants.
func newTenants(c *cluster) chan *tenant {
	prefix := "watchmatrix-" + strings.ToLower(rand.Text()[:5])
	names := make([]string, tenantCount)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i+1)
	}
	tenants := make(chan *tenant, tenantCount)
	for i, name := range names {
		others := slices.Delete(slices.Clone(names), i, i+1)
		tenants <- &tenant{
			cluster:         c,
			namespace:       name,
			otherLabels:     tenantLabel + " notin (" + strings.Join(others, ",") + ")",
			otherNamespaces: "metadata.namespace!=" + strings.Join(others, ",metadata.namespace!="),
			written:         map[wire.Collection]bool{},
		}
	}
	return tenants
}

// reset leaves the tenant with an empty namespace.
func (t *tenant) reset(ctx context.Context) error {
	if err := t.clear(ctx); err != nil {
		return fmt.Errorf("removing what an earlier instance left: %w", err)
	}
	return t.cluster.ensureNamespace(ctx, t.namespace, map[string]string{tenantLabel: t.namespace})
}

func (t *tenant) clear(ctx context.Context) error {
	t.mu.Lock()
	written := slices.Collect(maps.Keys(t.written))
	t.mu.Unlock()
	for _, in := range written {
		if err := t.deleteAll(ctx, in); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.written)
	return nil
}

func (t *tenant) deleteAll(ctx context.Context, in wire.Collection) error {
	var query wire.Query
	if in.Namespace != t.namespace {
		query.Labels, query.Fields = tenantLabel+"="+t.namespace, "metadata.name!="+t.namespace
	}
	listed, err := in.Labels(ctx, query)
	if code := wire.Code(err); code == http.StatusNotFound || code == http.StatusMethodNotAllowed {
		return nil // a type that is only ever created, such as a review of access
	}
	for name := range listed {
		if err == nil {
			err = forceDelete(ctx, in, name)
		}
	}
	return err
}

func (t *tenant) track(in wire.Collection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written[in] = true
}

// isolate changes a request so that the instance has the cluster to itself. One within its own namespace stays as it is.
func (t *tenant) isolate(c *proxy.Call) {
	if c.Resource == coordinationv1.SchemeGroupVersion.WithResource("leases") && c.Namespace != "" && c.Namespace != t.namespace {
		moveLease(c, t.namespace)
	}
	narrow := func(option, selector string) {
		c.Query.Set(option, strings.TrimPrefix(c.Query.Get(option)+","+selector, ","))
	}
	switch own := c.Namespace == t.namespace; {
	// Events are many, and no program reads them back.
	case own && c.Method != http.MethodGet && c.Resource.Resource != "events":
		t.track(wire.Collection{Client: t.cluster.client, Resource: c.Resource, Namespace: t.namespace})
	case !own && (c.IsList() || c.IsWatch()):
		narrow("labelSelector", t.otherLabels)
		if r, known := t.cluster.resourceAt(c.Resource); known && !r.ClusterScoped && c.Namespace == "" {
			narrow("fieldSelector", t.otherNamespaces)
		}
	}
}
