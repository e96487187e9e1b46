// Package apiserver asks an API server what it is and what it serves. It only reads, and judges nothing.
package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Resource is a watchable type in the server's discovery, or an API group that did not answer it.
type Resource struct {
	// Name is the plural and the group, with the version between them unless it is the preferred one.
	Name string
	target.Subject
	// Unavailable is why a group did not answer.
	Unavailable error

	aliases []string
}

// discoveryLimit is above the 90 s for which a server that is starting is waited for.
const discoveryLimit = 3 * time.Minute

// Resources lists every version of every type that can be listed and watched. It waits for a server that is starting.
func Resources(ctx context.Context, client *wire.Client) ([]Resource, error) {
	found, err := discover(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("discovering the server's resources: %w", err)
	}
	groups, lists, failed := found.Groups, found.Lists, found.Failed
	served := map[string][]metav1.APIResource{}
	for _, list := range lists {
		served[list.GroupVersion] = list.APIResources
	}
	var resources []Resource
	named := map[string]bool{}
	for _, group := range groups {
		for _, version := range slices.Concat([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions) {
			for _, found := range served[version.GroupVersion] {
				if r, ok := watchable(schema.GroupVersion{Group: group.Name, Version: version.Version}, found); ok {
					if named[r.Name] {
						r.Name = r.versionedName()
					}
					resources, named[r.Name] = append(resources, r), true
				}
			}
			delete(served, version.GroupVersion)
		}
	}
	byName := func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) }
	for _, version := range slices.SortedFunc(maps.Keys(failed), byName) {
		r := Resource{Subject: target.Subject{Resource: version.WithResource("*")}, Unavailable: failed[version]}
		r.Name = r.versionedName()
		resources = append(resources, r)
	}
	return resources, nil
}

// discover leaves its requests behind when ctx ends, as client-go's discovery takes no context.
func discover(ctx context.Context, client *wire.Client) (wire.Discovered, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, discoveryLimit, fmt.Errorf("the API server did not say what it serves in %s", discoveryLimit))
	defer cancel()
	var found wire.Discovered
	ended := make(chan error, 1)
	go func() {
		ended <- panics.Catch(func() (err error) {
			found, err = client.Discover(ctx)
			return err
		})
	}()
	select {
	case err := <-ended:
		return found, err
	case <-ctx.Done():
		return wire.Discovered{}, context.Cause(ctx)
	}
}

// Preferred keeps one version of each resource: a request to a deprecated one can block a managed cluster's upgrade,
// and each version of a CRD that is read starts a watch cache that stays. It keeps the groups that did not answer.
func Preferred(all []Resource) []Resource {
	return slices.DeleteFunc(slices.Clone(all), func(r Resource) bool {
		return r.Unavailable == nil && r.Name != r.Resource.GroupResource().String()
	})
}

func watchable(version schema.GroupVersion, found metav1.APIResource) (Resource, bool) {
	subject := target.Subject{Resource: version.WithResource(found.Name), Kind: found.Kind, ClusterScoped: !found.Namespaced}
	resource := Resource{
		Name: subject.Resource.GroupResource().String(), Subject: subject,
		aliases: append([]string{found.Name, found.SingularName, found.Kind}, found.ShortNames...),
	}
	return resource, slices.Contains(found.Verbs, "watch") && slices.Contains(found.Verbs, "list") && !strings.Contains(found.Name, "/")
}

func (r Resource) versionedName() string {
	return strings.TrimSuffix(r.Resource.Resource+"."+r.APIService(), ".")
}

// Called tells whether kubectl would take the name for this resource, such as "deploy" or "deployments.v1.apps".
// An API group that did not answer goes by every name in the group.
func (r Resource) Called(name string) bool {
	alias, qualifier, qualified := strings.Cut(strings.ToLower(name), ".")
	inGroup := qualifier == r.Resource.Group || strings.TrimSuffix(qualifier, ".") == strings.TrimSuffix(r.APIService(), ".")
	if r.Unavailable != nil {
		return qualified && inGroup
	}
	return alias != "" && (!qualified || inGroup) && slices.ContainsFunc(r.aliases, func(a string) bool { return strings.EqualFold(a, alias) })
}
