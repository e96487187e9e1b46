package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// versionKey is the ConfigMap entry that holds the resourceVersion of the Widget it was made from.
const versionKey = "widgetVersion"

func newWidget() *unstructured.Unstructured {
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.watchmatrix.test", Version: "v1", Kind: "Widget"})
	return widget
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget := newWidget()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		// The garbage collector deletes the ConfigMap of a Widget that has gone.
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, configMap, func() error {
		color, _, err := unstructured.NestedString(widget.Object, "spec", "color")
		if err != nil {
			return err
		}
		configMap.Data = map[string]string{"color": color, versionKey: widget.GetResourceVersion()}
		return ctrl.SetControllerReference(widget, configMap, r.Scheme())
	})
	return ctrl.Result{}, err
}
