package matrix

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/watchmatrix/watchmatrix/internal/redact"
)

var (
	flagPattern       = regexp.MustCompile(`^(--?)?([A-Za-z][\w.-]*)(=\P{Cc}*)?$`)
	secondFlagPattern = regexp.MustCompile(`[\s,]--[A-Za-z]`)
)

// parseFlag gives a server's flag as "--name" or "--name=value", the only forms that every backend can pass on.
func parseFlag(text string) (string, error) {
	parts := flagPattern.FindStringSubmatch(strings.TrimSpace(text))
	text = redact.New(nil, shellescape.Quote(text)).String(text)
	// YAML splits [--feature-gates=A=true,B=false] at the comma.
	if parts != nil && parts[1] == "" && unicode.IsUpper(rune(parts[2][0])) {
		return "", fmt.Errorf("%.80q is not a flag: if it belongs to the flag before it, put quotes around both", text)
	}
	// A bare word is most likely the value of the flag before it.
	if parts == nil || parts[1]+parts[3] == "" {
		return "", fmt.Errorf("%.80q is not a flag: write --name=value", text)
	}
	if secondFlagPattern.MatchString(parts[3]) {
		return "", fmt.Errorf("%.80q holds more than one flag: give each by itself", text)
	}
	return "--" + parts[2] + parts[3], nil
}

// flagValue is the value last given under any of the names, as that is the one a server takes.
func flagValue(flags []string, names ...string) string {
	for _, flag := range slices.Backward(flags) {
		if name, value, _ := strings.Cut(flag, "="); slices.Contains(names, strings.ReplaceAll(name, "_", "-")) {
			return value
		}
	}
	return ""
}

func (c Cell) hasWatchCache() bool {
	on, err := strconv.ParseBool(flagValue(c.APIServerArgs, "--watch-cache"))
	return on || err != nil
}
