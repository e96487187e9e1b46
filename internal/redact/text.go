package redact

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// span is where in a text a secret lies.
type span struct{ start, end int }

func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// mask gives text[from:to] with a Mask for each span that reaches into it.
func mask(text string, spans []span, from, to int) string {
	var masked strings.Builder
	for _, s := range spans {
		if s.end > from && s.start < to {
			masked.WriteString(text[from:max(from, s.start)])
			masked.WriteString(Mask)
			from = min(s.end, to)
		}
	}
	return masked.String() + text[from:to]
}

// matchAt gives the first group that has matched.
func matchAt(pattern *regexp.Regexp, text string, at int) (span, bool) {
	groups := pattern.FindStringSubmatchIndex(text[at:min(len(text), at+maxLookahead)])
	for i := 2; i < len(groups); i += 2 {
		if groups[i] >= 0 {
			return span{at + groups[i], at + groups[i+1]}, true
		}
	}
	return span{}, false
}

// occurrences gives each index of substring in text.
func occurrences(text, substring string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at += len(substring) {
			next := strings.Index(text[at:], substring)
			if at += next; next < 0 || !yield(at) {
				return
			}
		}
	}
}

// lowerASCII keeps every index, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isWordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && isAlphanumeric(rune(text[i]))
}

func isNameByte(b byte) bool { return isAlphanumeric(rune(b)) || b == '_' || b == '-' || b == '.' }

func isLowerWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < 'a' || r > 'z' })
}
