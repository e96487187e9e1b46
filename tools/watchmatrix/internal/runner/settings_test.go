package runner

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestEverySettingIsExercisedBySomeScenario(t *testing.T) {
	for _, setting := range matrix.Settings() {
		if !slices.ContainsFunc(scenarios.Catalogue(), func(s scenarios.Scenario) bool { return s.Covers(setting.Key, setting.Component) }) {
			t.Errorf("no scenario exercises %s: name it in one, or give it the component that it changes", setting.Key)
		}
	}
}

// A field with no row would be neither refused by a backend nor missed in a report.
func TestEveryFieldOfACellIsASettingThatSomeBackendSupports(t *testing.T) {
	// e2e.Start reads the two versions back from the running servers. The rest change no server.
	notSettings := []string{"Kubernetes", "Etcd", "Name", "Suites", "Focus", "KnownIssues"}
	// The folder of a front's line means nothing without the line.
	const frontDir = "Cell.Front.Dir"
	stock := matrix.Default()[0]
	cell := stock
	var visit func(name string, field reflect.Value)
	visit = func(name string, field reflect.Value) {
		defer func() { cell = stock }()
		switch {
		case name == frontDir:
			return
		case field.Type() == reflect.TypeFor[matrix.Version]():
			field.Set(reflect.ValueOf(stock.Etcd))
		case field.Type() == reflect.TypeFor[matrix.APIService]():
			// Its fields are one setting, and mean nothing apart.
			field.Set(reflect.ValueOf(matrix.APIService{Run: "x", Sample: "../../../../e2e/examples/apiservice/note.yaml"}))
		case field.Kind() == reflect.Struct:
			for member, value := range field.Fields() {
				if name != "Cell" || !slices.Contains(notSettings, member.Name) {
					visit(name+"."+member.Name, value)
				}
			}
			return
		case field.Kind() == reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case field.Kind() == reflect.String:
			field.SetString("x")
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 2, 2))
		default:
			field.SetInt(1)
		}
		g := gomega.NewWithT(t)
		g.Expect(cell.Asked()).NotTo(gomega.BeEmpty(), "%s needs a row in the table of settings", name)
		if strings.Contains(name, "Kine") {
			cell.Etcd, cell.Kine = matrix.Version{}, stock.Etcd
		}
		g.Expect(e2e.Validate(cell, e2e.Auto)).To(gomega.Succeed(), name)
	}
	visit("Cell", reflect.ValueOf(&cell).Elem())
}
