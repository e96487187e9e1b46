package textfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/textfile"
)

func read(t *testing.T, content string) ([]byte, error) {
	path := filepath.Join(t.TempDir(), "file")
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return textfile.Read(path, 1)
}

func TestAByteOrderMarkGivesTheEncoding(t *testing.T) {
	for _, content := range []string{"né", "\ufeffné", "\xff\xfen\x00\xe9\x00", "\xfe\xff\x00n\x00\xe9"} {
		NewWithT(t).Expect(read(t, content)).To(BeEquivalentTo("né"), "%q", content)
	}
}

func TestAFileMayBeAsLargeAsTheLimit(t *testing.T) {
	g := NewWithT(t)
	g.Expect(read(t, strings.Repeat("a", 1<<20))).To(HaveLen(1 << 20))
	g.Expect(read(t, strings.Repeat("a", 1<<20+1))).Error().To(MatchError(HaveSuffix("file: it is larger than the limit of 1 MiB")))
	g.Expect(textfile.Read("/dev/zero", 1)).Error().To(MatchError(ContainSubstring("larger than the limit")))
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(textfile.Read(filepath.Join(dir, "missing"), 1)).Error().To(MatchError(fs.ErrNotExist))
	g.Expect(textfile.Read(dir, 1)).Error().To(MatchError(ContainSubstring(dir + ": is a directory")))
}
