package clientrun

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
)

const servedPoll, servedLimit = 200 * time.Millisecond, time.Minute

// applyShared applies the user's objects that all instances share: first the CRDs and namespaces, which the others may need.
func (c *cluster) applyShared(ctx context.Context, objects []*unstructured.Unstructured) error {
	if err := c.refreshDiscovery(ctx); err != nil {
		return err
	}
	var first, rest []*unstructured.Unstructured
	for _, object := range objects {
		if isCRD(object) || object.GetKind() == "Namespace" {
			first = append(first, object)
		} else {
			rest = append(rest, object)
		}
	}
	if err := c.apply(ctx, first, ""); err != nil {
		return err
	}
	for _, object := range first {
		if !isCRD(object) {
			continue
		}
		if err := c.awaitServed(ctx, object.GetName()); err != nil {
			return fmt.Errorf("waiting for the CRD %s to be served: %w", object.GetName(), err)
		}
	}
	return c.apply(ctx, rest, "")
}

// apply puts the objects that need a namespace and name none into an instance's own. With no namespace, it applies the others.
func (c *cluster) apply(ctx context.Context, objects []*unstructured.Unstructured, namespace string) error {
	for _, object := range objects {
		if err := c.applyOne(ctx, object, namespace); err != nil {
			return fmt.Errorf("applying the %s %q: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (c *cluster) applyOne(ctx context.Context, object *unstructured.Unstructured, namespace string) error {
	in, err := c.collectionOf(object, cmp.Or(namespace, ownNamespace))
	if perInstance := in.Namespace != "" && object.GetNamespace() == ""; err != nil || perInstance != (namespace != "") {
		return err
	}
	_, _, err = patchOrCreate(ctx, in, object, nil)
	return err
}

func (c *cluster) awaitServed(ctx context.Context, name string) error {
	return wait.PollUntilContextTimeout(ctx, servedPoll, servedLimit, true, func(ctx context.Context) (bool, error) {
		if _, served := c.findResource(func(r apiserver.Resource) bool { return nameOf(r) == name }); served {
			return true, nil
		}
		return false, c.refreshDiscovery(ctx)
	})
}

func isCRD(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}
