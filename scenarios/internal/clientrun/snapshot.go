package clientrun

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// ownNamespace stands for an instance's in a scope, which is the same in every run.
const ownNamespace = "*"

// scopesOf gives what to read of the objects that were written: in the instance's namespace their whole types, and
// elsewhere just themselves.
func scopesOf(written map[objectRef]bool, namespace string) map[objectRef]bool {
	scopes := map[objectRef]bool{}
	for object := range written {
		if object.namespace == namespace {
			scopes[objectRef{resource: object.resource, namespace: ownNamespace}] = true
		} else if object.name != "" {
			scopes[object] = true
		}
	}
	return scopes
}

// snapshot reads what the instance has written, and the further scopes.
func (in *instance) snapshot(ctx context.Context, further map[objectRef]bool) (controllercheck.Snapshot, error) {
	cluster, namespace := in.tenant.cluster, in.tenant.namespace
	all := scopesOf(in.writes.objects(), namespace)
	maps.Copy(all, further)
	scopes := slices.Collect(maps.Keys(all))
	read := make([][]unstructured.Unstructured, len(scopes))
	var reading errgroup.Group
	for n, scope := range scopes {
		if scope.namespace == ownNamespace {
			scope.namespace = namespace
		}
		reading.Go(func() (err error) {
			read[n], err = cluster.read(ctx, scope)
			return err
		})
	}
	err := reading.Wait()
	snapshot, created := controllercheck.Snapshot{Namespace: namespace}, in.writes.objects()
	for n, scope := range scopes {
		snapshot.Scopes = append(snapshot.Scopes, scope.String())
		for _, object := range read[n] {
			cluster.hideSecret(&object, namespace)
			snapshot.Objects = append(snapshot.Objects, controllercheck.Object{
				Unstructured: &object, Scope: scope.String(), Created: created[objectRef{scope.resource, object.GetNamespace(), object.GetName()}],
			})
		}
	}
	return snapshot, err
}

func (c *cluster) read(ctx context.Context, ref objectRef) ([]unstructured.Unstructured, error) {
	in := c.collectionAt(ref)
	if ref.name == "" {
		var list unstructured.UnstructuredList
		err := c.client.Do(ctx, wire.Request{Path: in.Path()}, &list)
		return list.Items, err
	}
	var object unstructured.Unstructured
	if err := c.client.Do(ctx, wire.Request{Path: in.Path(ref.name)}, &object); wire.Code(err) == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []unstructured.Unstructured{object}, nil
}

// unsteadyPod describes a pod of the namespace that is starting or stopping, if there is one. The error is for one that cannot start.
func (c *cluster) unsteadyPod(ctx context.Context, namespace string) (string, error) {
	var pods corev1.PodList
	in := wire.Collection{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Namespace: namespace}
	if err := c.client.Do(ctx, wire.Request{Path: in.Path()}, &pods); err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if waiting := container.State.Waiting; waiting != nil && slices.Contains([]string{"ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName"}, waiting.Reason) {
				return "", fmt.Errorf("the pod %s cannot start: %s", pod.Name, waiting.Message)
			}
		}
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
		switch {
		case pod.DeletionTimestamp != nil:
			return fmt.Sprintf("the pod %s is terminating", pod.Name), nil
		case ready, pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		case pod.Spec.SchedulerName == corev1.DefaultSchedulerName:
			return fmt.Sprintf("the pod %s is %s and not ready", pod.Name, pod.Status.Phase), nil
		}
	}
	return "", nil
}
