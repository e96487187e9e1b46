package violation

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The tests of the causes and of the docs go by All, so a code that it leaves out would escape them.
func TestAllListsEveryCode(t *testing.T) {
	g := NewWithT(t)
	var declared []report.Violation
	files, _ := filepath.Glob("*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		g.Expect(err).NotTo(HaveOccurred())
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				if text, ok := spec.Values[0].(*ast.BasicLit); ok && text.Kind == token.STRING {
					code, _ := strconv.Unquote(text.Value)
					declared = append(declared, report.Violation(code))
				}
			}
		}
	}
	g.Expect(All()).To(ConsistOf(declared))
}
