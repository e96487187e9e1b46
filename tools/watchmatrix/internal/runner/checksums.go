package runner

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
)

const (
	// maxConfigBytes is the size up to which a file is searched for the names of others.
	maxConfigBytes = 1 << 20
	// maxNesting covers an admission configuration, which names a plugin's, which names a kubeconfig, which names a key.
	maxNesting = 3
)

var pathPattern = regexp.MustCompile(`[^\s"'=:,;{}\[\]()]+`)

// checksums holds that of each file by its path, as many cells share a binary.
type checksums map[string]string

// ofInputs gives the checksums of watchmatrix itself, of the cell's own binaries, and of the files that its flags name.
func (c checksums) ofInputs(cell matrix.Cell) map[string]string {
	var own map[string]string
	named, _ := json.Marshal(cell.Binaries) // it is only strings
	_ = json.Unmarshal(named, &own)
	self, _ := os.Executable() // without it, no worker starts
	files := map[string][]string{"watchmatrix": {self}}
	for key, path := range own {
		files["binaries."+key] = []string{path}
	}
	for _, flag := range slices.Concat(cell.APIServerArgs, cell.EtcdArgs, cell.KineArgs) {
		name, value, _ := strings.Cut(flag, "=")
		files[name] = slices.Concat(files[name], []string{value}, pathPattern.FindAllString(value, -1))
		if strings.HasSuffix(name, "-dir") {
			entries, _ := os.ReadDir(value)
			for _, entry := range entries {
				files[name] = append(files[name], filepath.Join(value, entry.Name()))
			}
		}
	}

	inputs := map[string]string{}
	for name, paths := range files {
		sums := xslices.Map(withNamedFiles(paths), c.of)
		if len(sums) == 1 {
			inputs[name] = sums[0]
		} else if len(sums) > 1 {
			inputs[name] = digest.FromString(strings.Join(sums, " ")).String()
		}
	}
	return inputs
}

// withNamedFiles gives those of the paths that are files, and the files that these name in turn, as a configuration
// or a wrapper script does. A word that only happens to be a file's name costs at most a needless run.
func withNamedFiles(paths []string) (files []string) {
	seen := map[string]bool{}
	for range 1 + maxNesting {
		var named []string
		for _, path := range paths {
			if path = filepath.Clean(path); seen[path] {
				continue
			}
			seen[path] = true
			// What lies in /proc has no size, and may never end.
			info, err := os.Stat(path)
			if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
				continue
			}
			if files = append(files, path); info.Size() <= maxConfigBytes {
				named = append(named, pathsIn(path)...)
			}
		}
		paths = named
	}
	return files
}

// pathsIn takes each word of a text file for a path, from the working folder and from the file's own.
func pathsIn(file string) (paths []string) {
	text, err := os.ReadFile(file)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil
	}
	for _, word := range pathPattern.FindAllString(string(text), -1) {
		paths = append(paths, word, filepath.Join(filepath.Dir(file), word))
	}
	return paths
}

// of is empty for a file that cannot be read. The cell that needs it then says why.
func (c checksums) of(path string) string {
	if _, known := c[path]; known {
		return c[path]
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if sum, err := digest.FromReader(file); err == nil {
		c[path] = sum.String()
	}
	return c[path]
}
