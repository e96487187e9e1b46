package clientrun

import (
	"encoding/base64"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func isSecret(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Secret")
}

// hideSecret leaves digests that can be compared, and from which a report's reader can guess nothing. The run's
// namespace is taken out first, or a value that names it would differ in every run, and be masked.
func (c *cluster) hideSecret(object *unstructured.Unstructured, namespace string) {
	if !isSecret(object) {
		return
	}
	digest := func(value string) string {
		return fmt.Sprintf("<digest %016x>", maphash.String(c.digestSeed, strings.ReplaceAll(value, namespace, ownNamespace)))
	}
	data, _ := object.Object["data"].(map[string]any)
	for name, value := range data {
		decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // the server has encoded it
		data[name] = digest(string(decoded))
	}
	if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		annotations[corev1.LastAppliedConfigAnnotation] = digest(annotations[corev1.LastAppliedConfigAnnotation])
		object.SetAnnotations(annotations)
	}
}

// hideRefusedSecret keeps only the names of unknown fields from a refusal, which may quote the whole Secret.
func hideRefusedSecret(object *unstructured.Unstructured, err error) error {
	status, refused := errors.AsType[*wire.Status](err)
	if !refused || !isSecret(object) {
		return err
	}
	message := "the server's message may quote the Secret, and is left out: kubectl apply --dry-run=server shows it"
	if at := strings.LastIndex(status.Message, "strict decoding error: "); at >= 0 {
		message = status.Message[at:]
	}
	return &wire.Status{Code: status.Code, Message: message}
}
