package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// maxObjectsBytes is above the CRDs of the largest operators.
const maxObjectsBytes = 16 << 20

// lineOfError is all that is kept of a parser's message, which may quote a Secret.
var lineOfError = regexp.MustCompile(`\b(line|offset) \d+`)

// ReadObjects reads the objects of a YAML or JSON file, for a Subject's or a Client's use. A List gives its items.
func ReadObjects(path string) (objects []*unstructured.Unstructured, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Windows tools write a byte order mark, and PowerShell UTF-16.
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxObjectsBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxObjectsBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxObjectsBytes>>20)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s is not text in UTF-8", path)
	}
	// The decoder finds the "---" between documents only after a line feed.
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	add := func(item runtime.Object) error {
		object, _ := item.(*unstructured.Unstructured)
		if object.GetAPIVersion() == "" || object.GetKind() == "" {
			return fmt.Errorf("object %d needs an apiVersion and a kind", len(objects)+1)
		}
		objects = append(objects, object)
		return nil
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096); ; {
		object := &unstructured.Unstructured{}
		switch err = decoder.Decode(&object.Object); {
		case errors.Is(err, io.EOF) && len(objects) == 0:
			return nil, fmt.Errorf("%s holds no object", path)
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			where := lineOfError.FindString(err.Error())
			if where != "" {
				where = ", at its " + where
			}
			err = fmt.Errorf("object %d is not an object in YAML or JSON%s", len(objects)+1, where)
		case object.GetKind() == "List":
			err = object.EachListItem(add)
		case len(object.Object) > 0:
			err = add(object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}
