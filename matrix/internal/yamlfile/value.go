package yamlfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Value is a part of a document that knows where it stands.
type Value struct {
	file string
	line int
	// path is the keys that lead here, such as "include.upgrade.to"; key is the last of them.
	path, key string
	node      *yaml.Node
}

// Key is the key under which the value stands.
func (v Value) Key() string { return v.key }

// IsScalar reports whether the value is neither a list nor a mapping.
func (v Value) IsScalar() bool { return v.node.Kind == yaml.ScalarNode }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// Errorf makes an error that starts with the value's file, line and keys.
func (v Value) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if v.path == "" {
		return fmt.Errorf("%s:%d: %w", v.file, v.line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", v.file, v.line, v.path, err)
}

// at is another node under the same keys. An alias keeps its own line.
func (v Value) at(node *yaml.Node) Value {
	v.line, v.node = node.Line, node
	if node.Alias != nil {
		v.node = node.Alias
	}
	return v
}

// items takes a single value as a list of one.
func (v Value) items() []Value {
	if !v.IsList() {
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.at(node)
	}
	return items
}

// Entries gives the values of a mapping in the order written, then those that "<<" merges in.
func (v Value) Entries() ([]Value, error) {
	if v.node.Kind != yaml.MappingNode {
		return nil, v.Errorf(`expected "key: value" pairs, found %s`, v.describe())
	}
	var entries, merged []Value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, value := v.at(pair[0]), v.at(pair[1])
		if key.node.Tag == "!!merge" {
			merged = append(merged, value.items()...)
			continue
		}
		if !key.IsScalar() {
			return nil, key.Errorf("expected a key, found %s", key.describe())
		}
		// YAML takes such a space as part of the key, which then lands on another level than it seems to.
		if first, _ := utf8.DecodeRuneInString(key.node.Value); first > unicode.MaxASCII && unicode.IsSpace(first) {
			return nil, key.Errorf("the line is indented with %U: use plain spaces", first)
		}
		value.key, value.line = strings.TrimSpace(key.node.Value), key.line
		if first, repeated := lines[value.key]; repeated {
			return nil, key.Errorf("%.80q is given twice, first on line %d", value.key, first)
		}
		lines[value.key] = key.line
		entries = append(entries, value)
	}
	for _, source := range merged {
		inherited, err := source.Entries()
		if err != nil {
			return nil, err
		}
		for _, value := range inherited {
			if _, overridden := lines[value.key]; !overridden {
				lines[value.key] = value.line
				entries = append(entries, value)
			}
		}
	}
	return entries, nil
}

// Read hands each value of a mapping to the reader of its key. A key with no value counts as absent,
// and keys that start with "x-" are free for anchors.
func (v Value) Read(fields Fields) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, value := range entries {
		read, known := fields[value.key]
		switch {
		case strings.HasPrefix(value.key, "x-"):
			continue
		case !known:
			keys := slices.Sorted(maps.Keys(fields))
			return value.Errorf("unknown key %.80q%s (accepted: %s)", value.key, suggestion(value.key, keys), strings.Join(keys, ", "))
		case isNull(value.node):
			continue
		}
		value.path = strings.TrimPrefix(v.path+"."+value.key, ".")
		if err := read(value); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) describe() string {
	switch {
	case v.node.Kind == yaml.SequenceNode:
		return "a list"
	case v.node.Kind == yaml.MappingNode:
		return `"key: value" pairs`
	case isNull(v.node):
		return "nothing"
	default:
		return fmt.Sprintf("%.80q", v.node.Value)
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
