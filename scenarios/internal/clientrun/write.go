package clientrun

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// WriteKind is what a write does, to whichever object.
type WriteKind struct {
	Verb        string
	Resource    schema.GroupResource
	Subresource string
}

func (k WriteKind) String() string {
	return k.Verb + " " + path.Join(k.Resource.String(), k.Subresource)
}

func (k WriteKind) changesState() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, k.Verb) && !isBookkeeping(k.Resource)
}

// Write is a write of the program's that the server took. It is known in another run by its object's name and its place
// in the step.
type Write struct {
	WriteKind
	// Step counts from 0, and Nth, among the step's writes of that kind, from 1.
	Step, Nth int
	// Conditional is set if it names a resourceVersion, and so can conflict.
	Conditional bool
	// name is the one in the request, which is none with generateName. nthOfName counts as Nth does, for that name only.
	name      string
	nthOfName int
	// nameVaries is set if the runs with no fault have different names at this place.
	nameVaries bool
}

// CanDuplicate tells whether a retry may make a second object, where a fixed name would get a 409.
func (w Write) CanDuplicate() bool {
	return w.Verb == "create" && w.Subresource == "" && (w.name == "" || w.nameVaries)
}

// placed gives the write the place that it would take after those that were stored.
func (w Write) placed(stored []Write) Write {
	alike := xslices.Filter(stored, func(earlier Write) bool { return earlier.WriteKind == w.WriteKind && earlier.Step == w.Step })
	w.Nth, w.nthOfName = len(alike)+1, len(xslices.Filter(alike, func(earlier Write) bool { return earlier.name == w.name }))+1
	return w
}

// reaches tells whether this is the reference's write, or a later one of its sort. By its place alone, a write that the
// server would refuse could be taken for the one after it.
func (w Write) reaches(at Write) bool {
	if at.nameVaries {
		return w.Nth >= at.Nth
	}
	return w.name == at.name && w.nthOfName >= at.nthOfName
}

// commonWrites keeps those for which the other run has one at the same place.
func commonWrites(writes, others []Write) (common []Write) {
	for _, w := range writes {
		if i := slices.IndexFunc(others, func(o Write) bool { return o.WriteKind == w.WriteKind && o.Step == w.Step && o.Nth == w.Nth }); i >= 0 {
			w.nameVaries = w.nameVaries || others[i].name != w.name
			common = append(common, w)
		}
	}
	return common
}

// readWrite gives the name in a request's body, and whether the body has a resourceVersion for the server to compare.
func readWrite(contentType string, body []byte) (name string, conditional bool) {
	if strings.HasPrefix(contentType, "application/apply-patch+yaml") {
		body, _ = yaml.YAMLToJSON(body) // the server refuses what cannot be read, here and below
	}
	var options metav1.DeleteOptions
	var operations []struct{ Path string }
	_, _ = json.Unmarshal(body, &options), json.Unmarshal(body, &operations)
	object, _ := wire.Frame{Type: history.Modified, Object: body}.Summary()
	return object.Name, object.RV != 0 || options.Preconditions != nil && options.Preconditions.ResourceVersion != nil ||
		slices.Contains(operations, struct{ Path string }{"/metadata/resourceVersion"})
}
