package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/watchmatrix/watchmatrix/internal/textfile"
)

// LoadKnownIssues reads the known issues of live clusters: a list, by itself or under the key knownIssues.
func LoadKnownIssues(path string) ([]KnownIssue, error) {
	data, err := textfile.Read(path, maxFileMiB)
	if err != nil {
		return nil, fmt.Errorf("reading the known issues: %w", err)
	}
	issues, err := parseIssuesFile(data, parseLiveIssue)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return issues, nil
}

type issuesFileKeys[Item any] struct {
	Version     scalar     `yaml:"version"`
	KnownIssues list[Item] `yaml:"knownIssues"`
}

func parseIssuesFile[Item any](data []byte, parse func(Item) ([]KnownIssue, error)) (issues []KnownIssue, err error) {
	var file mapping[issuesFileKeys[Item]]
	root, err := parseDocument(data)
	switch {
	case err != nil:
	case root.Kind == yaml.SequenceNode:
		err = decode(root, &file.keys.KnownIssues)
	default:
		err = cmp.Or(checkFileVersion(root), decode(root, &file))
	}
	if err != nil {
		return nil, err
	}
	err = addItems(&issues, file.keys.KnownIssues, maxListItems, parse)
	return issues, err
}

// issueKeys are those that every known issue has.
type issueKeys struct {
	Scenario  list[scalar] `yaml:"scenario"`
	Violation scalar       `yaml:"violation"`
	Cause     scalar       `yaml:"cause"`
	Link      scalar       `yaml:"link"`
}

// complete gives a copy of the issue for each scenario that the keys name.
func (k issueKeys) complete(issue KnownIssue, line int) (issues []KnownIssue, err error) {
	var scenarios []string
	issue.Violation, issue.Cause = strings.ToLower(k.Violation.text), k.Cause.text
	switch err := cmp.Or(add(&scenarios, k.Scenario, parseScenarioPatterns), set(&issue.Link, k.Link, parseLink)); {
	case err != nil:
		return nil, err
	case len(scenarios) == 0:
		return nil, errorAt(line, `there is no "scenario": name the one that fails, such as watchlist/stream`)
	case issue.Violation == "":
		return nil, errorAt(line, `there is no "violation": give the code that the failure has in the report, such as lost-event`)
	}
	for _, issue.Scenario = range scenarios {
		issues = append(issues, issue)
	}
	return issues, nil
}

// liveIssueKeys lack the conditions on how a cell was started, which a live cluster does not tell.
type liveIssueKeys struct {
	issueKeys `yaml:",inline"`
	Context   scalar                `yaml:"context"`
	Resource  scalar                `yaml:"resource"`
	When      mapping[observedKeys] `yaml:"when"`
}

func parseLiveIssue(item mapping[liveIssueKeys]) ([]KnownIssue, error) {
	k := item.keys
	issue := KnownIssue{Context: k.Context.text, Resource: strings.ToLower(k.Resource.text)}
	if err := k.When.keys.addTo(&issue.When); err != nil {
		return nil, err
	}
	return k.complete(issue, item.line)
}

type cellIssueKeys struct {
	issueKeys `yaml:",inline"`
	When      mapping[conditionKeys] `yaml:"when"`
}

type conditionKeys struct {
	observedKeys          `yaml:",inline"`
	Kine                  list[scalar] `yaml:"kine"`
	WatchCache            scalar       `yaml:"watchCache"`
	EtcdProxy             scalar       `yaml:"etcdProxy"`
	EtcdAuth              scalar       `yaml:"etcdAuth"`
	ProgressNotifyAtLeast scalar       `yaml:"progressNotifyAtLeast"`
}

func parseCellIssue(item mapping[cellIssueKeys]) ([]KnownIssue, error) {
	var when Condition
	k := item.keys.When.keys
	err := cmp.Or(
		k.addTo(&when),
		setRange(&when.Kine, k.Kine),
		set(&when.WatchCache, k.WatchCache, parseOptionalBool),
		set(&when.EtcdProxy, k.EtcdProxy, parseOptionalBool),
		set(&when.EtcdAuth, k.EtcdAuth, parseOptionalBool),
		set(&when.ProgressNotifyAtLeast, k.ProgressNotifyAtLeast, ParseProgressInterval),
	)
	if err != nil {
		return nil, err
	}
	return item.keys.complete(KnownIssue{When: when}, item.line)
}

// observedKeys are the conditions on what the servers report.
type observedKeys struct {
	Kubernetes list[scalar] `yaml:"kubernetes"`
	KCP        list[scalar] `yaml:"kcp"`
	Etcd       list[scalar] `yaml:"etcd"`
	Gates      featureGates `yaml:"gates"`
}

func (k observedKeys) addTo(when *Condition) error {
	when.Gates = k.Gates
	return cmp.Or(setRange(&when.Kubernetes, k.Kubernetes), setRange(&when.KCP, k.KCP), setRange(&when.Etcd, k.Etcd))
}

type featureGates map[string]bool

func (g *featureGates) UnmarshalYAML(node *yaml.Node) error {
	var values map[string]scalar
	if err := decodeMapping(node, &values); err != nil || len(values) == 0 {
		return err
	}
	*g = featureGates{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		on, err := parseBool(values[name].text)
		if err != nil {
			return errorAt(cmp.Or(values[name].line, node.Line), "the gate %.80q: %w", name, err)
		}
		(*g)[strings.TrimSpace(name)] = on
	}
	return nil
}

func parseOptionalBool(text string) (*bool, error) {
	value, err := parseBool(text)
	return &value, err
}

// setRange takes a range, or a list of which any may hold.
func setRange(field *Range, values list[scalar]) error {
	var alternatives []string
	if err := add(&alternatives, values, parseRanges); err != nil || !values.isSet() {
		return err
	}
	if len(alternatives) == 0 {
		return errorAt(values.line, "the list is empty: name versions, or leave the key out for any")
	}
	*field = Range(strings.Join(alternatives, " || "))
	if _, err := semver.NewConstraint(string(*field)); err != nil {
		return lineError{values.line, err}
	}
	return nil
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
