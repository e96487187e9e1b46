package rig

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const servedPoll, servedLimit = 200 * time.Millisecond, time.Minute

// install applies the user's objects: first the CRDs and namespaces, which the others may need.
// One that needs a namespace and names none is left to installIn.
func (b *Bench) install(ctx context.Context) error {
	if err := b.discover(ctx); err != nil {
		return err
	}
	for _, first := range []bool{true, false} {
		for _, object := range b.Apply {
			if first != (isCRD(object) || object.GetKind() == "Namespace") {
				continue
			}
			if err := b.apply(ctx, object, ""); err != nil {
				return err
			}
		}
		if err := b.awaitCRDs(ctx); err != nil {
			return err
		}
	}
	return nil
}

// installIn gives a copy of the program its own copy of each object that names no namespace.
func (b *Bench) installIn(ctx context.Context, namespace string) error {
	for _, object := range b.Apply {
		if err := b.apply(ctx, object, namespace); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bench) apply(ctx context.Context, object *unstructured.Unstructured, own string) error {
	t, err := b.typeOf(object)
	if err == nil {
		if perCopy := t.Namespaced && object.GetNamespace() == ""; perCopy != (own != "") {
			return nil
		}
		object = object.DeepCopy()
		object.SetResourceVersion("") // as in what kubectl get prints
		object.SetUID("")
		err = put(ctx, b.in(t, own+object.GetNamespace()), object)
	}
	if err != nil {
		return fmt.Errorf("applying the %s %q: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// put creates an object, or merges it into the one that exists.
func put(ctx context.Context, in wire.Collection, object *unstructured.Unstructured) error {
	err := in.Client.Do(ctx, wire.Request{Method: http.MethodPost, Path: in.Path(), Body: object}, nil)
	if wire.Code(err) == http.StatusConflict {
		err = in.Client.Do(ctx, wire.Request{Method: http.MethodPatch, Path: in.Path(object.GetName()), Body: object}, nil)
	}
	return err
}

func (b *Bench) awaitCRDs(ctx context.Context) error {
	for _, crd := range slices.DeleteFunc(slices.Clone(b.Apply), func(o *unstructured.Unstructured) bool { return !isCRD(o) }) {
		err := wait.PollUntilContextTimeout(ctx, servedPoll, servedLimit, true, func(ctx context.Context) (bool, error) {
			if _, served := b.findType(func(t Type) bool { return t.String() == crd.GetName() }); served {
				return true, nil
			}
			return false, b.discover(ctx)
		})
		if err != nil {
			return fmt.Errorf("waiting for the CRD %s to be served: %w", crd.GetName(), err)
		}
	}
	return nil
}

func isCRD(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}
