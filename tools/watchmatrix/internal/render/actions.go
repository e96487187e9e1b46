package render

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// summaryLimit is the size past which GitHub drops a step's summary.
const summaryLimit = 1 << 20

// Actions writes an annotation for each cause to w, and adds the report to the step summary, if there is one.
func Actions(w io.Writer, summaryPath string, r report.Report, options Options) error {
	v := newView(r, options)
	if _, err := io.WriteString(w, annotations(v)); err != nil {
		return fmt.Errorf("printing annotations: %w", err)
	}
	if summaryPath == "" {
		return nil
	}
	file, err := os.OpenFile(summaryPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = file.WriteString(stepSummary(v))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing the step summary: %w", err)
	}
	return nil
}

func stepSummary(v view) string {
	const rest = "\n\nThe rest is too long for this page: see " + resultfile.HTML + ".\n"
	summary := markdownSummary(v)
	if whole := summary + markdownCells(v); len(whole) <= summaryLimit {
		return whole
	}
	summary = summary[:min(len(summary), summaryLimit-len(rest))]
	return summary[:strings.LastIndexByte(summary, '\n')] + rest
}

func annotations(v view) string {
	var b strings.Builder
	inMessage := strings.NewReplacer("%", "%25", "\n", "%0A")
	inTitle := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	annotate := func(level, title, message string) {
		fmt.Fprintf(&b, "::%s title=%s::%s\n", level, inTitle.Replace(Clean(title)), inMessage.Replace(strings.TrimSpace(message)))
	}
	// GitHub shows ten annotations of a level, so what turned the run red comes first.
	if v.Baseline != nil {
		for _, group := range xslices.Filter(v.Baseline.Groups, func(g changeGroup) bool { return g.Tone == report.Fail }) {
			annotate("error", group.Title, cleanBlock(strings.Join(group.Lines, "\n")))
		}
	}
	for _, cell := range v.Cells {
		if trouble := cell.forecastTrouble(); trouble != "" {
			annotate("error", "Forecast for "+cell.Label(), trouble)
		}
	}
	for _, f := range v.Findings {
		level := "error"
		if f.IsKnown() && !v.Strict {
			level = "warning"
		}
		annotate(level, words(" ", f.Badge(), f.Title(), bracketed(f.Mark())), plainBody(f))
	}
	return b.String()
}
