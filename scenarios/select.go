package scenarios

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

const (
	allSuites = "all"
	// clientSetting is that of a cell with a program to test.
	clientSetting report.Setting = "clients"
	// apiServiceSetting is that of a cell whose verdict is about an aggregated API server.
	apiServiceSetting report.Setting = "apiService"
)

// Select narrows the catalogue to some suites, and within them to the IDs that match a focus pattern.
// A pattern is an ID or a suite, in which * stands for any text. OptIn scenarios are left out unless the suite
// "all", a suite of only such, or a pattern asks for them. A pattern that starts with ! leaves out what it
// matches. A name that matches nothing is an error.
func Select(suites, focus []string) ([]Scenario, error) { return SelectFor(nil, suites, focus) }

// SelectFor is Select for a cell with these settings, which may bring default scenarios of their own.
// With "clients" it selects only from those that test a program, and with LiveSetting from those that are safe on a live cluster.
func SelectFor(settings []report.Setting, suites, focus []string) ([]Scenario, error) {
	catalogue := keep(Catalogue(), func(s Scenario) bool { return suits(s, settings) })
	namesClients := slices.ContainsFunc(slices.Concat(suites, focus), func(name string) bool {
		named, _, _ := strings.Cut(name, "/")
		return slices.ContainsFunc(Catalogue(), func(s Scenario) bool { return s.Requires(suite.Program) && s.Suite() == named })
	})
	if namesClients && !slices.Contains(settings, clientSetting) && !slices.Contains(settings, LiveSetting) {
		return nil, errors.New(`the client and controller scenarios need a program to test: use "watchmatrix client", or clients in a matrix file`)
	}
	var wanted, unwanted []string
	for _, pattern := range focus {
		if skipped, isSkip := strings.CutPrefix(pattern, "!"); !isSkip {
			wanted = append(wanted, pattern)
		} else if unwanted = append(unwanted, skipped); !slices.ContainsFunc(catalogue, func(s Scenario) bool { return matches(s, skipped) }) {
			return nil, fmt.Errorf("%q, which is to be skipped, matches none of %s", skipped, strings.Join(ids(catalogue), ", "))
		}
	}
	selected, err := selectFrom(catalogue, settings, suites, wanted)
	if selected = keep(selected, func(s Scenario) bool { return !matches(s, unwanted...) }); err == nil && len(selected) == 0 {
		err = errors.New("every scenario is skipped")
	}
	return selected, err
}

// suits tells whether a scenario has a meaning in a cell with these settings.
func suits(s Scenario, settings []report.Setting) bool {
	if slices.Contains(settings, LiveSetting) {
		return !s.Disruptive()
	}
	return !s.Requires(suite.Live) && s.Requires(suite.Program) == slices.Contains(settings, clientSetting)
}

func selectFrom(catalogue []Scenario, settings []report.Setting, suites, focus []string) ([]Scenario, error) {
	isDefault := func(s Scenario) bool {
		isSet := func(setting report.Setting) bool { return slices.Contains(settings, setting) }
		if len(s.DefaultWith) > 0 {
			return slices.ContainsFunc(s.DefaultWith, isSet)
		}
		return !s.OptIn && (!isSet(apiServiceSetting) || s.Covers(apiServiceSetting, report.RoleAggregated))
	}
	for _, suite := range suites {
		if names := suiteNames(catalogue); !slices.Contains(names, suite) {
			return nil, fmt.Errorf("unknown suite %q; the suites are %s", suite, strings.Join(names, ", "))
		}
	}
	all := slices.Contains(suites, allSuites)
	inSuites := keep(catalogue, func(s Scenario) bool { return all || len(suites) == 0 || slices.Contains(suites, s.Suite()) })
	if len(focus) == 0 {
		return keep(inSuites, func(s Scenario) bool {
			hasDefault := slices.ContainsFunc(inSuites, func(other Scenario) bool { return other.Suite() == s.Suite() && isDefault(other) })
			return isDefault(s) || all || len(suites) > 0 && !hasDefault
		}), nil
	}
	for _, pattern := range focus {
		if !slices.ContainsFunc(inSuites, func(s Scenario) bool { return matches(s, pattern) }) {
			return nil, fmt.Errorf("the focus %q matches no scenario; it takes an ID or a pattern such as \"watchlist/*\", out of %s",
				pattern, strings.Join(ids(inSuites), ", "))
		}
	}
	return keep(inSuites, func(s Scenario) bool { return matches(s, focus...) }), nil
}

func matches(s Scenario, patterns ...string) bool {
	// With no slash left, * crosses it too.
	flat := strings.NewReplacer("/", " ")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(flat.Replace(pattern), flat.Replace(string(s.ID)))
		return matched || pattern == s.Suite()
	})
}

func keep(list []Scenario, wanted func(Scenario) bool) []Scenario {
	return slices.DeleteFunc(slices.Clone(list), func(s Scenario) bool { return !wanted(s) })
}

func ids(list []Scenario) (ids []string) {
	for _, s := range list {
		ids = append(ids, string(s.ID))
	}
	return ids
}

func suiteNames(list []Scenario) (names []string) {
	for _, s := range list {
		if !slices.Contains(names, s.Suite()) {
			names = append(names, s.Suite())
		}
	}
	return append(names, allSuites)
}
