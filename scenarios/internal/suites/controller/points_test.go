package controller

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
)

func TestTheFirstPointsOfAnySeedHaveEveryKindOfWrite(t *testing.T) {
	g := NewWithT(t)
	writes := []clientrun.Write{{WriteKind: clientrun.WriteKind{Verb: "create", Resource: schema.GroupResource{Resource: "pods"}}, Nth: 1}}
	status := clientrun.WriteKind{Verb: "update", Resource: schema.GroupResource{Group: "apps", Resource: "deployments"}, Subresource: "status"}
	for n := range 9 {
		writes = append(writes, clientrun.Write{WriteKind: status, Step: 1, Nth: n + 1})
	}
	order := func(seed int64) []string {
		return xslices.Map(spread(atEachWrite(writes, clientrun.Point{}), seed), func(p clientrun.Point) string { return p.ID })
	}
	for seed := range int64(20) {
		g.Expect(order(seed)[:2]).To(ConsistOf("1-create-pods-1", HavePrefix("2-update-deployments.apps-status-")))
		g.Expect(xslices.Unique(order(seed))).To(HaveLen(len(writes)))
	}
	g.Expect(order(1)).To(And(Equal(order(1)), Not(Equal(order(2)))))
}
