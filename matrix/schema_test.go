package matrix

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func compiledSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("matrix.schema.json")
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document any
	gomega.NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &document)).To(gomega.Succeed())
	return schema.Validate(document)
}

// properties are the keys that a schema allows, in any of its forms.
func properties(schema *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{}
	if schema != nil {
		maps.Copy(all, schema.Properties)
		for _, form := range slices.Concat(schema.AnyOf, []*jsonschema.Schema{schema.Ref, schema.Items2020}) {
			maps.Copy(all, properties(form))
		}
	}
	return all
}

// fileWith is a valid file but for the value at the path.
func fileWith(t *testing.T, path []string, value any) string {
	server := map[string]any{"kubernetes": []string{"1.33", "1.35.12", "1.36"}, "etcd": []string{"3.5.12", "3.5.21", "3.6"}}
	if path[len(path)-1] == "kcp" {
		server["kcp"] = "0.26.0"
	}
	if slices.Contains(path, "binaries") && path[len(path)-1] == "kcp" {
		delete(server, "kubernetes")
	}
	if strings.HasPrefix(path[len(path)-1], "kine") {
		server["kine"] = "0.17.6"
		delete(server, "etcd")
	}
	if slices.Contains(path, "upgrade") {
		server["kubernetes"] = "1.33"
	}
	if slices.Contains(path, "steps") {
		server["etcd"] = "3.5"
	}
	needed := map[string]map[string]any{
		"":            server,
		"include":     maps.Clone(server),
		"apiService":  {"install": "./install", "sample": "widget.yaml"},
		"clients":     {"name": "mine", "run": "./mine"},
		"knownIssues": {"scenario": "watchlist/stream", "violation": "stalled"},
	}
	needed["include"]["name"] = "included"
	if path[0] == "exclude" && server["kine"] != nil {
		server["etcd"] = "3.6"
	}
	for i, key := range slices.Backward(path) {
		parent := map[string]any{}
		maps.Copy(parent, needed[append([]string{""}, path...)[i]])
		parent[key] = value
		value = parent
	}
	text, err := json.Marshal(value)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return string(text)
}

// The reader lists its keys when it meets an unknown one, which lets the test walk both side by side.
func TestTheSchemaHasTheReadersKeysAndItsExamplesLoad(t *testing.T) {
	g := gomega.NewWithT(t)
	dir, root := t.TempDir(), compiledSchema(t)
	write(t, filepath.Join(dir, "bin", "server"), "", 0o700)
	accepted := regexp.MustCompile(`\(accepted: (.*)\)$`)

	var walk func(schema *jsonschema.Schema, path []string)
	walk = func(schema *jsonschema.Schema, path []string) {
		keys := properties(schema)
		for _, example := range schema.Examples {
			text := fileWith(t, path, example)
			g.Expect(parseFile(dir, []byte(text))).NotTo(gomega.BeEmpty(), text)
			g.Expect(validate(t, root, text)).To(gomega.Succeed(), text)
		}
		if len(keys) == 0 {
			g.Expect(schema.Examples).NotTo(gomega.BeEmpty(), "%v has no example", path)
			return
		}
		text := fileWith(t, slices.Concat(path, []string{"banana"}), 1)
		g.Expect(validate(t, root, text)).NotTo(gomega.Succeed(), text)
		_, err := parse(text)
		g.Expect(err).To(gomega.MatchError(gomega.MatchRegexp(accepted.String())))
		g.Expect(strings.Split(accepted.FindStringSubmatch(err.Error())[1], ", ")).To(gomega.Equal(slices.Sorted(maps.Keys(keys))), "%v", path)
		for key, child := range keys {
			walk(child, slices.Concat(path, []string{key}))
		}
	}
	walk(root, nil)
}

func TestTheSchemaAcceptsOurFiles(t *testing.T) {
	for _, path := range []string{"default.yaml", "testdata/v1.yaml"} {
		gomega.NewWithT(t).Expect(validate(t, compiledSchema(t), read(t, path))).To(gomega.Succeed(), path)
	}
}

func TestTheSchemaAndTheReaderRefuseAlike(t *testing.T) {
	g, schema := gomega.NewWithT(t), compiledSchema(t)
	for _, setting := range []string{
		"version: 2", "kcp: banana", "name: '--'", "name: " + strings.Repeat("a", maxNameLength+1), "progressNotify: 5",
		"etcdProxy: maybe", "aggregated: drop", "etcdMembers: 0", "etcdMembers: 8", "etcdArgs: " + numbered("--f%d", maxListItems+1),
		"upgrade: 3.6", "exclude: [{}]", "include: {etcd: 3.6}", "include: {kcp: 0.26}", "knownIssues: {scenario: a/b}",
	} {
		g.Expect(parse(oneCell+setting)).Error().To(gomega.HaveOccurred(), setting)
		g.Expect(validate(t, schema, oneCell+setting)).NotTo(gomega.Succeed(), setting)
	}
}
