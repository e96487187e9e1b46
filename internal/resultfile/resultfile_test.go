package resultfile_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
)

type counted struct {
	resultfile.Header
	Count int `json:"count"`
}

func TestAWrittenFileIsSignedAndReadsBack(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "file.json")
	g.Expect(resultfile.Write(path, &counted{Count: 3})).To(Succeed())
	var read counted
	g.Expect(resultfile.Read(path, &read)).To(Succeed())
	g.Expect(read).To(Equal(counted{resultfile.Header{Origin: resultfile.Signature, SchemaVersion: 1}, 3}))
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		`{"count": "three", "schemaVersion": 2}`: "has schema version 2",
		`{"count": "three", "schemaVersion": 1}`: "is cut off or damaged",
		`{"schemaVersion": 1, "cou`:              "is cut off or damaged",
		`{"count": 3}`:                           "is not a watchmatrix result",
	} {
		NewWithT(t).Expect(resultfile.Decode("a.json", []byte(text), new(counted))).To(MatchError(HavePrefix("a.json "+want)), text)
	}
}
