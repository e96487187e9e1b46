package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

const widgets = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
`

func widgetsResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "example.test", Version: "v1", Resource: "widgets"}
}

// controller is elected through a lease that all its instances name, watches two types across all namespaces, and
// makes a ConfigMap for each widget. With a limit, it makes only that many.
type controller struct {
	t     *testing.T
	limit int
}

func (c controller) run(ctx context.Context, env []string, _, _ io.Writer) error {
	client, err := typedClient(env)
	if err != nil {
		return err
	}
	lease := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "widgets"}, Client: client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: variable(env, "KUBECONFIG")},
	}
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: lease, LeaseDuration: time.Hour, RenewDeadline: time.Minute, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(ctx context.Context) { c.lead(ctx, env, client) }, OnStoppedLeading: func() {}},
	})
	return errors.New("lost the election")
}

func (c controller) lead(ctx context.Context, env []string, client *kubernetes.Clientset) {
	config, _ := configOf(env)
	factory := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), 0)
	widgets := factory.ForResource(widgetsResource()).Informer().GetStore()
	mirrors := factory.ForResource(corev1.SchemeGroupVersion.WithResource("configmaps")).Informer().GetStore()
	factory.Start(ctx.Done())
	for made := 0; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for _, key := range widgets.ListKeys() {
			namespace, name, _ := strings.Cut(key, "/")
			// Other tests' programs have namespaces with other beginnings.
			if own := variable(env, "WATCHMATRIX_NAMESPACE"); namespace != own && strings.HasPrefix(namespace, own[:strings.LastIndex(own, "-")]) {
				c.t.Errorf("the instance in %s sees %s", own, key)
			}
			if _, exists, _ := mirrors.GetByKey(key); !exists && (c.limit == 0 || made < c.limit) {
				mirror := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
				if _, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, mirror, metav1.CreateOptions{}); err == nil {
					made++
				}
			}
		}
	}
}

func allMirrored(ctx context.Context, env []string, stdout, _ io.Writer) error {
	config, err := configOf(env)
	if err != nil {
		return err
	}
	client, namespace := dynamic.NewForConfigOrDie(config), variable(env, "WATCHMATRIX_NAMESPACE")
	list, err := client.Resource(widgetsResource()).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	names := []string{"settings"}
	for _, widget := range list.Items {
		names = append(names, widget.GetName())
	}
	for _, name := range names {
		if _, err := client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			fmt.Fprintln(stdout, "no ConfigMap", name)
			return err
		}
	}
	return nil
}

func testController(t *testing.T, target scenarios.Target) {
	client := scenarios.Client{
		Run: controller{t: t}.run, Verify: allMirrored, Apply: objectsIn(t, widgets),
		Samples: objectsIn(t, "{apiVersion: example.test/v1, kind: Widget, spec: {size: 1}}"),
	}
	results := tryClient(t, target, client, "*close", "*missed-delete", "*no-streaming", "*expired-page", "*split-event")
	expectPasses(t, results, report.BeliefVerified)
	NewWithT(t).Expect(results["client/close"].Notes).To(ContainElement("its types under test are widgets.example.test, configmaps"))

	vacuous := scenarios.Client{Run: watcher{silent: true}.run, Verify: func(ctx context.Context, _ []string, _, _ io.Writer) error {
		return clock.Sleep(ctx, 4*time.Second)
	}}
	expectPasses(t, tryClient(t, target, vacuous, "*close"), report.BeliefNotJudged)
}
