package clientrun

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

func sampleConfigMap() *unstructured.Unstructured {
	sample := &unstructured.Unstructured{}
	sample.SetGroupVersionKind(kindOf(configMaps()))
	sample.SetName("theirs")
	sample.SetLabels(map[string]string{"tier": "db"})
	return sample
}

func TestTheSamplesTypeComesFirstThoughItIsWatchedLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bindings := apiserver.Resource{Subject: target.Subject{Resource: corev1.SchemeGroupVersion.WithResource("bindings"), Kind: "Binding"}}
		r := NewRunner(target.Client{Samples: []*unstructured.Unstructured{sampleConfigMap()}}, nil, nil, clock.New(func(context.Context) error { return nil }))
		r.load.work = 0
		r.cluster.resources.Store(&[]apiserver.Resource{bindings, configMaps()})
		rec := &recorder{scopes: []watchScope{{resource: bindings.Resource}}}
		time.AfterFunc(5*time.Second, func() {
			rec.locked(func() { rec.scopes = append(rec.scopes, watchScope{resource: configMaps().Resource}) })
		})
		NewWithT(t).Expect(r.awaitWatches(t.Context(), &instance{recorder: rec})).To(HaveExactElements(configMaps(), bindings))
	})
}

func TestObjectsAreMadeForTheWidestWatchAndMatchItsSelector(t *testing.T) {
	g, resource := NewWithT(t), configMaps()
	r := &Runner{program: target.Client{Samples: []*unstructured.Unstructured{sampleConfigMap()}}}
	template, err := r.chooseTemplate(resource, []watchScope{
		{resource: apiserver.Namespaces(nil).Resource},
		{resource: resource.Resource, fields: "metadata.name=one"},
		{resource: resource.Resource, labels: "app=web,managed,tier in (cache,db),!skip"},
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(template.object.GetLabels()).To(Equal(map[string]string{"app": "web", "managed": "true", "tier": "db"}))
	g.Expect(template.object.GetName()).To(BeEmpty())
}
