// Package controllercheck compares the objects that a controller leaves with those of its runs with no fault. It is pure.
package controllercheck

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// TouchAnnotation is set and removed again by a concurrent writer. A controller may copy it meanwhile.
const TouchAnnotation = "watchmatrix.io/touched"

// Snapshot is what one run has in the cluster at one moment.
type Snapshot struct {
	// Namespace is the run's own.
	Namespace string
	// Scopes names all that was read, whether or not it held an object.
	Scopes  []string
	Objects []Object
}

// Object is an object of a snapshot.
type Object struct {
	*unstructured.Unstructured
	Scope string
	// Created is set if the run itself has made the object.
	Created bool
}

// key names an object alike in every run. Objects whose names are random share one, which ends in "*".
type key struct{ kind, namespace, name string }

func (k key) String() string {
	return k.kind + " " + strings.TrimPrefix(k.namespace+"/"+k.name, "/")
}

func (k key) isShared() bool { return strings.HasSuffix(k.name, "*") }

func compareKeys(a, b key) int { return strings.Compare(a.String(), b.String()) }

// fields are an object's values by their paths.
type fields map[string]string

// state is a snapshot without what differs from one run to the next whatever the controller does.
type state struct {
	objects map[key][]fields
	// keys is by the objects' UIDs.
	keys map[string]key
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)`)
	uuid      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// normalize is told which further names are random, besides those from generateName.
func normalize(s Snapshot, isRandom func(key) bool) state {
	result := state{objects: map[key][]fields{}, keys: map[string]key{}}
	aliases := []string{s.Namespace, "<namespace>"}
	// A name may hold that of its owner, which is shorter.
	objects := slices.SortedStableFunc(slices.Values(s.Objects), func(a, b Object) int { return len(a.GetName()) - len(b.GetName()) })
	for _, o := range objects {
		replace := strings.NewReplacer(aliases...).Replace
		k := key{o.GetKind(), replace(strings.TrimPrefix(o.GetNamespace(), s.Namespace)), replace(o.GetName())}
		if isGenerated(o) {
			k.name = replace(o.GetGenerateName()) + "*"
		} else if isRandom(k) {
			k.name = "*"
		}
		if k.isShared() {
			aliases = append([]string{o.GetName(), k.name}, aliases...)
		}
		result.keys[string(o.GetUID())] = k
	}
	names := strings.NewReplacer(aliases...)
	text := func(value string) string {
		value = uuid.ReplaceAllStringFunc(names.Replace(value), func(uid string) string {
			if k, known := result.keys[uid]; known {
				return "<UID of " + k.String() + ">"
			}
			return "<UID>"
		})
		return timestamp.ReplaceAllString(value, "<time>")
	}
	for _, o := range objects {
		flat, k := fields{}, result.keys[string(o.GetUID())]
		flat.add("", o.Object, text)
		result.objects[k] = append(result.objects[k], flat)
	}
	return result
}

// isGenerated does not hold for a StatefulSet's pods, which have a generateName and a name of their own.
func isGenerated(o Object) bool {
	const longestPrefix, suffix = 58, 5
	prefix := o.GetGenerateName()
	return prefix != "" && len(o.GetName()) == min(len(prefix), longestPrefix)+suffix
}

func (f fields) add(path string, value any, text func(string) string) {
	switch value := value.(type) {
	case nil:
	case string:
		f[path] = strconv.Quote(text(value))
	case map[string]any:
		// An empty selector or rule means "all", where none means "nothing".
		if len(value) == 0 && path != "status" && !strings.HasSuffix(path, ".annotations") && !strings.HasSuffix(path, ".labels") {
			f[path] = "{}"
		}
		for name, member := range value {
			if child := strings.TrimPrefix(path+"."+text(name), "."); !isIgnored(child) {
				f.add(child, member, text)
			}
		}
	case []any:
		for n, item := range value {
			switch condition, _ := item.(map[string]any); {
			case strings.HasSuffix(path, ".conditions") && condition["type"] != nil:
				// Its reason and message tell how it came about.
				f.add(fmt.Sprintf("%s[%v]", path, condition["type"]), condition["status"], text)
			case path == "metadata.finalizers":
				f[fmt.Sprintf("%s[%v]", path, item)] = "set"
			default:
				f.add(fmt.Sprintf("%s[%d]", path, n), item, text)
			}
		}
	default:
		f[path] = fmt.Sprint(value)
	}
}

// isIgnored holds for what names an object, and for what counts its writes.
func isIgnored(path string) bool {
	switch path {
	case "apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.generateName", "metadata.uid", "metadata.creationTimestamp",
		"metadata.resourceVersion", "metadata.managedFields", "metadata.generation":
		return true
	}
	return strings.HasSuffix(path, ".observedGeneration") || strings.HasSuffix(path, TouchAnnotation)
}

// Same tells whether two snapshots of one run differ in nothing that is compared.
func Same(a, b Snapshot) bool {
	none := func(key) bool { return false }
	before, after := normalize(a, none), normalize(b, none)
	return maps.Equal(before.keys, after.keys) && len(diff(before, after)) == 0
}

func sortedKeys(states ...state) []key {
	all := map[key]bool{}
	for _, s := range states {
		for k := range s.objects {
			all[k] = true
		}
	}
	return slices.SortedFunc(maps.Keys(all), compareKeys)
}

func sortedPaths(objects ...fields) []string {
	all := fields{}
	for _, f := range objects {
		maps.Copy(all, f)
	}
	return slices.SortedFunc(maps.Keys(all), cmp.Compare)
}
