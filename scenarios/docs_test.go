package scenarios_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

//go:generate env UPDATE_DOCS=1 go test -count 1 -run TestTheDocsHaveTheCatalogue .

func TestTheDocsHaveTheCatalogue(t *testing.T) {
	const path = "../docs/scenarios.md"
	g := NewWithT(t)
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	table := regexp.MustCompile(`(?m)^\| ID \| Promise \|.*\n(\|.*\n)+`)
	if os.Getenv("UPDATE_DOCS") != "" {
		page = table.ReplaceAllLiteral(page, []byte(catalogueTable()))
		g.Expect(os.WriteFile(path, page, 0o644)).To(Succeed())
	}
	g.Expect(string(table.Find(page))).To(Equal(catalogueTable()), "run: go generate ./scenarios")
}

func catalogueTable() string {
	var table strings.Builder
	table.WriteString("| ID | Promise | Needs | Cost | Runs by default |\n|---|---|---|---|---|\n")
	for _, s := range scenarios.Catalogue() {
		byDefault := "yes"
		if s.OptIn {
			byDefault = "no"
		} else if len(s.DefaultWith) > 0 {
			byDefault = "with " + join(s.DefaultWith, " or ")
		}
		fmt.Fprintf(&table, "| %s | %s | %s | `%s` | %s |\n", s.ID, strings.TrimSuffix(s.Promise, "."), cmp.Or(join(s.Needs, ", "), "nothing"), s.Cost, byDefault)
	}
	return table.String()
}

func join[S ~string](words []S, separator string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "`" + string(word) + "`"
	}
	return strings.Join(quoted, separator)
}

func TestTheDocsNameEveryViolationAndCapability(t *testing.T) {
	g := NewWithT(t)
	var docs string
	for _, name := range []string{"scenarios", "clients", "controllers", "check"} {
		page, err := os.ReadFile("../docs/" + name + ".md")
		g.Expect(err).NotTo(HaveOccurred())
		docs += string(page)
	}
	for _, code := range scenarios.Violations() {
		g.Expect(docs).To(ContainSubstring("`%s`", code))
	}
	for _, scenario := range scenarios.Catalogue() {
		for _, capability := range scenario.Needs {
			g.Expect(docs).To(ContainSubstring("\n| `%s` |", capability))
		}
	}
}
