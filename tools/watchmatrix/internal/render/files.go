package render

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Files writes the report as JSON, Markdown, HTML and JUnit XML into the folder of a resultdir.Dir.
func Files(dir string, r report.Report, options Options) error {
	v := newView(r, options)
	for _, file := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{resultfile.JSON, func() ([]byte, error) {
			data, err := json.MarshalIndent(r, "", "  ")
			return append(data, '\n'), err
		}},
		{resultfile.Markdown, func() ([]byte, error) {
			return fmt.Appendf(nil, "<!-- %s -->\n\n%s%s", resultfile.Signature, markdownSummary(v), markdownCells(v)), nil
		}},
		{resultfile.HTML, func() ([]byte, error) { return page(v) }},
		{resultfile.JUnit, func() ([]byte, error) { return junit(v) }},
	} {
		path := filepath.Join(dir, file.name)
		data, err := file.render()
		if err == nil {
			err = renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(dir))
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return nil
}
