// Package yamlfile reads YAML that people wrote. Scalars stay as typed, so 1.30 is not 1.3,
// an unknown key is an error, and every error has its file and line.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 1 << 20
	// These two bound a document with its aliases written out.
	maxExpandedValues = 100_000
	maxExpandedBytes  = 4 << 20
)

// ReadFile is os.ReadFile with a limit on size, which also ends a file that has no end.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, nil
}

// Parse gives the one document in data. The file's name is for errors.
func Parse(file string, data []byte) (Value, error) {
	// Windows tools write a byte order mark, and PowerShell UTF-16.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Value{}, fmt.Errorf("%s:1: decoding the text: %w", file, err)
	}
	data = withYAMLEscapes(data)
	documents, err := decode(data)
	if err != nil {
		return Value{}, syntaxError(file, data, err)
	}
	if len(documents) == 0 {
		return Value{}, fmt.Errorf("%s:1: the file is empty", file)
	}
	if len(documents) > 1 {
		return Value{}, fmt.Errorf(`%s:%d: a second document starts here: remove the "---" before it`, file, documents[1].Line)
	}
	left := budget{values: maxExpandedValues, bytes: maxExpandedBytes}
	if node := left.spend(documents[0]); node != nil {
		return Value{}, fmt.Errorf("%s:%d: with its aliases written out, the file is over the limit of %d values or %d MiB",
			file, node.Line, maxExpandedValues, maxExpandedBytes>>20)
	}
	return Value{file: file, line: documents[0].Line, node: documents[0]}, nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withYAMLEscapes respells the strings of a JSON file, as the parser knows neither \/ nor surrogate pairs.
func withYAMLEscapes(data []byte) []byte {
	if !json.Valid(data) || !utf8.Valid(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // It is part of a valid file.
		return strconv.AppendQuote(nil, text)
	})
}

// decode gives the documents that hold something, so a stray "---" does no harm.
func decode(data []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

type budget struct{ values, bytes int }

// spend returns the node at which the budget runs out, or nil. An alias that holds itself runs out too.
func (b *budget) spend(node *yaml.Node) *yaml.Node {
	b.values--
	b.bytes -= len(node.Value)
	if b.values < 0 || b.bytes < 0 || (node.Alias != nil && b.spend(node.Alias) != nil) {
		return node
	}
	for _, child := range node.Content {
		if over := b.spend(child); over != nil {
			return over
		}
	}
	return nil
}
