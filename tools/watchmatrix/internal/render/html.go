package render

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// page renders one file that needs no network and runs no script.
func page(v view) ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{
		"signature": func() string { return resultfile.Signature },
		"style":     func() template.CSS { return template.CSS(pageStyle) },
		// html/template escapes markup; these deal with control characters.
		"line":      func(text any) string { return Clean(fmt.Sprint(text)) },
		"lines":     cleanBlock,
		"plural":    plural,
		"isWebLink": isWebLink,
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.Execute(&b, v)
	return b.Bytes(), err
}

// Headline answers the reader's question, and claims no more than was run.
func (v view) Headline() string {
	passing := len(xslices.Filter(v.Cells, func(c *cellView) bool { return c.Status == report.Pass }))
	share := fmt.Sprintf("%d of %s", passing, plural(len(v.Cells), "cell"))
	switch {
	case v.Kind == report.KindClient:
		return "The program survives every fault that was tried in " + share
	case v.IsCheck():
		return v.checkHeadline()
	case len(v.Gaps) == 0:
		return "LIST and WATCH keep their promises in " + share
	default:
		return "What ran passes in " + share
	}
}

// Observed gives the versions that ran in the cell.
func (c *cellView) Observed() string { return words(" × ", c.server().Observed, c.Etcd.Observed) }

// timeline is a result's evidence laid out for drawing: a lane for each kind of moment.
type timeline struct {
	Lanes    []lane
	Moments  []moment
	Omitted  int
	From, To string
	// Zero is where time is counted from, and Origin what happened there.
	Zero, Origin string
}

type lane struct {
	Name    string
	Moments []moment
}

type moment struct {
	report.Moment
	// X is a percentage of the width, so that the drawing fits any screen while its text keeps its size.
	X, At string
}

func (r resultView) Timeline() *timeline {
	if r.Evidence == nil || len(r.Evidence.Timeline) == 0 {
		return nil
	}
	from, to := 0.0, 1.0
	for _, m := range r.Evidence.Timeline {
		from, to = min(from, m.AtMS), max(to, m.AtMS)
	}
	x := func(ms float64) string { return fmt.Sprintf("%.1f%%", 100*(ms-from)/(to-from)) }
	t := &timeline{Omitted: r.Evidence.Omitted, From: duration(from), To: duration(to), Zero: x(0), Origin: "request"}
	if r.Part == report.RoleClient {
		t.Origin = "fault"
	}
	for _, m := range r.Evidence.Timeline {
		t.Moments = append(t.Moments, moment{m, x(m.AtMS), duration(m.AtMS)})
	}
	// An empty lane is evidence too: no event came, or no bookmark.
	for _, kind := range []report.MomentKind{report.MomentRequest, report.MomentWrite, report.MomentEvent, report.MomentBookmark, report.MomentError} {
		t.Lanes = append(t.Lanes, lane{string(kind), xslices.Filter(t.Moments, func(m moment) bool { return m.Kind == kind })})
	}
	return t
}
