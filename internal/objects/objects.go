// Package objects reads Kubernetes objects from a user's file.
package objects

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	exactjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/watchmatrix/watchmatrix/internal/textfile"
)

// maxFileMiB is above the CRDs of the largest operators.
const maxFileMiB = 16

// Read reads the objects of a YAML or JSON file, with kubectl's decoder. A List gives its items.
func Read(path string) (objects []*unstructured.Unstructured, err error) {
	data, err := textfile.Read(path, maxFileMiB)
	if err != nil {
		return nil, err
	}
	// The JSON decoder would silently replace such bytes.
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not text in UTF-8", path)
	}
	// The decoder finds the "---" between documents only after a line feed, and would silently drop the rest.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	add := func(item runtime.Object) error {
		object, _ := item.(*unstructured.Unstructured)
		if object.GetAPIVersion() == "" || object.GetKind() == "" {
			return fmt.Errorf("object %d needs an apiVersion and a kind", len(objects)+1)
		}
		objects = append(objects, object)
		return nil
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var document json.RawMessage
		object := &unstructured.Unstructured{}
		if err = decoder.Decode(&document); err == nil && len(document) > 0 {
			err = exactjson.Unmarshal(document, &object.Object) // which rounds no large integer
		}
		switch {
		case errors.Is(err, io.EOF) && len(objects) == 0:
			return nil, fmt.Errorf("%s holds no object", path)
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			err = fmt.Errorf("object %d: it is not an object in YAML or JSON%s", len(objects)+1, syntaxDetail(err))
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

var syntaxMessage = regexp.MustCompile(`(line \d+: )?(found|did not find|could not find|mapping values|control characters) [a-z ]+|invalid character '.'`)

// syntaxDetail is all that is kept of the decoder's message, whose other forms may quote a Secret.
func syntaxDetail(err error) string {
	if detail := syntaxMessage.FindString(err.Error()); detail != "" {
		return " (" + strings.TrimSpace(detail) + ")"
	}
	return ""
}
