package matrix

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxListItems bounds every list but include and exclude, as each cell gets a copy of them.
	maxListItems  = 200
	maxNameLength = 60
	// etcd advises no more than seven members.
	maxEtcdMembers = 7
)

// set parses a value into a field, which keeps what it has if the key is absent.
func set[T any](field *T, value scalar, parse func(string) (T, error)) (err error) {
	if !value.isSet() {
		return nil
	}
	if *field, err = parse(value.text); err != nil {
		return lineError{value.line, err}
	}
	return nil
}

// add appends what a list of scalars gives. One of them may hold several values, as "1.33, 1.34" does.
func add[T any](field *[]T, values list[scalar], parse func(string) ([]T, error)) error {
	return addItems(field, values, maxListItems, func(value scalar) (parsed []T, err error) {
		err = set(&parsed, value, parse)
		return parsed, err
	})
}

// addItems appends what each item of a list gives, up to limit in all.
func addItems[Item, T any](field *[]T, values list[Item], limit int, parse func(Item) ([]T, error)) error {
	*field = slices.Clip(*field) // An inherited list is shared.
	for _, item := range values.items {
		parsed, err := parse(item)
		if err != nil {
			return err
		}
		*field = append(*field, parsed...)
		if err := values.checkLength(len(*field), limit); err != nil {
			return err
		}
	}
	return nil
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

// parseBool reads the booleans of YAML 1.1 as well as 1.2.
func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%.80q is neither true nor false", text)
	}
}

func parseNonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty: fill it in, or leave the key out")
	}
	return text, nil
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
func (e entry) findProgram(path string) (string, error) {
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

// parseFront takes "false" for no reverse proxy, so that an included cell can do without the one that it inherits.
func (e entry) parseFront(line string) (Front, error) {
	switch {
	case strings.EqualFold(line, "false"):
		return Front{}, nil
	case line == "", strings.EqualFold(line, "true"), strings.ContainsRune(line, 0):
		return Front{}, errors.New("write the shell line that starts your proxy, such as ./start-nginx.sh, or false for none")
	}
	return Front{Run: line, Dir: e.dir}, nil
}
