package clientrun

import (
	"encoding/base64"
	"hash/maphash"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestASecretThatNamesItsNamespaceIsTheSameInEveryRun(t *testing.T) {
	g, c := NewWithT(t), &cluster{digestSeed: maphash.MakeSeed()}
	digest := func(namespace, database string) any {
		data := map[string]any{"url": base64.StdEncoding.EncodeToString([]byte("db." + namespace + ".svc/" + database))}
		c.hideSecret(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": data}}, namespace)
		return data["url"]
	}
	g.Expect(digest("run-1", "red")).To(And(HavePrefix("<digest "), Equal(digest("run-2", "red")), Not(Equal(digest("run-1", "blue")))))
}
