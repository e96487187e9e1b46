package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// The structs of a file are made of the three types below, which remember their line. Each is zero if its key is
// absent or has no value.

// scalar is a single value as typed, so 1.30 is not 1.3.
type scalar struct {
	text string
	line int
}

func (s *scalar) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return errorAt(node.Line, "expected a single value, found %s", kindOf(node))
	}
	// Unquoted, "!=1.33" is a tag on an empty value.
	if !strings.HasPrefix(node.Tag, "!!") {
		return errorAt(node.Line, "a value that starts with ! reads as a YAML tag: put quotes around it")
	}
	*s = scalar{strings.TrimSpace(node.Value), node.Line}
	return nil
}

func (s scalar) isSet() bool { return s.line > 0 }

// list is a list, or a single value that stands for one.
type list[T any] struct {
	items []T
	line  int
}

func (l *list[T]) UnmarshalYAML(node *yaml.Node) error {
	items := itemsOf(node)
	// The decoder would drop it.
	if i := slices.IndexFunc(items, isNull); i >= 0 {
		return errorAt(items[i].Line, "an item of the list is empty")
	}
	l.line = node.Line
	return decode(&yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: items}, &l.items)
}

func (l list[T]) isSet() bool { return l.line > 0 }

func (l list[T]) checkLength(length, limit int) error {
	if length > limit {
		return errorAt(l.line, "the list is longer than the limit of %d", limit)
	}
	return nil
}

// mapping has the keys of a struct and no other, but for those that start with "x-", which are free for anchors.
type mapping[Keys any] struct {
	keys Keys
	line int
}

func (m *mapping[Keys]) UnmarshalYAML(node *yaml.Node) error {
	var all struct {
		Known Keys                 `yaml:",inline"`
		Other map[string]yaml.Node `yaml:",inline"`
	}
	if err := decodeMapping(node, &all); err != nil {
		return err
	}
	inFileOrder := func(a, b string) int {
		return cmp.Or(all.Other[a].Line-all.Other[b].Line, all.Other[a].Column-all.Other[b].Column)
	}
	for _, key := range slices.SortedFunc(maps.Keys(all.Other), inFileOrder) {
		if strings.HasPrefix(key, "x-") {
			continue
		}
		line := all.Other[key].Line // as near as is known of a key that was merged in
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == key {
				line = pair[0].Line
			}
		}
		accepted := keysOf(reflect.TypeFor[Keys]())
		return errorAt(line, "unknown key %.80q%s (accepted: %s)", key, suggestion(key, accepted), strings.Join(accepted, ", "))
	}
	m.keys, m.line = all.Known, node.Line
	return nil
}

func keysOf(structType reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(structType) {
		if !field.Anonymous {
			keys = append(keys, field.Tag.Get("yaml"))
		}
	}
	slices.Sort(keys)
	return keys
}

// suggestion offers the key that was probably meant, if there is one.
func suggestion(typed string, keys []string) string {
	if name, _, joined := strings.Cut(typed, ":"); joined {
		return fmt.Sprintf("; put a space after %.80q", name+":")
	}
	typed = strings.NewReplacer("-", "", "_", "", "k8s", "kubernetes").Replace(strings.ToLower(fmt.Sprintf("%.80s", typed)))
	distance := func(key string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(key)) }
	nearest := slices.MinFunc(keys, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	// Up to two typos, and one more for each four letters past that.
	if distance(nearest) > max(2, len(typed)/4) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// decode gives the node's line to an error that has none.
func decode(node *yaml.Node, into any) error {
	err := node.Decode(into)
	if _, hasLine := errors.AsType[lineError](err); hasLine || err == nil {
		return err
	}
	return errorAt(node.Line, "not valid YAML: %.200q", strings.TrimPrefix(err.Error(), "yaml: "))
}

func decodeMapping(node *yaml.Node, into any) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(node.Line, `expected "key: value" pairs, found %s`, kindOf(node))
	}
	return decode(node, into)
}

// kindOf does not quote the value, which may be a secret.
func kindOf(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return `"key: value" pairs`
	case node.Kind == yaml.AliasNode:
		return "an alias"
	case isNull(node):
		return "nothing"
	default:
		return "a single value"
	}
}

// itemsOf takes a single value as a list of one.
func itemsOf(node *yaml.Node) []*yaml.Node {
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
