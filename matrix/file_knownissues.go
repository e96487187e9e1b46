package matrix

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/internal/yamlfile"
)

func knownIssuesInto(issues *[]KnownIssue) yamlfile.Reader {
	return yamlfile.Append(issues, maxListItems, func(item yamlfile.Value) ([]KnownIssue, error) {
		return readKnownIssue(item, func(k *KnownIssue) yamlfile.Fields { return yamlfile.Fields{"when": yamlfile.Mapping(k.When.fields())} })
	})
}

// readKnownIssue gives an issue for each scenario that the item names. narrowing gives the keys that say where it applies.
func readKnownIssue(item yamlfile.Value, narrowing func(*KnownIssue) yamlfile.Fields) ([]KnownIssue, error) {
	var issue KnownIssue
	var scenarios []string
	fields := narrowing(&issue)
	maps.Copy(fields, yamlfile.Fields{
		"scenario":  listInto(&scenarios, parseScenarioPatterns),
		"violation": yamlfile.Scalar(&issue.Violation, func(text string) (string, error) { return strings.ToLower(text), nil }),
		"cause":     yamlfile.Scalar(&issue.Cause, func(text string) (string, error) { return text, nil }),
		"link":      yamlfile.Scalar(&issue.Link, parseLink),
	})
	switch err := item.Read(fields); {
	case err != nil:
		return nil, err
	case len(scenarios) == 0:
		return nil, item.Errorf(`there is no "scenario": name the one that fails, such as watchlist/stream`)
	case issue.Violation == "":
		return nil, item.Errorf(`there is no "violation": give the code that the failure has in the report, such as lost-event`)
	}
	issues := make([]KnownIssue, len(scenarios))
	for i, scenario := range scenarios {
		issues[i] = issue
		issues[i].Scenario = scenario
	}
	return issues, nil
}

func (w *Condition) observedFields() yamlfile.Fields {
	return yamlfile.Fields{"kubernetes": rangeInto(&w.Kubernetes), "kcp": rangeInto(&w.KCP), "etcd": rangeInto(&w.Etcd), "gates": w.readGates}
}

func (w *Condition) fields() yamlfile.Fields {
	fields := w.observedFields()
	maps.Copy(fields, yamlfile.Fields{
		"kine":                  rangeInto(&w.Kine),
		"watchCache":            yamlfile.Scalar(&w.WatchCache, parseOptionalBool),
		"etcdProxy":             yamlfile.Scalar(&w.EtcdProxy, parseOptionalBool),
		"etcdAuth":              yamlfile.Scalar(&w.EtcdAuth, parseOptionalBool),
		"progressNotifyAtLeast": yamlfile.Scalar(&w.ProgressNotifyAtLeast, ParseProgressInterval),
	})
	return fields
}

func (w *Condition) readGates(value yamlfile.Value) error {
	gates, err := value.Entries()
	if err != nil || len(gates) == 0 {
		return err
	}
	w.Gates = map[string]bool{}
	for _, gate := range gates {
		var on bool
		if err := yamlfile.Scalar(&on, yamlfile.ParseBool)(gate); err != nil {
			return err
		}
		w.Gates[gate.Key()] = on
	}
	return nil
}

func parseOptionalBool(text string) (*bool, error) {
	value, err := yamlfile.ParseBool(text)
	return &value, err
}

// rangeInto takes a range, or a list of which any may hold.
func rangeInto(into *Range) yamlfile.Reader {
	return func(value yamlfile.Value) error {
		var alternatives []string
		if err := listInto(&alternatives, parseRanges)(value); err != nil {
			return err
		}
		if len(alternatives) == 0 {
			return value.Errorf("the list is empty: name versions, or leave the key out for any")
		}
		*into = Range(strings.Join(alternatives, " || "))
		if _, err := semver.NewConstraint(string(*into)); err != nil {
			return value.Errorf("%w", err)
		}
		return nil
	}
}

func parseRanges(text string) ([]string, error) {
	normal := strings.ToLower(text)
	// "1.33, 1.34" means either, as on an axis. As one range it would mean both, and so nothing.
	words := splitList(normal)
	if _, err := parseEach(words, ParseVersion); err == nil && len(words) > 0 {
		return words, nil
	}
	if _, err := semver.NewConstraint(normal); err != nil {
		return nil, fmt.Errorf(`%.80q is not a range of versions: write one such as "1.33", "<3.5.13" or ">=1.32 <1.35 || 1.36"`, text)
	}
	return []string{normal}, nil
}

func parseScenarioPatterns(list string) ([]string, error) {
	patterns, err := parseWords(list)
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || !strings.Contains(pattern, "/") {
			return nil, fmt.Errorf("%.80q is not a scenario: write SUITE/NAME, or a pattern such as watchlist/*", pattern)
		}
	}
	return patterns, err
}

// parseLink takes web addresses only, as reports make it a link to click.
func parseLink(text string) (string, error) {
	link, err := url.Parse(text)
	if err != nil || (link.Scheme != "https" && link.Scheme != "http") || link.Host == "" {
		return "", fmt.Errorf("%.80q is not a link: write an address that starts with https://", text)
	}
	return text, nil
}
