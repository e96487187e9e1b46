package report

import "slices"

// Severity orders results. A result that does not apply comes before a pass, as a type may be served by only some API
// servers, and any other skip after it, as it leaves something untested. A new failure comes after a known one.
func (r Result) Severity() int {
	order := []Outcome{Pass, Skip, Error, Fail}
	switch {
	case r.Inapplicable:
		return -1
	case r.Outcome == Fail && !r.Expected:
		return len(order)
	}
	return slices.Index(order, r.Outcome)
}

// Worst is the first of the most severe results. There must be one.
func Worst(results []Result) Result {
	return slices.MaxFunc(results, func(a, b Result) int { return a.Severity() - b.Severity() })
}
