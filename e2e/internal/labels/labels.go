// Package labels gives a scenario its Ginkgo labels, and reads a label filter for the opt-in scenarios that it asks for.
package labels

import (
	"regexp"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

const optIn = "opt-in"

// IsOptIn tells whether a cell with no further settings runs the scenario only when it is asked for.
func IsOptIn(s scenarios.Scenario) bool { return s.OptIn || len(s.DefaultWith) > 0 }

// Of gives the scenario's suite, its cost and its needs, and whether it is opt-in.
func Of(s scenarios.Scenario) []string {
	labels := []string{s.Suite(), "cost:" + s.Cost.String()}
	for _, need := range s.Needs {
		labels = append(labels, "needs:"+string(need))
	}
	if IsOptIn(s) {
		labels = append(labels, optIn)
	}
	return labels
}

// Offered gives the scenarios that Ginkgo may then filter: the default ones, and each opt-in one with a label that the
// filter names and no default one has. A filter such as "!storage" matches opt-in scenarios too, but asks for none.
func Offered(all []scenarios.Scenario, filter string) []scenarios.Scenario {
	var common []string
	for _, s := range all {
		if !IsOptIn(s) {
			common = append(common, Of(s)...)
		}
	}
	words := regexp.MustCompile(`[\w-]+`).FindAllString(strings.ToLower(filter), -1)
	asks := func(label string) bool {
		// A filter may name a label set's key and value apart, as in "cost: containsAny servers".
		key, value, isSet := strings.Cut(label, ":")
		return !slices.Contains(common, label) && slices.Contains(words, key) && (!isSet || slices.Contains(words, value))
	}
	return slices.DeleteFunc(slices.Clone(all), func(s scenarios.Scenario) bool { return IsOptIn(s) && !slices.ContainsFunc(Of(s), asks) })
}
