package clientrun

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// creates are stored in that order.
func creates(names ...string) (stored []Write) {
	for _, name := range names {
		stored = append(stored, Write{WriteKind: WriteKind{Verb: "create"}, name: name}.placed(stored))
	}
	return stored
}

func TestAFaultWaitsForTheWriteToItsOwnObject(t *testing.T) {
	g := NewWithT(t)
	reference := commonWrites(creates("fixed", "", "random-1", "more"), creates("fixed", "", "random-2"))
	g.Expect(reference).To(HaveLen(3))
	fixed, generated, random := reference[0], reference[1], reference[2]

	g.Expect(creates("exists-already")[0].reaches(fixed)).To(BeFalse())
	g.Expect(creates("fixed")[0].reaches(fixed)).To(BeTrue())
	g.Expect(creates("fixed", "exists-already")[1].reaches(generated)).To(BeFalse())
	g.Expect(creates("")[0].reaches(generated)).To(BeTrue())
	g.Expect(creates("fixed", "random-3")[1].reaches(random)).To(BeFalse())
	g.Expect(creates("fixed", "", "random-3")[2].reaches(random)).To(BeTrue())
	g.Expect([]bool{fixed.CanDuplicate(), generated.CanDuplicate(), random.CanDuplicate()}).To(Equal([]bool{false, true, true}))
}

func TestOnlyAResourceVersionThatTheServerComparesMakesAWriteConditional(t *testing.T) {
	g := NewWithT(t)
	inProtobuf, err := runtime.Encode(
		scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "7"}})
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range []struct {
		contentType, body, name string
		conditional             bool
	}{
		{"json", `{"metadata": {"name": "a", "resourceVersion": "7"}, "data": {"x": 1}, "spec": 1}`, "a", true},
		{"vnd.kubernetes.protobuf", string(inProtobuf), "a", true},
		{"apply-patch+yaml", "metadata:\n  name: a\n  resourceVersion: '7'", "a", true},
		{"merge-patch+json", `{"metadata": {"resourceVersion": "7", "annotations": {"gone": null}}}`, "", true},
		{"json", `{"preconditions": {"resourceVersion": "7"}}`, "", true},
		{"json-patch+json", `[{"op": "test", "path": "/metadata/resourceVersion", "value": "7"}]`, "", true},
		{"json", `{"preconditions": {"uid": "x"}}`, "", false},
		{"merge-patch+json", `{"status": {"ref": {"resourceVersion": "7"}}}`, "", false},
		{"json-patch+json", `[{"op": "add", "path": "/data/resourceVersion", "value": "7"}]`, "", false},
	} {
		name, conditional := readWrite("application/"+c.contentType, []byte(c.body))
		g.Expect([]any{name, conditional}).To(Equal([]any{c.name, c.conditional}), c.body)
	}
}
