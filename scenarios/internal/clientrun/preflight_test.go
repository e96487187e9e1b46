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

func TestWhichOfTwoWatchedTypesIsTested(t *testing.T) {
	secrets := apiserver.Resource{Subject: target.Subject{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Kind: "Secret"}}
	choose := func(program target.Client) (chosen apiserver.Resource, err error) {
		synctest.Test(t, func(t *testing.T) {
			r := NewRunner(program, nil, nil, clock.New(func(context.Context) error { return nil }))
			r.load.work = 0
			r.cluster.resources.Store(&[]apiserver.Resource{configMaps(), secrets})
			rec := &recorder{scopes: []watchScope{{resource: secrets.Resource}}}
			time.AfterFunc(time.Second, func() {
				rec.locked(func() { rec.scopes = append(rec.scopes, watchScope{resource: configMaps().Resource}) })
			})
			chosen, err = r.chooseResource(t.Context(), &instance{recorder: rec})
		})
		return chosen, err
	}
	g := NewWithT(t)
	g.Expect(choose(target.Client{Samples: []*unstructured.Unstructured{sampleConfigMap()}})).To(Equal(configMaps()))
	g.Expect(choose(target.Client{})).Error().To(MatchError(HaveSuffix("pick one with --resource: configmaps, secrets")))
	g.Expect(choose(target.Client{Resource: "po"})).Error().To(MatchError(ContainSubstring(`does not watch "po"`)))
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
