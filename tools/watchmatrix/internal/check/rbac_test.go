package check

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestExtensionsThatHoldCredentialsAreNotReadEverywhere(t *testing.T) {
	c := &Cluster{fleet: &Fleet{logf: t.Logf}}
	for name, clusterScoped := range map[string]bool{
		"secrets": false, "tenantsecrets.core.cozystack.io": false, "oauthaccesstokens.oauth.openshift.io": true, "*": false, "widgets.example.test": true,
	} {
		subject := scenarios.Subject{Resource: schema.ParseGroupResource(name).WithVersion("v1"), ClusterScoped: clusterScoped}
		c.served = append(c.served, scenarios.Resource{Name: name, Subject: subject})
	}
	var granted grants
	granted.include(c)
	rules := map[string]string{}
	for _, object := range granted.objects() {
		if role, ok := object.(*rbacv1.Role); ok {
			rules[role.Namespace] += fmt.Sprint(role.Rules)
		}
	}
	NewWithT(t).Expect(rules).To(And(HaveLen(2),
		HaveKeyWithValue("", And(ContainSubstring("widgets"), Not(MatchRegexp(`secrets|tokens|\*`)))),
		HaveKeyWithValue("watchmatrix-probe-1", And(ContainSubstring("[secrets]"), ContainSubstring("[tenantsecrets]")))))
}
