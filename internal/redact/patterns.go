package redact

import (
	"regexp"
	"slices"
	"strings"
)

// maxLookahead is how far a pattern looks beyond the word that announces it. A 4096-bit key in base64 fits.
const maxLookahead = 8 << 10

// findUnknown finds secrets whose value is not known. A regular expression is tried only where a literal announces
// it, as logs of many megabytes pass through here.
func findUnknown(text string) (spans []span) {
	for _, f := range formats() {
		for _, literal := range f.literals {
			end := 0
			for at := range occurrences(text, literal) {
				if at < end || isWordAt(text, at) && isWordAt(text, at-1) {
					continue
				}
				if s, found := matchAt(f.pattern, text, at); found && (f.isHarmless == nil || !f.isHarmless(text, s)) {
					spans, end = append(spans, s), s.end
				}
			}
		}
	}
	return slices.Concat(spans, findByName(text), findKeyLines(text))
}

// format is a kind of secret that is known by how it is written. The pattern starts at one of the literals, and its group is the secret.
type format struct {
	literals   []string
	pattern    *regexp.Regexp
	isHarmless func(text string, s span) bool
}

var (
	tokenPattern    = regexp.MustCompile(`^(` + tokenPrefix + `[A-Z2-7]+|(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-)[\w-]{16,}|AKIA[A-Z0-9]{16}|eyJ[\w-]+\.[\w-]{8,}(?:\.[\w-]*)?)`)
	pemPattern      = regexp.MustCompile(`^(?:(LS0tLS1CRUdJTi[\w+/=]+)|PRIVATE KEY-----(?:\\n|\s)+((?:[\w+/=]{16,}|\\n)(?:[\w+/=]|\\n)*))`)
	schemePattern   = regexp.MustCompile(`^\w+ +([\w.~+/=-]{8,})`)
	userInfoPattern = regexp.MustCompile(`^://(?:[^\s:/"]*:([^\s"]+)|([\w-]{20,}))@`)
	portPattern     = regexp.MustCompile(`^\d{2,5}[/,?]`)
)

func formats() []format {
	return []format{
		{literals: []string{tokenPrefix, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "AKIA", "eyJ"}, pattern: tokenPattern},
		// The first is "-----BEGIN" in base64, as a kubeconfig holds a key.
		{literals: []string{"LS0tLS1CRUdJTi", "PRIVATE KEY-----"}, pattern: pemPattern},
		{literals: []string{"Bearer ", "bearer ", "Basic "}, pattern: schemePattern, isHarmless: func(text string, s span) bool {
			return isLowerWord(strings.TrimSuffix(text[s.start:s.end], "."))
		}},
		{literals: []string{"://"}, pattern: userInfoPattern, isHarmless: func(text string, s span) bool {
			return portPattern.MatchString(text[s.start:s.end]) || isPlaceholder(text[s.start:s.end])
		}},
	}
}

var keyLinePattern = regexp.MustCompile(`^[A-Za-z0-9+/]+=*$`)

// findKeyLines finds the lines of a key in PEM or OpenSSH's format, whose first line a message may have left out.
func findKeyLines(text string) (spans []span) {
	at, inKey := 0, false
	for line := range strings.Lines(text) {
		body := strings.TrimSpace(line)
		isFull := (len(body) == 64 || len(body) == 70) && strings.ToLower(body) != body && strings.ToUpper(body) != body
		if inKey = (isFull || inKey) && keyLinePattern.MatchString(body); inKey {
			start := at + strings.Index(line, body)
			spans, inKey = append(spans, span{start, start + len(body)}), isFull
		}
		at += len(line)
	}
	return spans
}
