package specs

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// In a name, ~ stands for Background, ! for Disruptive and + for SideBySide. Brackets hold what runs beside a batch.
func TestArrange(t *testing.T) {
	names := func(b *batch) (text string) {
		for _, s := range b.list {
			text += string(s.ID)
		}
		return text
	}
	for given, want := range map[string]string{
		"a~ b c~ d":       "b[a~c~] d[a~c~] a~[a~c~] c~[a~c~]",
		"a~ b c! d~ e":    "b[a~] a~[a~] c![] e[d~] d~[d~]",
		"a~ b a~ b":       "b[a~] a~[a~] b[a~] a~[a~]",
		"a!+ b!+ a!+ b!+": "a!+b!+[] a!+b!+[]",
	} {
		var list []scenarios.Scenario
		for name := range strings.FieldsSeq(given) {
			list = append(list, scenarios.Scenario{
				ID:         report.ScenarioID(name),
				Background: strings.Contains(name, "~"), Disruptive: strings.Contains(name, "!"), SideBySide: strings.Contains(name, "+"),
			})
		}
		var got []string
		for _, b := range arrange(list) {
			text := names(b) + "["
			for _, other := range b.beside {
				text += names(other)
			}
			got = append(got, text+"]")
		}
		NewWithT(t).Expect(strings.Join(got, " ")).To(Equal(want), given)
	}
}
