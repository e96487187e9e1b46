// Command podcontroller keeps a Deployment for each ConfigMap that has a size, and writes down how many of its pods are ready.
package main

import (
	"context"
	"log"
	"strconv"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var wanted corev1.ConfigMap
	if err := r.Get(ctx, request.NamespacedName, &wanted); err != nil || wanted.Data["size"] == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, deployment, func() error {
		size, _ := strconv.Atoi(wanted.Data["size"])
		if spec, labels := &deployment.Spec, map[string]string{"app": request.Name}; spec.Selector == nil {
			spec.Selector, spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
			spec.Template.Spec.Containers = []corev1.Container{{Name: "pause", Image: "localhost/watchmatrix/pause:1"}}
		}
		deployment.Spec.Replicas = new(int32(size))
		return ctrl.SetControllerReference(&wanted, deployment, r.Scheme())
	})
	if ready := strconv.Itoa(int(deployment.Status.ReadyReplicas)); err == nil && ready == wanted.Data["size"] && ready != wanted.Data["ready"] {
		log.Print(ready, " pods are ready")
		wanted.Data["ready"] = ready
		err = r.Update(ctx, &wanted)
	}
	return ctrl.Result{}, err
}

func main() {
	ctrl.SetLogger(logr.Discard())
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err == nil {
		err = ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Complete(reconciler{manager.GetClient()})
	}
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	log.Print(err)
}
