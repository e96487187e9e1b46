package apiserver

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Origin is what serves a type. It is empty if the user may not find out.
type Origin string

// The origins of a type.
const (
	BuiltIn    Origin = "built-in"
	Custom     Origin = "custom"
	Aggregated Origin = "aggregated"
)

const apiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices"

type apiService struct {
	Metadata struct{ Name string }
	Spec     struct{ Service *struct{} }
}

// APIServiceName is the name of the APIService that registers a version.
func APIServiceName(version schema.GroupVersion) string { return version.Version + "." + version.Group }

// IsBuiltIn tells whether kube-apiserver serves a group from its own code. CRDs and aggregated APIs use *.k8s.io too.
func IsBuiltIn(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// OriginOf asks for the version's APIService.
func OriginOf(ctx context.Context, client *wire.Client, version schema.GroupVersion) Origin {
	var found apiService
	err := client.Do(ctx, wire.Request{Path: apiServicesPath + "/" + APIServiceName(version)}, &found)
	switch {
	case err == nil && found.Spec.Service != nil:
		return Aggregated
	case IsBuiltIn(version.Group):
		return BuiltIn
	case err == nil:
		return Custom
	}
	return ""
}

// AggregatedAPIs names the APIServices of these resources that other servers stand behind.
func AggregatedAPIs(ctx context.Context, client *wire.Client, resources []Resource) (names []string, _ error) {
	var list struct{ Items []apiService }
	if err := client.Do(ctx, wire.Request{Path: apiServicesPath}, &list); err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		name := item.Metadata.Name
		if item.Spec.Service != nil && slices.ContainsFunc(resources, func(r Resource) bool { return r.APIService() == name }) {
			names = append(names, name)
		}
	}
	return sortedSet(names), nil
}

// APIService is the name of the one that registers the resource.
func (r Resource) APIService() string { return APIServiceName(r.Resource.GroupVersion()) }
