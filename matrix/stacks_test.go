//go:build incidents

package matrix_test

import (
	"testing"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestStacksFailInTheirPartAndTheirTwinsPass(t *testing.T) {
	expectSymptoms(t, "stacks", func(name string) string { return name + "-fixed" }, map[string]symptom{
		"kine-as-old-etcd": {200, progressDisabled, "kine-claims-old-etcd", report.RoleStore},
		"etcd-auth":        {200, progressDisabled, "etcd-denies-version", report.RoleStore},
	})
}
