package render

import (
	"html"
	"strings"
)

// prose escapes text so that it stays text in a paragraph, a heading, a list item or a table.
func prose(text string) string {
	var b strings.Builder
	for n, line := range cleanLines(text) {
		if n > 0 {
			b.WriteString("<br>")
		}
		for i, r := range line {
			switch {
			case strings.ContainsRune("<>&", r):
				b.WriteString(html.EscapeString(string(r)))
			case isMarkup(line, i):
				b.WriteString(`\` + string(r))
			default:
				b.WriteRune(r)
			}
		}
	}
	return b.String()
}

// isMarkup tells whether the byte at i could start some Markdown where it stands.
func isMarkup(line string, i int) bool {
	isAlphanumeric := func(at int) bool {
		return at >= 0 && at < len(line) && strings.IndexByte("0123456789abcdefghijklmnopqrstuvwxyz", line[at]|0x20) >= 0
	}
	switch line[i] {
	case '\\', '`', '*', '[', ']', '|', '~', '#', '$':
		return true
	case '_':
		return !isAlphanumeric(i-1) || !isAlphanumeric(i+1)
	case '-', '+', '=':
		return i == 0
	case '.', ')': // a numbered list, or a bare web address
		return strings.Trim(line[:i], "0123456789") == "" && !isAlphanumeric(i+1) || strings.HasSuffix(line[:i], "www")
	case ':':
		return strings.HasPrefix(line[i:], "://")
	}
	return false
}

func code(text string) string {
	switch text = Clean(text); {
	case text == "":
		return ""
	case strings.ContainsAny(text, "`|<"):
		return "<code>" + prose(text) + "</code>"
	default:
		return "`" + text + "`"
	}
}

func link(address string) string {
	if isWebLink(address) {
		return "<" + address + ">"
	}
	return prose(address)
}
