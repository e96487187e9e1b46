package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "example.watchmatrix.test/cleanup"

type reconciler struct {
	client.Client
	fixed bool
}

func newWidget() *unstructured.Unstructured {
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.watchmatrix.test", Version: "v1", Kind: "Widget"})
	return widget
}

func childOf(request ctrl.Request) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
}

// deletesOnNotFound is not called for a Widget that was deleted while it was down. A finalizer keeps the Widget until then.
func (r reconciler) deletesOnNotFound(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget, child := newWidget(), childOf(request)
	switch err := r.Get(ctx, request.NamespacedName, widget); {
	case apierrors.IsNotFound(err) && !r.fixed:
		return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, child))
	case err != nil:
		return ctrl.Result{}, client.IgnoreNotFound(err)
	case widget.GetDeletionTimestamp() != nil:
		if err := r.Delete(ctx, child); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		}
		controllerutil.RemoveFinalizer(widget, finalizer)
		return ctrl.Result{}, r.Update(ctx, widget)
	case r.fixed && controllerutil.AddFinalizer(widget, finalizer):
		return ctrl.Result{}, r.Update(ctx, widget)
	}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() (err error) {
		child.Data, _, err = unstructured.NestedStringMap(widget.Object, "spec")
		return err
	})
	return ctrl.Result{}, err
}

// trustsCache makes a second ConfigMap if its cache lacks the first. With a fixed name, the server refuses that.
func (r reconciler) trustsCache(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget, child := newWidget(), childOf(request)
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	child.Labels = map[string]string{"widget": request.Name}
	var children corev1.ConfigMapList
	if err := r.List(ctx, &children, client.InNamespace(request.Namespace), client.MatchingLabels(child.Labels)); err != nil || len(children.Items) > 0 {
		return ctrl.Result{}, err
	}
	if !r.fixed {
		child.Name, child.GenerateName = "", request.Name+"-"
	}
	if err := ctrl.SetControllerReference(widget, child, r.Scheme()); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(r.Create(ctx, child))
}

// stampsTime changes the ConfigMap each time, which has it called again. The fix is to stamp only a real change.
func (r reconciler) stampsTime(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget, child := newWidget(), childOf(request)
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
		color, _, err := unstructured.NestedString(widget.Object, "spec", "color")
		if err != nil {
			return err
		}
		if !r.fixed || child.Data["color"] != color {
			child.Data = map[string]string{"color": color, "synced": time.Now().Format(time.RFC3339Nano)}
		}
		return ctrl.SetControllerReference(widget, child, r.Scheme())
	})
	return ctrl.Result{}, err
}
