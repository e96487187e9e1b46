package cluster

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	aConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	aTestStep  = "{apiVersion: kuttl.dev/v1beta1, kind: TestStep, "
)

func workloadOf(t *testing.T, files map[string]string) ([]scenarios.Step, error) {
	dir := t.TempDir()
	for name, text := range files {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
	}
	return readWorkload(dir, ".")
}

func TestAKuttlFolderIsAWorkload(t *testing.T) {
	NewWithT(t).Expect(workloadOf(t, map[string]string{
		"last.yml": aConfigMap, "10-delete.yaml": aTestStep + "delete: [{apiVersion: v1, kind: ConfigMap, name: a}]}", "2-create.YAML": aConfigMap,
		"2-assert.yaml": aConfigMap, "10-errors.yaml": aConfigMap, "._2-create.yaml": "\x00", "README.md": "steps",
	})).To(HaveExactElements(
		And(HaveField("Name", "2-create.YAML"), HaveField("Apply", HaveLen(1))),
		And(HaveField("Name", "10-delete.yaml"), HaveField("Apply", BeEmpty()), HaveField("Delete", ConsistOf(HaveField("GetName()", "a")))),
		HaveField("Name", "last.yml"),
	))
}

func TestAMistakeInAWorkloadNamesItsFile(t *testing.T) {
	for text, message := range map[string]string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}": "needs an apiVersion, a kind and a name",
		aTestStep + "delete: [{apiVersion: v1, kind: ConfigMap}]}":       "needs an apiVersion, a kind and a name",
		aTestStep + "commands: [{command: ls}]}":                         `unknown field "commands"`,
		"":                                                               "holds no object",
	} {
		_, err := workloadOf(t, map[string]string{"1.yaml": aConfigMap, "2.yaml": text})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("2.yaml"), ContainSubstring(message))))
	}
}
