package main

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// verify succeeds if each Widget has a ConfigMap that was made from its current resourceVersion, and no other is left.
func verify(ctx context.Context, namespace string) error {
	server, err := client.New(ctrl.GetConfigOrDie(), client.Options{})
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	widgets, configMaps := &metav1.PartialObjectMetadataList{}, &corev1.ConfigMapList{}
	widgets.SetGroupVersionKind(newWidget().GroupVersionKind())
	for _, list := range []client.ObjectList{widgets, configMaps} {
		if err := server.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("listing in %s: %w", namespace, err)
		}
	}
	wanted, made := map[string]string{}, map[string]string{}
	for _, widget := range widgets.Items {
		wanted[widget.Name] = widget.ResourceVersion
	}
	for _, configMap := range configMaps.Items {
		if version, ours := configMap.Data[versionKey]; ours {
			made[configMap.Name] = version
		}
	}
	if !maps.Equal(wanted, made) {
		return fmt.Errorf("the Widgets are at %v, but the ConfigMaps were made from %v", wanted, made)
	}
	return nil
}
