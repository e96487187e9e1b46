package scenarios

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is a watchable type in the server's discovery, or an API group that did not answer it.
type Resource struct {
	// Name is the plural and the group, with the version between them unless it is the preferred one.
	Name string
	Subject

	aliases     []string
	unavailable error
}

// Resources lists every version of every type that can be listed and watched. It waits for a server that is starting.
func (s *Session) Resources(ctx context.Context) ([]Resource, error) {
	found, err := s.client.Discover(ctx)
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
		r := Resource{Subject: Subject{Resource: version.WithResource("*")}, unavailable: failed[version]}
		r.Name = r.versionedName()
		resources = append(resources, r)
	}
	return resources, nil
}

func watchable(version schema.GroupVersion, found metav1.APIResource) (Resource, bool) {
	subject := Subject{Resource: version.WithResource(found.Name), Kind: found.Kind, ClusterScoped: !found.Namespaced}
	resource := Resource{
		Name: subject.Resource.GroupResource().String(), Subject: subject,
		aliases: append([]string{found.Name, found.SingularName, found.Kind}, found.ShortNames...),
	}
	return resource, slices.Contains(found.Verbs, "watch") && slices.Contains(found.Verbs, "list") && !strings.Contains(found.Name, "/")
}

func (r Resource) versionedName() string {
	return strings.TrimSuffix(r.Resource.Resource+"."+apiServiceName(r.Resource.GroupVersion()), ".")
}

// Called tells whether kubectl would take the name for this resource, such as "deploy" or "deployments.v1.apps".
// An API group that did not answer goes by every name in the group.
//
// Deprecated: only watchmatrix itself needs this.
func (r Resource) Called(name string) bool {
	alias, qualifier, qualified := strings.Cut(strings.ToLower(name), ".")
	inGroup := qualifier == r.Resource.Group || strings.TrimSuffix(qualifier, ".") == strings.TrimSuffix(apiServiceName(r.Resource.GroupVersion()), ".")
	if r.unavailable != nil {
		return qualified && inGroup
	}
	return alias != "" && (!qualified || inGroup) && slices.ContainsFunc(r.aliases, func(a string) bool { return strings.EqualFold(a, alias) })
}
