package render

import (
	"strconv"
	"strings"
	"unicode"
)

// Clean makes text from a server or a matrix file safe to print as part of one line. Control
// characters become visible escapes, and nothing is left that GitHub Actions would obey.
func Clean(text string) string {
	if strings.ContainsFunc(text, isControl) {
		var b strings.Builder
		for _, r := range text {
			if isControl(r) {
				b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			} else {
				b.WriteRune(r)
			}
		}
		text = b.String()
	}
	// The runner obeys "::" at the start of a line, even an indented one, and "##[" anywhere.
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return strings.ReplaceAll(text, "##[", `##\[`)
}

// isControl also holds for invalid UTF-8, and for the marks that reorder or break displayed text.
func isControl(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r)
	}
	return r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// cleanLines is Clean for text that may have several lines, such as the end of a log.
func cleanLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, Clean(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return lines
}

func cleanBlock(text string) string { return strings.Join(cleanLines(text), "\n") }
