//go:build external

package matrix_test

import (
	"strings"
	"testing"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestStacksFailInTheirPartAndTheirTwinsPass(t *testing.T) {
	expectSymptoms(t, "stacks", stackTwin, map[string]symptom{
		"kine-as-old-etcd":  {200, progressDisabled, "kine-claims-old-etcd", report.RoleStore},
		"kine-burst":        {200, `the cache has stood at \d+`, "kine-freezes-cache", report.RoleStore},
		"etcd-auth":         {200, progressDisabled, "etcd-denies-version", report.RoleStore},
		"kine-old-progress": {0, `came after the event`, "kine-old-progress", report.RoleStore},
		"nginx-buffering":   {0, `did not come`, "front-buffers", report.RoleFront},
		"nginx-timeout":     {200, `cut after 2\d`, "front-times-out", report.RoleFront},
		"haproxy-timeout":   {200, `cut after 5\d`, "front-times-out", report.RoleFront},
		"path":              {200, `^in step 2, to Kubernetes 1.34, after upgrading API server 1, at API server 1`, "etcd-too-old", report.RoleStore},
		"upgrade":           {200, `^after upgrading API server 1, at API server 1 \(1\.34.*` + progressDisabled, "etcd-too-old", report.RoleStore},
	})
}

func stackTwin(name string) string {
	if strings.HasPrefix(name, "nginx-") {
		name = "nginx"
	}
	return name + "-fixed"
}
