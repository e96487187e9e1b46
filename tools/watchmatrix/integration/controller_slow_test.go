//go:build slow

package integration

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// Each of these is an example controller with one line changed.
func TestSlowAControllerThatIsSlowOrRefusedDoesNotPass(t *testing.T) {
	t.Parallel()
	const deletes = `call("DELETE", f"{CONFIGMAPS}/{name}")`
	for name, c := range map[string]struct {
		mode, old, changed, scenario string
		status                       int
		shown                        string
	}{
		"it repeats a create after 20 s": {"generate-name", "time.sleep(1)", "time.sleep(20)", "lost-response", 1, "+ 2 × ConfigMap sample-*"},
		"it cleans up after 4 s":         {"deletes-on-event", deletes, "time.sleep(4); " + deletes, "missed-change", 1, "+ ConfigMap sample (extra)"},
		"its child's name is not valid":  {"gives-up", `{"name": name, "ownerReferences": owners}`, `{"name": "A_"}`, "write-error", 3, "create configmaps: 422"},
		"its child's type is missing":    {"gives-up", "/configmaps", "/gadgets", "write-error", 3, "create gadgets: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newControllerUser(t)
			u.Expect(os.CopyFS(u.path("python"), os.DirFS("../../../e2e/examples/controllers/python"))).To(Succeed())
			source := u.text("python/controller.py")
			u.Expect(source).To(ContainSubstring(c.old))
			u.write("python/controller.py", strings.Replace(source, c.old, c.changed, 1))

			run := u.run(c.status, testWidgets+"--strict --focus controller/"+c.scenario+" -- python3 -B python/controller.py "+c.mode)

			u.Expect(run.out()).To(ContainSubstring(c.shown))
		})
	}
}
