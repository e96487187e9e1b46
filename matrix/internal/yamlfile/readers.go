package yamlfile

import (
	"fmt"
	"slices"
	"strings"
)

// Reader stores a value, or says what is wrong with it.
type Reader func(Value) error

// Fields are the keys that a mapping may have, each with its reader.
type Fields map[string]Reader

// Ignore accepts any value.
func Ignore(Value) error { return nil }

// Mapping reads a nested mapping.
func Mapping(fields Fields) Reader {
	return func(value Value) error { return value.Read(fields) }
}

// Scalar parses a single value from its text as typed, less the space around it.
func Scalar[T any](into *T, parse func(string) (T, error)) Reader {
	return func(value Value) error {
		if !value.IsScalar() || isNull(value.node) {
			return value.Errorf("expected a single value, found %s", value.describe())
		}
		// Unquoted, "!=1.33" is a tag on an empty value, which would then pass for "any".
		if tag := value.node.Tag; !strings.HasPrefix(tag, "!!") {
			return value.Errorf("%.80q reads as a YAML tag: put quotes around the value", tag)
		}
		parsed, err := parse(strings.TrimSpace(value.node.Value))
		if err != nil {
			return value.Errorf("%w", err)
		}
		*into = parsed
		return nil
	}
}

// Append adds what each item of a list gives, up to limit in all. A single value may stand for the list.
func Append[T any](into *[]T, limit int, read func(item Value) ([]T, error)) Reader {
	return func(value Value) error {
		// The list so far may be shared.
		list := slices.Clone(*into)
		for _, item := range value.items() {
			values, err := read(item)
			if err != nil {
				return err
			}
			if list = append(list, values...); len(list) > limit {
				return item.Errorf("the list is longer than the limit of %d", limit)
			}
		}
		*into = list
		return nil
	}
}

// Items keeps the items of a list to be read later.
func Items(into *[]Value, limit int) Reader {
	return Append(into, limit, func(item Value) ([]Value, error) { return []Value{item}, nil })
}

// ParseBool reads the booleans of YAML 1.1 as well as 1.2.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%.80q is neither true nor false", text)
	}
}
