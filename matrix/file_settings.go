package matrix

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/watchmatrix/watchmatrix/matrix/internal/yamlfile"
)

const (
	maxNameLength = 60
	// etcd advises no more than seven members.
	maxEtcdMembers = 7
)

func (g *grid) fields() yamlfile.Fields {
	return yamlfile.Fields{
		"kubernetes": listInto(&g.kubernetes, ParseKubernetes),
		"kcp":        listInto(&g.kcp, ParseKCP),
		"etcd":       listInto(&g.etcd, ParseEtcd),
		"kine":       listInto(&g.kine, ParseKine),
	}
}

// fields reads over what the entry has inherited: flags and known issues are added, all else is replaced.
func (e *entry) fields() yamlfile.Fields {
	cell := &e.settings
	fields := e.settingFields()
	fields["name"] = yamlfile.Scalar(&cell.Name, parseName)
	fields["knownIssues"] = knownIssuesInto(&cell.KnownIssues)
	maps.Copy(fields, e.versions.fields())
	maps.Copy(fields, scenarioChoiceFields(cell))
	return fields
}

// scenarioChoiceFields treats suites and focus as one choice: an entry that sets either inherits neither.
func scenarioChoiceFields(cell *Cell) yamlfile.Fields {
	inherited := true
	choiceInto := func(names *[]string) yamlfile.Reader {
		return func(value yamlfile.Value) error {
			if inherited {
				cell.Suites, cell.Focus, inherited = nil, nil, false
			}
			return listInto(names, parseWords)(value)
		}
	}
	return yamlfile.Fields{"suites": choiceInto(&cell.Suites), "focus": choiceInto(&cell.Focus)}
}

func listInto[T any](list *[]T, parse func(string) ([]T, error)) yamlfile.Reader {
	return yamlfile.Append(list, maxListItems, func(item yamlfile.Value) (values []T, err error) {
		err = yamlfile.Scalar(&values, parse)(item)
		return values, err
	})
}

func single[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) { return parseEach([]string{text}, parse) }
}

func parseWords(list string) ([]string, error) {
	words := splitList(strings.ToLower(list))
	if len(words) == 0 {
		return nil, fmt.Errorf("%.80q names nothing", list)
	}
	return words, nil
}

// membersInto takes a list of members, or just how many there are.
func membersInto(members *[]EtcdMember) yamlfile.Reader {
	return func(value yamlfile.Value) error {
		if value.IsScalar() {
			return yamlfile.Scalar(members, parseMemberCount)(value)
		}
		*members = nil
		return yamlfile.Append(members, maxEtcdMembers, readMember)(value)
	}
}

// readMember takes a member, or just its version.
func readMember(item yamlfile.Value) ([]EtcdMember, error) {
	members := make([]EtcdMember, 1)
	readVersion := yamlfile.Scalar(&members[0].Version, etcdAxis().parse)
	if item.IsScalar() {
		return members, readVersion(item)
	}
	return members, item.Read(yamlfile.Fields{
		"version":       readVersion,
		"advertiseHost": yamlfile.Scalar(&members[0].AdvertiseHost, parseHost),
	})
}

func parseMemberCount(text string) ([]EtcdMember, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > maxEtcdMembers {
		return nil, fmt.Errorf("%.80q is not a number of members from 1 to %d, nor a list of members", text, maxEtcdMembers)
	}
	return make([]EtcdMember, count), nil
}

func parseName(name string) (string, error) {
	if slug(name) == "" || utf8.RuneCountInString(name) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not a name: write one line of up to %d characters, with a letter or a digit in it",
			name, maxNameLength)
	}
	return name, nil
}

func parseAggregatedMode(text string) (AggregatedMode, error) {
	switch mode := AggregatedMode(strings.ToLower(text)); mode {
	case AggregatedForward, AggregatedStrip, AggregatedGateOff:
		return mode, nil
	default:
		return "", fmt.Errorf("%.80q is not one of %s, %s and %s", text, AggregatedForward, AggregatedStrip, AggregatedGateOff)
	}
}

var (
	hostPattern  = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?$`)
	imagePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.:/@-]*$`)
)

func parseHost(text string) (string, error) {
	if !hostPattern.MatchString(text) {
		return "", fmt.Errorf("%.80q is not a host name: write one with no scheme or port, such as etcd-2.invalid", text)
	}
	return strings.ToLower(text), nil
}

func parseImage(text string) (string, error) {
	if !imagePattern.MatchString(text) {
		return "", fmt.Errorf("%.80q is not an image: write NAME:TAG or NAME@DIGEST", text)
	}
	return text, nil
}

// findProgram gives an absolute path, so that the cell means the same from any working directory.
func (e *entry) findProgram(path string) (string, error) {
	if inHome, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("expanding %.200q: %w", path, err)
		}
		path = filepath.Join(home, inHome)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.dir, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		// Without the path error's own, unquoted copy of the path.
		return "", fmt.Errorf("%.200q: %w (a relative path starts at the matrix file)", path, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o111 == 0 {
		return "", fmt.Errorf("%.200q is not an executable file", path)
	}
	return path, nil
}
