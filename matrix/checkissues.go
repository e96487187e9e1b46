package matrix

import (
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/internal/yamlfile"
)

// LoadKnownIssues reads the known issues of live clusters: a list, by itself or under the key knownIssues.
func LoadKnownIssues(path string) ([]KnownIssue, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the known issues: %w", err)
	}
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	var issues []KnownIssue
	list := yamlfile.Append(&issues, maxListItems, func(item yamlfile.Value) ([]KnownIssue, error) {
		return readKnownIssue(item, (*KnownIssue).liveFields)
	})
	if root.IsList() {
		return issues, list(root)
	}
	if err := checkFileVersion(root); err != nil {
		return nil, err
	}
	return issues, root.Read(yamlfile.Fields{"knownIssues": list, "version": yamlfile.Ignore})
}

// liveFields leave out the conditions on how a cell was started, which a live cluster does not tell.
func (k *KnownIssue) liveFields() yamlfile.Fields {
	return yamlfile.Fields{
		"context":  yamlfile.Scalar(&k.Context, func(text string) (string, error) { return text, nil }),
		"resource": yamlfile.Scalar(&k.Resource, func(text string) (string, error) { return strings.ToLower(text), nil }),
		"when":     yamlfile.Mapping(k.When.observedFields()),
	}
}

// AppliesTo tells whether a known issue of live clusters is about this context and resource, on such servers.
func (k KnownIssue) AppliesTo(context, resource string, observed Observed) bool {
	return (k.Context == "" || k.Context == context) && (k.Resource == "" || k.Resource == resource) && k.When.holds(Cell{}, observed)
}
