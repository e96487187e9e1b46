package matrix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileMiB = 1
	// These two bound a document with its aliases written out.
	maxExpandedValues = 100_000
	maxExpandedMiB    = 4
	// maxKeys bounds a mapping, as the decoder compares each of its keys with every other.
	maxKeys = 1000
)

// lineError is a mistake in a file. With the file's name and a colon before it, it reads "file:line: cause".
type lineError struct {
	line  int
	cause error
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.cause) }

func (e lineError) Unwrap() error { return e.cause }

func errorAt(line int, format string, args ...any) error {
	return lineError{line, fmt.Errorf(format, args...)}
}

// parseDocument gives the one document in a YAML or JSON text, within the limits.
func parseDocument(data []byte) (*yaml.Node, error) {
	data = withYAMLEscapes(data)
	documents, err := parseDocuments(data)
	switch {
	case err != nil:
		return nil, syntaxError(data, err)
	case len(documents) == 0:
		return nil, errorAt(1, "the file is empty")
	case len(documents) > 1:
		return nil, errorAt(documents[1].Line, `a second document starts here: remove the "---" before it`)
	}
	if over := new(expandedSize).add(documents[0]); over != nil {
		return nil, errorAt(over.Line, "with its aliases written out, the file is over the limit of %d values or %d MiB", maxExpandedValues, maxExpandedMiB)
	}
	return documents[0], prepareMappings(documents[0])
}

// parseDocuments leaves out the empty ones, so a stray "---" does no harm.
func parseDocuments(data []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, slices.DeleteFunc(document.Content, isNull)...)
	}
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

var (
	parserPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	indentedWithTab = regexp.MustCompile(`^ *\t`)
	unquotedPattern = regexp.MustCompile(`[:\-\[,] *([>!]|\*\W)`)
)

// syntaxError finds the first line by which the text has this error. The parser itself names no line, or one near the
// start of the enclosing block. Its version 4 names the right one, but refuses a comment right after a bracket.
func syntaxError(data []byte, err error) error {
	lines := bytes.SplitAfter(data, []byte("\n"))
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, soFar := parseDocuments(bytes.Join(lines[:i+1], nil))
		return soFar != nil && soFar.Error() == err.Error()
	})
	// It looks like a space and reads as text, so the parser stumbles only on a later line.
	noBreakSpace := slices.IndexFunc(lines[:index+1], func(line []byte) bool { return bytes.Contains(line, []byte(":\u00a0")) })
	var hint string
	switch {
	case indentedWithTab.Match(lines[index]):
		hint = "; indent with spaces, not tabs"
	case unquotedPattern.Match(lines[index]):
		hint = "; put quotes around a value that starts with *, > or !"
	case noBreakSpace >= 0:
		hint = fmt.Sprintf("; line %d has a no-break space after a colon: use a plain space", noBreakSpace+1)
	}
	return errorAt(index+1, "not valid YAML: %.200s%s", parserPrefix.ReplaceAllString(err.Error(), ""), hint)
}

// expandedSize is the size of a document with its aliases written out.
type expandedSize struct{ values, bytes int }

// add counts a node and all below it. It returns the node that goes over a limit, or nil. An alias that holds itself does.
func (s *expandedSize) add(node *yaml.Node) *yaml.Node {
	s.values++
	s.bytes += len(node.Value)
	if s.values > maxExpandedValues || s.bytes > maxExpandedMiB<<20 || (node.Alias != nil && s.add(node.Alias) != nil) {
		return node
	}
	for _, child := range node.Content {
		if over := s.add(child); over != nil {
			return over
		}
	}
	return nil
}

// prepareMappings makes each mapping fit for the decoder.
func prepareMappings(node *yaml.Node) error {
	for _, child := range node.Content {
		if err := prepareMappings(child); err != nil {
			return err
		}
	}
	if node.Kind != yaml.MappingNode {
		return nil
	}
	joinMerges(node)
	return checkKeys(node)
}

// joinMerges turns several "<<" keys into one with a list, which is all that the decoder takes.
func joinMerges(node *yaml.Node) {
	var pairs, merge []*yaml.Node
	sources := &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			merge, sources.Content = []*yaml.Node{pair[0], sources}, append(sources.Content, itemsOf(pair[1])...)
		} else {
			pairs = append(pairs, pair...)
		}
	}
	node.Content = slices.Concat(pairs, merge)
}

// checkKeys stops at the first repeated key, where the decoder would collect a message for every pair of them.
func checkKeys(node *yaml.Node) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode || isNull(key):
			return errorAt(key.Line, "expected a key, found %s", kindOf(key))
		case repeated:
			return errorAt(key.Line, "%.80q is given twice, first on line %d", key.Value, first)
		case len(lines) == maxKeys:
			return errorAt(key.Line, "there are more keys than the limit of %d", maxKeys)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
