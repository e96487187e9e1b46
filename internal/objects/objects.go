// Package objects reads Kubernetes objects from a user's file.
package objects

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	exactjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// maxObjectsBytes is above the CRDs of the largest operators.
const maxObjectsBytes = 16 << 20

// syntaxComplaint is all that is kept of a parser's message, whose other forms may quote a Secret.
var syntaxComplaint = regexp.MustCompile(`(line \d+: )?(found|did not find|could not find|mapping values) [a-z ]+|invalid character '.'`)

// whyUnreadable names what people do to a file without seeing it.
func whyUnreadable(data []byte, err error) string {
	why := "it is not an object in YAML or JSON"
	if complaint := syntaxComplaint.FindString(err.Error()); complaint != "" {
		why += " (" + strings.TrimSpace(complaint) + ")"
	}
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
		why += "; remove the Markdown fence"
	case bytes.ContainsRune(data, '\u00a0'):
		why += "; the file has a no-break space"
	case bytes.Contains(data, []byte("\n\t")):
		why += "; YAML is indented with spaces, not tabs"
	}
	return why
}

// Read reads the objects of a YAML or JSON file. A List gives its items.
func Read(path string) (objects []*unstructured.Unstructured, err error) {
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
			err = fmt.Errorf("object %d: %s", len(objects)+1, whyUnreadable(data, err))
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
