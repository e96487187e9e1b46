package clientrun

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const deletePoll, deleteLimit = 50 * time.Millisecond, 30 * time.Second

// cluster is our own access to the API server, which meets no fault.
type cluster struct {
	config    *rest.Config
	client    *wire.Client
	resources atomic.Pointer[[]apiserver.Resource]
	// digestSeed is secret, and the same for all that is compared.
	digestSeed maphash.Seed
}

func (c *cluster) refreshDiscovery(ctx context.Context) error {
	resources, err := apiserver.Resources(ctx, c.client)
	if err == nil {
		c.resources.Store(&resources)
	}
	return err
}

func (c *cluster) findResource(wanted func(apiserver.Resource) bool) (apiserver.Resource, bool) {
	resources := *c.resources.Load()
	if i := slices.IndexFunc(resources, wanted); i >= 0 {
		return resources[i], true
	}
	return apiserver.Resource{}, false
}

func (c *cluster) resourceAt(gvr schema.GroupVersionResource) (apiserver.Resource, bool) {
	return c.findResource(func(r apiserver.Resource) bool { return r.Resource == gvr })
}

func kindOf(r apiserver.Resource) schema.GroupVersionKind {
	return r.Resource.GroupVersion().WithKind(r.Kind)
}

func nameOf(r apiserver.Resource) string { return r.Resource.GroupResource().String() }

// collection ignores the namespace for a type that has none.
func (c *cluster) collection(r apiserver.Resource, namespace string) wire.Collection {
	if r.ClusterScoped {
		namespace = ""
	}
	return wire.Collection{Client: c.client, Resource: r.Resource, Namespace: namespace}
}

// collectionAt is in the preferred version of a type that the server has.
func (c *cluster) collectionAt(ref objectRef) wire.Collection {
	resource, _ := c.findResource(func(r apiserver.Resource) bool { return r.Resource.GroupResource() == ref.resource })
	return c.collection(resource, ref.namespace)
}

// collectionOf is where an object belongs. The namespace is for one that needs one and names none.
func (c *cluster) collectionOf(object *unstructured.Unstructured, namespace string) (wire.Collection, error) {
	resource, served := c.findResource(func(r apiserver.Resource) bool { return kindOf(r) == object.GroupVersionKind() })
	if !served {
		return wire.Collection{}, fmt.Errorf("the server has no %s in %s", object.GetKind(), object.GetAPIVersion())
	}
	return c.collection(resource, cmp.Or(object.GetNamespace(), namespace)), nil
}

func (c *cluster) ensureNamespace(ctx context.Context, name string, labels map[string]string) error {
	namespace := namespaceObject(name)
	namespace.SetLabels(labels)
	if _, _, err := patchOrCreate(ctx, apiserver.Namespaces(c.client), namespace, nil); err != nil {
		return fmt.Errorf("creating the namespace %s: %w", name, err)
	}
	return nil
}

func namespaceObject(name string) *unstructured.Unstructured {
	namespace := &unstructured.Unstructured{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	namespace.SetName(name)
	return namespace
}

// patchOrCreate takes part of an object that exists, as kuttl does.
func patchOrCreate(ctx context.Context, in wire.Collection, object *unstructured.Unstructured, query url.Values) (_ *unstructured.Unstructured, created bool, err error) {
	object = object.DeepCopy()
	object.SetResourceVersion("") // as in what kubectl get prints
	object.SetUID("")
	stored := &unstructured.Unstructured{}
	err = in.Client.Do(ctx, wire.Request{Method: http.MethodPatch, Path: in.Path(object.GetName()), Query: query, Body: object}, stored)
	if created = wire.Code(err) == http.StatusNotFound || object.GetName() == ""; created {
		err = in.Client.Do(ctx, wire.Request{Method: http.MethodPost, Path: in.Path(), Query: query, Body: object}, stored)
	}
	return stored, created, hideRefusedSecret(object, err)
}

// forceDelete deletes an object whatever its finalizers say, as no controller is there to see to them.
func forceDelete(ctx context.Context, in wire.Collection, name string) error {
	type fields = map[string]any
	steps := []wire.Request{
		{Method: http.MethodDelete, Path: in.Path(name), Body: fields{"gracePeriodSeconds": 0, "propagationPolicy": "Background"}},
		{Method: http.MethodPatch, Path: in.Path(name), Body: fields{"metadata": fields{"finalizers": nil}}},
	}
	if in.Resource == apiserver.Namespaces(in.Client).Resource {
		steps = append(steps, wire.Request{Method: http.MethodPut, Path: in.Path(name, "finalize"), Body: namespaceObject(name)})
	}
	return wait.PollUntilContextTimeout(ctx, deletePoll, deleteLimit, true, func(ctx context.Context) (bool, error) {
		for _, step := range steps {
			switch err := in.Client.Do(ctx, step, nil); {
			case wire.Code(err) == http.StatusNotFound:
				return true, nil
			case err != nil && wire.Code(err) != http.StatusConflict:
				return false, err
			}
		}
		return false, nil
	})
}
