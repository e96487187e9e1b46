package suite

import (
	"context"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/internal/permissions"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// readRate is in requests a second to each API server.
	readRate = 100
	// readWidth lets the resources share their waits.
	readWidth = 32
	// limitedWidth is as many as the watches of a client with limited connections serve.
	limitedWidth = 5
)

// Paced is the environment at a rate that a live cluster bears.
func (e Env) Paced() Env { return e.Via(e.Client.WithQPS(readRate)) }

// ForEach visits several resources at a time.
func (e Env) ForEach(resources []apiserver.Resource, visit func(int, apiserver.Resource)) {
	var visits errgroup.Group
	if visits.SetLimit(readWidth); e.Client.ConnectionsLimited() {
		visits.SetLimit(limitedWidth)
	}
	for i, resource := range resources {
		visits.Go(func() error { visit(i, resource); return nil })
	}
	_ = visits.Wait() // no visit returns an error
}

// QuietTypes are the built-in types that the read-only scenarios use. They are seldom written, and all but the
// first may be read by a user with the role "view" in one namespace.
func QuietTypes() []schema.GroupVersionResource {
	var types []schema.GroupVersionResource
	for _, name := range []string{
		"podtemplates", "limitranges", "replicationcontrollers", "serviceaccounts", "resourcequotas",
		"networkpolicies.networking.k8s.io", "ingresses.networking.k8s.io", "poddisruptionbudgets.policy",
	} {
		types = append(types, schema.ParseGroupResource(name).WithVersion("v1"))
	}
	return types
}

// QuietCollections gives at most that many of the QuietTypes that the user may list, and skips the scenario if there is none.
func (t *T) QuietCollections(most int) (found []wire.Collection) {
	namespace := t.readNamespace()
	var names []string
	for _, resource := range QuietTypes() {
		collection := wire.Collection{Client: t.Client, Resource: resource, Namespace: namespace}
		_, err := collection.First(t.Context(), wire.Query{RV: wire.AnyRV, Fields: apiserver.NoObject, Encoding: wire.MetadataList})
		// Any other trouble is for the scenario to judge.
		if code := wire.Code(err); code != http.StatusForbidden && code != http.StatusNotFound && code != http.StatusMethodNotAllowed {
			found = append(found, collection)
		}
		if names = append(names, resource.Resource); len(found) == most {
			break
		}
	}
	if len(found) == 0 {
		t.Skipf("could not tell, for want of permission to list and watch these in the namespace %s: %s", namespace, strings.Join(names, ", "))
	}
	return found
}

// readNamespace is where even a user with few permissions may read.
func (e Env) readNamespace() string {
	if live := e.Target.Live; live != nil && live.Namespace != "" {
		return live.Namespace
	}
	return "default"
}

// Readable is the type in its ReadableNamespace.
func (e Env) Readable(ctx context.Context, subject target.Subject) wire.Collection {
	collection := wire.Collection{Client: e.Client, Resource: subject.Resource}
	collection.Namespace = e.ReadableNamespace(ctx, collection, subject)
	return collection
}

// ReadableNamespace is where to read a namespaced type that may not be read everywhere: the prepared namespace for one
// that holds credentials, if the user may list it there, and otherwise the usual one.
func (e Env) ReadableNamespace(ctx context.Context, collection wire.Collection, subject target.Subject) string {
	if subject.ClusterScoped {
		return ""
	}
	if permissions.HoldCredentials(subject.Resource.GroupResource()) {
		collection.Namespace = permissions.ReadNamespace
		_, err := collection.First(ctx, wire.Query{RV: wire.AnyRV, Fields: apiserver.NoObject, Encoding: wire.MetadataList})
		if wire.Code(err) != http.StatusForbidden {
			return permissions.ReadNamespace
		}
	}
	return e.readNamespace()
}

// writableNamespaces keeps a user who may create no namespace within those that an administrator has prepared, if there are any.
func (e Env) writableNamespaces(ctx context.Context) []string {
	live, prepared := e.Target.Live, permissions.WriteNamespaces()
	if live.Prepared && len(live.Within) == 0 && e.mayCreate(ctx, "configmaps", prepared[0]) && !e.mayCreate(ctx, "namespaces", "") {
		return prepared
	}
	return live.Within
}

// mayCreate is false if the server does not say.
func (e Env) mayCreate(ctx context.Context, resource, namespace string) bool {
	var review authorizationv1.SelfSubjectAccessReview
	review.SetGroupVersionKind(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"))
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: resource, Namespace: namespace}
	request := wire.Request{Method: http.MethodPost, Path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", Body: review}
	return e.Client.Do(ctx, request, &review) == nil && review.Status.Allowed
}
