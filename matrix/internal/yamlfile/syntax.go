package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
)

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError finds the first line by which the text has this error. The parser itself names
// no line, or one near the start of the enclosing block. Parsers that name the right line refuse files that
// must keep opening: its version 4 a comment right after a bracket, and goccy/go-yaml a tab after a brace.
func syntaxError(file string, data []byte, err error) error {
	lines := strings.SplitAfter(string(data), "\n")
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, soFar := decode([]byte(strings.Join(lines[:i+1], "")))
		return soFar != nil && soFar.Error() == err.Error()
	})
	problem := parserPrefix.ReplaceAllString(err.Error(), "")
	return fmt.Errorf("%s:%d: not valid YAML: %.200s%s", file, index+1, problem, syntaxHint(problem, lines[:index+1]))
}

var unquotedPattern = regexp.MustCompile(`[:\-\[,] *[*>!]`)

// syntaxHint looks at the lines up to the one at fault.
func syntaxHint(problem string, lines []string) string {
	last := strings.TrimLeft(lines[len(lines)-1], " ")
	switch {
	case strings.Contains(problem, "UTF-8"):
		return "; save the file as UTF-8"
	case strings.HasPrefix(last, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(last, "```"):
		return "; remove the Markdown fence"
	case unquotedPattern.MatchString(last) && !strings.Contains(problem, "anchor"):
		return "; put quotes around a value that starts with *, > or !"
	}
	// These read as text, so the parser stumbles only on a later line.
	for i, line := range slices.Backward(lines) {
		switch {
		case strings.Contains(line, ":\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space after a colon: use a plain space", i+1)
		case strings.HasPrefix(strings.TrimSpace(line), "//"):
			return fmt.Sprintf("; line %d: a comment starts with #, not //", i+1)
		}
	}
	return ""
}
