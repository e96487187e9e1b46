package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// The labels and annotations by which written objects are recognised.
const (
	WriteIDAnnotation = "watchmatrix.io/write"
	SelectedLabel     = "watchmatrix.io/selected"
	// SetLabel holds the prefix of the object's name.
	SetLabel = "watchmatrix.io/set"
	// RunLabel is on everything that one session makes.
	RunLabel = "watchmatrix.io/run"
	// PayloadKey is in the object's "data".
	PayloadKey        = "watchmatrix"
	clusterAnnotation = "kcp.io/cluster"
)

// ErrMalformed means that no client could read what the server sent.
var ErrMalformed = errors.New("malformed answer")

// ErrMissingRV is a list or an object from which no watch can continue.
var ErrMissingRV = fmt.Errorf("%w: no resourceVersion", ErrMalformed)

// ErrOpaqueRV means that a resourceVersion is not a number, so that the order of events cannot be judged.
var ErrOpaqueRV = errors.New("the server's resourceVersions are not numbers")

// object is the part of any object that is read.
type object struct {
	Kind       string   `json:"kind"`
	APIVersion string   `json:"apiVersion"`
	Metadata   metadata `json:"metadata"`
	Data       payload  `json:"data"`
}

type metadata struct {
	Name            string            `json:"name"`
	Namespace       string            `json:"namespace"`
	ResourceVersion string            `json:"resourceVersion"`
	Labels          map[string]string `json:"labels"`
	Annotations     map[string]string `json:"annotations"`
}

// payload keeps our own entry of "data" and nothing else, whatever shape that has in the user's type.
type payload string

func (p *payload) UnmarshalJSON(data []byte) error {
	var ours struct {
		Value string `json:"watchmatrix"`
	}
	if json.Unmarshal(data, &ours) == nil {
		*p = payload(ours.Value)
	}
	return nil
}

func metadataOf(o metav1.Object) metadata {
	return metadata{o.GetName(), o.GetNamespace(), o.GetResourceVersion(), o.GetLabels(), o.GetAnnotations()}
}

func (o object) summary(byCluster bool) (history.Object, error) {
	meta := o.Metadata
	id, _ := strconv.Atoi(meta.Annotations[WriteIDAnnotation])
	rv, err := ParseRV(meta.ResourceVersion)
	summary := history.Object{
		Key:      history.Key{Namespace: meta.Namespace, Name: meta.Name},
		RV:       rv,
		WriteID:  history.WriteID(id),
		Selected: meta.Labels[SelectedLabel] == "true",
		Payload:  string(o.Data),
	}
	if byCluster {
		summary.Cluster = meta.Annotations[clusterAnnotation]
	}
	return summary, err
}

// ParseRV reads a resourceVersion.
func ParseRV(text string) (history.RV, error) {
	if text == "" {
		return 0, ErrMissingRV
	}
	rv, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, ErrOpaqueRV
	}
	return history.RV(rv), nil
}

// markMalformed tells bad JSON from a connection that broke. The decoder's own text may quote the body.
func markMalformed(err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w: not JSON", ErrMalformed)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%w: the field %q has the wrong type", ErrMalformed, mismatch.Field)
	}
	return err
}
