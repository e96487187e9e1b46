package main

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The type as clients see it, and as it is stored on the host.
const (
	version = "v1"

	servedGroup    = "aggregated.watchmatrix.test"
	servedResource = "notes"
	servedKind     = "Note"

	storedGroup    = "backing.watchmatrix.test"
	storedResource = "storednotes"
	storedKind     = "StoredNote"
)

func servedVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: servedGroup, Version: version}
}

func storedVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: storedGroup, Version: version}
}

type note struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Data              map[string]string `json:"data,omitempty"`
}

func (n *note) DeepCopyObject() runtime.Object {
	return &note{TypeMeta: n.TypeMeta, ObjectMeta: *n.DeepCopy(), Data: maps.Clone(n.Data)}
}

func (note) OpenAPIModelName() string { return "test.watchmatrix.aggregated.v1.Note" }

type noteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []note `json:"items"`
}

func (l *noteList) DeepCopyObject() runtime.Object {
	copied := &noteList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]note, len(l.Items))}
	for i := range l.Items {
		copied.Items[i] = *l.Items[i].DeepCopyObject().(*note)
	}
	return copied
}

func addNotes(scheme *runtime.Scheme, groupVersion schema.GroupVersion, kind string) {
	scheme.AddKnownTypeWithName(groupVersion.WithKind(kind), &note{})
	scheme.AddKnownTypeWithName(groupVersion.WithKind(kind+"List"), &noteList{})
}

func servedScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	addNotes(scheme, servedVersion(), servedKind)
	addNotes(scheme, schema.GroupVersion{Group: servedGroup, Version: runtime.APIVersionInternal}, servedKind)
	metav1.AddToGroupVersion(scheme, servedVersion())
	// The library looks for its options, Status and the discovery types in the core group.
	metav1.AddToGroupVersion(scheme, metav1.Unversioned)
	return scheme
}

func storedScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	addNotes(scheme, storedVersion(), storedKind)
	metav1.AddToGroupVersion(scheme, storedVersion())
	return scheme
}

// openAPIDefinitions is the least that the library's field manager needs. The CRD does the validating.
func openAPIDefinitions(common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	anyObject := spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{"object"}}}
	anyObject.AddExtension("x-kubernetes-preserve-unknown-fields", true)
	return map[string]common.OpenAPIDefinition{note{}.OpenAPIModelName(): {Schema: anyObject}}
}
