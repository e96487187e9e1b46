package render

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Time      float64       `xml:"time,attr"`
	Failure   *junitMessage `xml:"failure"`
	Error     *junitMessage `xml:"error"`
	Skipped   *junitMessage `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

func junit(v view) ([]byte, error) {
	all := junitSuites{Name: "watchmatrix: " + v.Title}
	var ms int64
	for _, cell := range v.Cells {
		suite := newJUnitSuite(v, cell)
		for _, c := range suite.Cases {
			suite.count(c)
			all.count(c)
		}
		ms += cell.DurationMS
		all.Suites = append(all.Suites, suite)
	}
	all.Time = seconds(ms)
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s<!-- %s -->\n%s\n", xml.Header, resultfile.Signature, data), err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func seconds(ms int64) float64 { return float64(ms) / 1000 }

func newJUnitSuite(v view, cell *cellView) junitSuite {
	suite := junitSuite{Name: Clean(string(cell.ID)), junitCounts: junitCounts{Time: seconds(cell.DurationMS)}}
	if !cell.Started.IsZero() {
		suite.Timestamp = cell.Started.UTC().Format("2006-01-02T15:04:05")
	}
	facts := []fact{{v.Caveat(), v.Gaps}, {"watchmatrix", []string{v.Tool}}, {"WatchList", []string{cell.WatchList()}}}
	for _, f := range append(facts, cell.Provenance()...) {
		if value := strings.Join(f.Values, "; "); value != "" {
			suite.Properties = append(suite.Properties, junitProperty{f.Name, Clean(value)})
		}
	}
	for _, r := range cell.Results {
		suite.Cases = append(suite.Cases, newJUnitCase(r))
	}
	for _, r := range cell.unskippedUntested() {
		c := newJUnitCase(r)
		c.Name += " (untested)"
		suite.Cases = append(suite.Cases, c)
	}
	if cell.Forecast != nil {
		c := junitCase{Name: Clean("forecast " + cell.Forecast.To), Classname: className(cell.ID)}
		if trouble := (&junitMessage{Message: Clean(cell.ForecastTitle()), Text: cell.forecastTrouble()}); cell.Forecast.Verdict == report.Breaks {
			c.Failure = trouble
		} else if trouble.Text != "" {
			c.Error = trouble
		}
		suite.Cases = append(suite.Cases, c)
	}
	// An empty or all-green suite would pass for a good cell.
	if cell.OwnTrouble() != "" && !slices.ContainsFunc(cell.Results, resultView.isCutShort) {
		c := newJUnitCase(cell.asResult())
		c.Name = "cell"
		suite.Cases = append(suite.Cases, c)
	}
	return suite
}

// className has no dots, as Jenkins takes all before the last one for a Java package.
func className(cell report.CellID) string { return strings.ReplaceAll(Clean(string(cell)), ".", "_") }

func newJUnitCase(r resultView) junitCase {
	c := junitCase{
		Name: Clean(r.Name()), Classname: className(r.Cell.ID), Time: seconds(r.DurationMS),
		Output: cleanBlock(strings.Join(append(r.Tags(), r.Notes...), "\n")),
	}
	if r.isCutShort() {
		r = r.Cell.asResult()
	}
	if !r.isTrouble() {
		return c
	}
	firstLine, _, _ := strings.Cut(r.Message, "\n")
	message := &junitMessage{
		Message: Clean(words(" ", firstLine, bracketed(r.Mark()))),
		Type:    Clean(string(r.Violation)),
		Text:    plainBody(newFindings([]resultView{r})[0]),
	}
	switch r.Outcome {
	case report.Fail, report.Pass:
		c.Failure = message
	case report.Skip:
		c.Skipped = &junitMessage{Message: Clean(r.Message)}
	default:
		c.Error = message
	}
	return c
}

// plainBody is a finding as the terminal shows it, less its headline.
func plainBody(f finding) string {
	var t terminal
	t.findingBody(f)
	return t.String()
}
