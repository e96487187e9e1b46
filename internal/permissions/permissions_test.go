package permissions_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/internal/permissions"
)

func TestTypesThatHoldCredentialsAreKnownByTheirName(t *testing.T) {
	for resource, want := range map[string]bool{
		"secrets":                              true,
		"oauthaccesstokens.oauth.openshift.io": true,
		"kubeconfigs.ext.cattle.io":            true,
		"configmaps":                           false,
		"secretstores.external-secrets.io":     false,
	} {
		if got := permissions.HoldCredentials(schema.ParseGroupResource(resource)); got != want {
			t.Errorf("%s: got %t", resource, got)
		}
	}
}
