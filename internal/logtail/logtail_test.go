package logtail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestQuote(t *testing.T) {
	g := NewWithT(t)
	const test = "--- FAIL: TestMine\r\n    mine_test.go:7: got 404\n\nFAIL\n"
	g.Expect(Quote("it", test)).To(Equal("the end of it:\n  --- FAIL: TestMine\n      mine_test.go:7: got 404\n  FAIL"))
	g.Expect(QuoteServer("it", test)).To(Equal("the end of it:\n  --- FAIL: TestMine\n  FAIL"))
	g.Expect(Quote("it", "\n")).To(Equal("it logged nothing"))
	g.Expect(Quote("it", "panic: old\npanic: new\n"+strings.Repeat("x\n", 99))).To(
		Equal("the end of it:\n  panic: new\n  …" + strings.Repeat("\n  x", shownLines)))
	g.Expect(Quote("etcd", `{"level":"fatal","msg":"no space"}`+strings.Repeat("\nx", 99))).To(ContainSubstring("no space"))
	g.Expect(Quote("it", "a"+strings.Repeat("é", 999))).To(MatchRegexp(`^the end of it:\n  aé{99} … é{100}$`))
}

func TestReadKeepsToTheOffsetAndToItsLimit(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "log")
	g.Expect(Read(path, 0)).To(BeEmpty())
	g.Expect(os.WriteFile(path, []byte(strings.Repeat("x", readBytes)+"end"), 0o600)).To(Succeed())
	g.Expect(Read(path, readBytes)).To(Equal("end"))
	g.Expect(Read(path, 0)).To(And(HaveLen(readBytes), HaveSuffix("end")))
}
