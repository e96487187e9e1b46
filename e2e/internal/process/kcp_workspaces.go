package process

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
)

const (
	rootCluster    = "root"
	plainWorkspace = "watchmatrix"
	consumerCount  = 3

	exportName       = "watchmatrix"
	exportedGroup    = "exported.watchmatrix.test"
	exportedResource = "notes"
	exportedKind     = "Note"
	exportedSchema   = "v1." + exportedResource + "." + exportedGroup
)

// The manifests use v1alpha1, which every release serves.
const (
	schemaManifest = `
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: ` + exportedSchema + `}
spec:
  group: ` + exportedGroup + `
  scope: Namespaced
  names: {plural: ` + exportedResource + `, singular: note, kind: ` + exportedKind + `, listKind: ` + exportedKind + `List}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`
	exportManifest = `
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata: {name: ` + exportName + `}
spec: {latestResourceSchemas: [` + exportedSchema + `]}
`
	// Newer releases make this themselves, and give the virtual workspace's URL nowhere else.
	endpointSliceManifest = `
apiVersion: apis.kcp.io/v1alpha1
kind: APIExportEndpointSlice
metadata: {name: ` + exportName + `}
spec: {export: {path: ` + rootCluster + `, name: ` + exportName + `}}
`
	bindingManifest = `
apiVersion: apis.kcp.io/v1alpha1
kind: APIBinding
metadata: {name: ` + exportName + `}
spec: {reference: {export: {path: ` + rootCluster + `, name: ` + exportName + `}}}
`
	workspaceManifest = `
apiVersion: tenancy.kcp.io/v1alpha1
kind: Workspace
metadata: {name: %s}
spec: {type: {path: ` + rootCluster + `, name: universal}}
`
)

func exported() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: exportedGroup, Version: "v1", Resource: exportedResource}
}

func configMaps() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
}

// makeWorkspaces exports a type from the root, binds it in several workspaces and returns once both views serve.
func (k *kcp) makeWorkspaces(ctx context.Context) error {
	root := k.at(k.clusterURL(rootCluster))
	for _, manifest := range []string{schemaManifest, exportManifest} {
		if err := k.create(ctx, root, manifest, nil); err != nil {
			return err
		}
	}
	owner, err := k.workspaceOwner()
	if err != nil {
		return err
	}
	k.consumers = make([]string, consumerCount)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := k.makeWorkspace(groupCtx, owner, plainWorkspace)
		return err
	})
	for i := range k.consumers {
		group.Go(func() (err error) {
			k.consumers[i], err = k.makeConsumer(groupCtx, owner, fmt.Sprintf("consumer-%d", i+1))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := k.create(ctx, root, endpointSliceManifest, k.readExportURL); err != nil {
		return err
	}
	return k.awaitServed(ctx, k.at(k.exportURL+"/clusters/*"))
}

// workspaceOwner is not in system:masters: kcp records no owner for those, and then cannot initialise the workspace.
func (k *kcp) workspaceOwner() (*rest.Config, error) {
	pair, err := k.shard.keys.apiCA.Issue("workspace-owner", pki.Identity{User: "watchmatrix-owner", Groups: []string{"system:kcp:admin"}})
	config := k.at(k.clusterURL(rootCluster))
	config.TLSClientConfig = k.shard.keys.apiCA.RESTClientTLS(pair)
	return config, err
}

// makeWorkspace gives the name of the workspace's logical cluster.
func (k *kcp) makeWorkspace(ctx context.Context, owner *rest.Config, name string) (logicalCluster string, err error) {
	err = k.create(ctx, owner, fmt.Sprintf(workspaceManifest, name), func(workspace map[string]any) error {
		if phase := field(workspace, "status", "phase"); phase != "Ready" {
			return fmt.Errorf("workspace %s is in phase %q", name, phase)
		}
		logicalCluster = field(workspace, "spec", "cluster")
		return nil
	})
	if err != nil {
		return "", err
	}
	// kcp writes this in the background. Were it late, it would wake a type that a scenario needs quiet.
	return logicalCluster, k.await(ctx, k.at(k.clusterURL(logicalCluster)), func(ctx context.Context, client dynamic.Interface) error {
		_, err := client.Resource(configMaps()).Namespace(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return err
	})
}

func (k *kcp) makeConsumer(ctx context.Context, owner *rest.Config, name string) (logicalCluster string, err error) {
	if logicalCluster, err = k.makeWorkspace(ctx, owner, name); err != nil {
		return "", err
	}
	workspace := k.at(k.clusterURL(logicalCluster))
	if err := k.create(ctx, workspace, bindingManifest, nil); err != nil {
		return "", err
	}
	return logicalCluster, k.awaitServed(ctx, workspace)
}

func (k *kcp) readExportURL(slice map[string]any) error {
	endpoints, _, _ := unstructured.NestedSlice(slice, "status", "endpoints")
	for _, endpoint := range endpoints {
		if endpoint, ok := endpoint.(map[string]any); ok && field(endpoint, "url") != "" {
			k.exportURL = field(endpoint, "url")
			return nil
		}
	}
	return errors.New("the APIExportEndpointSlice has no URL")
}

// awaitServed lists at resource version 0, which is refused until the exported type's cache is warm.
func (k *kcp) awaitServed(ctx context.Context, config *rest.Config) error {
	return k.await(ctx, config, func(ctx context.Context, client dynamic.Interface) error {
		_, err := client.Resource(exported()).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		return err
	})
}

// create makes a cluster-scoped object and waits until ready, if given, accepts it.
// It tries again, as kcp's admission refuses what its informers have not yet seen.
func (k *kcp) create(ctx context.Context, config *rest.Config, manifest string, ready func(map[string]any) error) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		return fmt.Errorf("reading a manifest: %w", err)
	}
	resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
	return k.await(ctx, config, func(ctx context.Context, client dynamic.Interface) error {
		current, err := client.Resource(resource).Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			current, err = client.Resource(resource).Create(ctx, &object, metav1.CreateOptions{})
		}
		if err != nil || ready == nil {
			return err
		}
		return ready(current.Object)
	})
}

func (k *kcp) await(ctx context.Context, config *rest.Config, ready func(context.Context, dynamic.Interface) error) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("making a client for kcp: %w", err)
	}
	return k.shard.process.Await(ctx, func(ctx context.Context) error { return ready(ctx, client) })
}

// field is the string at a path, or empty.
func field(object map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(object, path...)
	return text
}
