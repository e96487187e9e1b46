package report_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func compileSchema(g Gomega) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("report.schema.json")
	g.Expect(err).NotTo(HaveOccurred())
	return schema
}

func validate(g Gomega, schema *jsonschema.Schema, text string) error {
	var value any
	g.Expect(json.Unmarshal([]byte(text), &value)).To(Succeed())
	return schema.Validate(value)
}

func TestSchemaDescribesExactlyTheTypes(t *testing.T) {
	g := NewWithT(t)
	walk := schemaWalk{g, map[string][]string{}}
	walk.match("Report", reflect.TypeFor[report.Report](), compileSchema(g))

	declared := declaredConstants(g)
	g.Expect(declared).To(HaveKey("Outcome"))
	for name, values := range declared {
		g.Expect(slices.Compact(slices.Sorted(slices.Values(walk.enums[name])))).To(ConsistOf(values), name)
	}
}

type schemaWalk struct {
	Gomega
	// enums are the values that the schema allows for each Go type.
	enums map[string][]string
}

func (w schemaWalk) match(where string, typ reflect.Type, schema *jsonschema.Schema) {
	switch {
	case schema.Ref != nil:
		w.match(where, typ, schema.Ref)
	case schema.AnyOf != nil:
		for _, choice := range schema.AnyOf {
			w.match(where, typ, choice)
		}
	case schema.Enum != nil:
		for _, value := range schema.Enum.Values {
			w.enums[typ.Name()] = append(w.enums[typ.Name()], value.(string))
		}
	case schema.Const != nil:
		w.Expect(*schema.Const).To(BeEquivalentTo(json.Number(strconv.Itoa(resultfile.SchemaVersion))), where)
	case typ.Kind() == reflect.Pointer:
		w.match(where, typ.Elem(), schema)
	case typ == reflect.TypeFor[time.Time]():
		w.Expect(schema.Format).To(HaveField("Name", "date-time"), where)
	case typ.Kind() == reflect.Struct:
		w.matchFields(where, typ, schema)
	case typ.Kind() == reflect.Slice:
		w.match(where, typ.Elem(), schema.Items2020)
	case typ.Kind() == reflect.Map:
		w.match(where, typ.Elem(), schema.AdditionalProperties.(*jsonschema.Schema))
	default:
		w.Expect(schema.Types.ToStrings()).To(ConsistOf(map[reflect.Kind]string{
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
		}[typ.Kind()]), where)
	}
}

func (w schemaWalk) matchFields(where string, typ reflect.Type, schema *jsonschema.Schema) {
	fields := map[string]reflect.Type{}
	if typ == reflect.TypeFor[report.Plan]() {
		fields["alwaysStrict"] = reflect.TypeFor[bool]() // it is written from the kind
	}
	var required []string
	for _, field := range reflect.VisibleFields(typ) {
		if field.Anonymous || field.Tag.Get("json") == "-" {
			continue
		}
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",omit")
		if fields[name] = field.Type; !optional {
			required = append(required, name)
		}
	}
	w.Expect(slices.Sorted(maps.Keys(schema.Properties))).To(Equal(slices.Sorted(maps.Keys(fields))), where)
	w.Expect(schema.Required).To(ConsistOf(required), where)
	for name, typ := range fields {
		w.match(where+"."+name, typ, schema.Properties[name])
	}
}

// declaredConstants reads the values of each enumeration from the source, which reflection cannot.
func declaredConstants(g Gomega) map[string][]string {
	paths, err := filepath.Glob("*.go")
	g.Expect(err).NotTo(HaveOccurred())
	values := map[string][]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		g.Expect(err).NotTo(HaveOccurred())
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				typ, named := spec.Type.(*ast.Ident)
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && named {
					values[typ.Name] = append(values[typ.Name], strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
	return values
}

func TestAnyReportFitsTheSchema(t *testing.T) {
	g := NewWithT(t)
	schema := compileSchema(g)
	for seed := range 100 {
		cells := anyCells().Example(seed)
		r := report.New(planOf(cells...), cells[1:]...)
		r.Baseline = report.Diff(reportOf(anyCells().Example(seed+1)...), r)
		g.Expect(validate(g, schema, asJSON(g, r))).To(Succeed(), "seed %d", seed)
	}
	spoiled := strings.Replace(asJSON(g, reportOf(cellOf("a", passed()))), `"outcome":"pass"`, `"outcome":"missing"`, 1)
	g.Expect(validate(g, schema, spoiled)).To(MatchError(ContainSubstring("/cells/0/results/0/outcome")))
}
