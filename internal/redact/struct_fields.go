package redact

import (
	"reflect"

	"al.essio.dev/pkg/shellescape"
)

// Lines gives the shell lines of a struct, at any depth, for New. They are its fields with the tag redact:"line",
// and its lists of words with the tag redact:"flags".
func Lines(value any) (lines []string) {
	v := reflect.Indirect(reflect.ValueOf(value))
	if v.Kind() != reflect.Struct {
		return nil
	}
	for field, member := range v.Fields() {
		switch tag := field.Tag.Get("redact"); {
		case tag == "line":
			lines = append(lines, member.String())
		case tag == "flags":
			lines = append(lines, shellescape.QuoteCommand(member.Interface().([]string)))
		case field.IsExported():
			lines = append(lines, Lines(member.Interface())...)
		}
	}
	return lines
}

// Fields gives a copy of a value with every exported field of type string redacted, at any depth. Types of their own,
// such as IDs and outcomes, are left as they are, and so are fields with the tag redact:"-".
func Fields[T any](r *Redactor, value T) T {
	r.redactValue(reflect.ValueOf(&value).Elem())
	return value
}

func (r *Redactor) redactValue(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(r.String(v.String()))
		}
	case reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		r.redactValue(copied.Elem())
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			r.redactValue(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag.Get("redact") != "-" {
				r.redactValue(v.Field(i))
			}
		}
	}
}
