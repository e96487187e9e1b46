package check

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestChooseResources(t *testing.T) {
	g := NewWithT(t)
	resource := func(name, kind string, clusterScoped bool) scenarios.Resource {
		subject := scenarios.Subject{Resource: schema.GroupVersionResource{Version: "v1", Resource: name}, Kind: kind, ClusterScoped: clusterScoped}
		return scenarios.Resource{Name: name, Subject: subject}
	}
	served := []scenarios.Resource{resource("secrets", "Secret", false), resource("nodes", "Node", true)}
	sample := func(kind string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind}}
	}
	choose := func(options Options, samples ...*unstructured.Unstructured) ([]scenarios.Resource, error) {
		return (&Fleet{Options: options, samples: samples}).choose(served)
	}

	g.Expect(choose(Options{})).To(BeEmpty())
	g.Expect(choose(Options{}, sample("Secret"), sample("Secret"))).To(ConsistOf(And(HaveField("Name", "secrets"), HaveField("Sample", sample("Secret")))))
	g.Expect(choose(Options{}, sample("Widget"))).Error().To(MatchError(ContainSubstring("has no Widget in v1")))
	g.Expect(choose(Options{Resources: []string{"secretz"}})).Error().To(MatchError(ContainSubstring(`did you mean "secrets"`)))
	g.Expect(choose(Options{Write: true, Namespaces: []string{"a"}}, sample("Node"))).Error().To(MatchError(ContainSubstring("lie in no namespace")))
}
