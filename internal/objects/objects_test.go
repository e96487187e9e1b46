package objects_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/internal/objects"
)

func TestObjectsAreReadAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	const one = "apiVersion: v1\nkind: Café\nsize: 9007199254740993\n"
	const two = "---\n# none\n---\n" + one + "---\n" + one
	want := objectsIn(t, two)
	g.Expect(want).To(And(HaveLen(2), HaveEach(HaveField("Object", HaveKeyWithValue("size", int64(9007199254740993))))))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	g.Expect(err).NotTo(HaveOccurred())
	const item = `{"apiVersion": "v1", "kind": "Café", "size": 9007199254740993}`
	for _, text := range []string{
		wide, "\ufeff" + two, strings.ReplaceAll(two, "\n", "\r\n"), strings.ReplaceAll(two, "\n", "\r"),
		item + item, `{"apiVersion": "v1", "kind": "List", "items": [` + item + "," + item + "]}",
	} {
		g.Expect(objectsIn(t, text)).To(Equal(want), text)
	}

	path := filepath.Join(t.TempDir(), "bad.yaml")
	for text, message := range map[string]string{
		"# nothing":                     "holds no object",
		one + "---\npassword: hunter2":  "object 2 needs an apiVersion and a kind",
		"hunter2":                       "not an object in YAML or JSON",
		"a: *hunter2":                   "not an object in YAML or JSON",
		"```yaml\n" + one + "```":       "found character that cannot start any token",
		one + "data:\n\ta: hunter2":     "line 5: found character that cannot start any token",
		"kind: Caf\xe9":                 "not text in UTF-8",
		strings.Repeat("#\n", 8<<20+10): "larger than the limit of 16 MiB",
	} {
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		g.Expect(objects.Read(path)).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("hunter2")))))
	}
}

func objectsIn(t *testing.T, text string) []*unstructured.Unstructured {
	path := filepath.Join(t.TempDir(), "objects.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	read, err := objects.Read(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return read
}
