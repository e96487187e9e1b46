package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	serviceName      = "watchmatrix-aggregated"
	serviceNamespace = "kube-system"
	pollInterval     = 50 * time.Millisecond
)

const crdManifest = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: ` + storedGroup + `
  scope: Namespaced
  names: {plural: ` + storedResource + `, kind: ` + storedKind + `}
  versions:
    - name: ` + version + `
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            data: {type: object, additionalProperties: {type: string}}
`

// An ExternalName needs no pod network and no endpoints, which may not be on loopback.
const serviceManifest = `
apiVersion: v1
kind: Service
spec: {type: ExternalName, externalName: 127.0.0.1}
`

const apiServiceManifest = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
spec:
  group: ` + servedGroup + `
  version: ` + version + `
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: {namespace: ` + serviceNamespace + `, name: ` + serviceName + `, port: %d}
  caBundle: %s
`

// registration is what this server puts on its host.
type registration struct {
	client    dynamic.Interface
	discovery *discovery.DiscoveryClient
	objects   []hostObject
}

type hostObject struct {
	resource        schema.GroupVersionResource
	namespace, name string
	manifest        string
}

func newRegistration(host *rest.Config, at address) (*registration, error) {
	client, err := dynamic.NewForConfig(host)
	if err != nil {
		return nil, fmt.Errorf("making a client for the host: %w", err)
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(host)
	if err != nil {
		return nil, fmt.Errorf("making a discovery client for the host: %w", err)
	}
	return &registration{client: client, discovery: discoveryClient, objects: []hostObject{
		{
			resource: schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
			name:     storedResource + "." + storedGroup,
			manifest: crdManifest,
		},
		{
			resource:  schema.GroupVersionResource{Version: "v1", Resource: "services"},
			namespace: serviceNamespace,
			name:      serviceName,
			manifest:  serviceManifest,
		},
		{
			resource: schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
			name:     version + "." + servedGroup,
			manifest: fmt.Sprintf(apiServiceManifest, at.port, base64.StdEncoding.EncodeToString(at.caBundle)),
		},
	}}, nil
}

// install returns once the host serves the API. It applies, and so takes over what a killed server left.
func (r *registration) install(ctx context.Context) error {
	for _, object := range r.objects {
		manifest, err := yaml.ToJSON(fmt.Appendf(nil, "%smetadata: {name: %s}", object.manifest, object.name))
		if err == nil {
			_, err = r.client.Resource(object.resource).Namespace(object.namespace).Patch(ctx, object.name,
				types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: serviceName, Force: new(true)})
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.resource.Resource, object.name, err)
		}
	}
	if err := poll(ctx, r.served); err != nil {
		return fmt.Errorf("waiting for the host to serve %s: %w", servedGroup, err)
	}
	return nil
}

func (r *registration) served(ctx context.Context) error {
	// A list at 0 is refused until the host's cache of the new CRD is warm.
	notes := r.client.Resource(servedVersion().WithResource(servedResource))
	if _, err := notes.List(ctx, metav1.ListOptions{ResourceVersion: "0"}); err != nil {
		return err
	}
	_, resources, _, err := r.discovery.GroupsAndMaybeResources()
	if list := resources[servedVersion()]; err == nil && (list == nil || len(list.APIResources) == 0) {
		return errors.New("it is not yet in discovery")
	}
	return err
}

// remove returns once all is gone, so that another server can start at once.
func (r *registration) remove(ctx context.Context) error {
	var problems []error
	for _, object := range slices.Backward(r.objects) {
		client := r.client.Resource(object.resource).Namespace(object.namespace)
		err := client.Delete(ctx, object.name, metav1.DeleteOptions{})
		if err == nil {
			err = poll(ctx, func(ctx context.Context) error {
				_, err := client.Get(ctx, object.name, metav1.GetOptions{})
				if apierrors.IsNotFound(err) {
					return nil
				}
				return errors.Join(err, errors.New("it is still there"))
			})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			problems = append(problems, fmt.Errorf("removing %s %s: %w", object.resource.Resource, object.name, err))
		}
	}
	return errors.Join(problems...)
}

// poll tries until there is no error. If ctx ends first, it gives the last one too.
func poll(ctx context.Context, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		last = try(ctx)
		return last == nil, nil
	})
	return errors.Join(err, last)
}
