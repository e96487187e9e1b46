package report

import (
	"fmt"
	"slices"
	"strings"
)

// The exit statuses that follow from a report.
const (
	ExitAsExpected = 0 // every result is as expected
	ExitUnexpected = 1 // an unexpected failure or pass; it outranks ExitUnjudged
	ExitUnjudged   = 3 // something could not be run or judged
)

// Verdict is what a report comes to.
type Verdict struct {
	ExitStatus int
	// Reason is one line that accounts for the status.
	Reason string
}

// Verdict judges the report's cells. With strict, a failure counts even if a known issue expected it, and so
// does whatever was asked for and not tested.
func (r Report) Verdict(strict bool) Verdict {
	verdict := r.verdictOnWhatRan(strict)
	switch untested := r.leftUntested(); {
	case untested == "":
	case verdict.ExitStatus != ExitAsExpected:
		verdict.Reason += "; a partial run, " + untested
	case strict:
		verdict = Verdict{ExitUnjudged, untested + " (--strict counts that)"}
	default:
		verdict.Reason = fmt.Sprintf("%s (--strict makes the exit status 3); in what ran, %s", untested, verdict.Reason)
	}
	return verdict
}

func (r Report) verdictOnWhatRan(strict bool) Verdict {
	t := r.tally()
	var unexpected []string
	add := func(n int, one, many string) { unexpected = append(unexpected, counted(n, one, many)...) }
	if r.Plan.Kind == KindCheck && !r.Plan.KnownIssues {
		add(t.unexpectedFailures+t.knownFailures, "failure", "failures")
	} else {
		add(t.unexpectedFailures, "unexpected failure", "unexpected failures")
		if strict {
			add(t.knownFailures, "known failure, which --strict counts", "known failures, which --strict counts")
		}
	}
	add(t.unexpectedPasses, "known issue that passed", "known issues that passed")
	add(t.forecasts[Breaks], "upgrade is forecast to break watches", "upgrades are forecast to break watches")
	unjudged := append(t.unjudged(), counted(t.forecasts[Unknown], "forecast is unknown", "forecasts are unknown")...)
	if r.Baseline != nil {
		unjudged = append(unjudged, counted(r.Baseline.nowSkipped(), "result of the baseline is now a skip", "results of the baseline are now skips")...)
		add(len(r.Baseline.Of(NewlyFailing)), "new failure since the baseline", "new failures since the baseline")
	}

	switch {
	case len(unexpected) > 0:
		return Verdict{ExitUnexpected, strings.Join(slices.Concat(unexpected, unjudged), "; ")}
	case len(unjudged) > 0:
		return Verdict{ExitUnjudged, strings.Join(unjudged, "; ")}
	case t.cells[Fail] > 0:
		parts := slices.Concat(t.counted(Pass, "%s passes", "%ss pass"), t.counted(Fail, "%s fails", "%ss fail"))
		return Verdict{ExitAsExpected, strings.Join(parts, ", ") +
			"; the exit status is 0 because every failure is a known issue (--strict makes it 1)"}
	default:
		return Verdict{ExitAsExpected, t.counted(Pass, "%s passes", "%ss pass")[0]}
	}
}

type tally struct {
	// noun is what a cell is called.
	noun                                                string
	cells                                               map[Outcome]int
	forecasts                                           map[Outlook]int
	knownFailures, unexpectedFailures, unexpectedPasses int
}

func (r Report) tally() tally {
	t := tally{noun: "cell", cells: map[Outcome]int{}, forecasts: map[Outlook]int{}}
	if r.Plan.Kind == KindCheck {
		t.noun = "cluster"
	}
	for _, cell := range r.Cells {
		if cell.Status == Missing {
			t.cells[Missing]++
			continue
		}
		t.cells[cell.Judge()]++
		if cell.Forecast != nil {
			t.forecasts[cell.Forecast.Verdict]++
		}
		for _, result := range cell.Results {
			switch {
			case result.Outcome == Fail && result.Expected:
				t.knownFailures++
			case result.Outcome == Fail:
				t.unexpectedFailures++
			case result.Outcome == Pass && !result.Expected:
				t.unexpectedPasses++
			}
		}
	}
	return t
}

func (t tally) unjudged() []string {
	if len(t.cells) == 0 {
		return []string{"no " + t.noun + " was run"}
	}
	return slices.Concat(
		t.counted(Error, "%s could not be run or judged", "%ss could not be run or judged"),
		t.counted(Missing, "planned %s is missing", "planned %ss are missing"),
	)
}

// counted words the number of cells with a status. The formats take the noun.
func (t tally) counted(status Outcome, one, many string) []string {
	return counted(t.cells[status], fmt.Sprintf(one, t.noun), fmt.Sprintf(many, t.noun))
}

// counted gives a phrase such as "2 cells pass", or none for zero.
func counted(n int, one, many string) []string {
	switch n {
	case 0:
		return nil
	case 1:
		return []string{"1 " + one}
	default:
		return []string{fmt.Sprintf("%d %s", n, many)}
	}
}
