// Package redact takes secrets out of what is stored or printed. It knows the values that it finds in command lines
// and in the environment, and tells others by their name or their format.
package redact

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Mask stands in place of a secret.
const Mask = "***"

const (
	// A value below minSecretLength would be found all over.
	minSecretLength = 3
	// A value below minDistinctLength may be part of a harmless word. It is found only as a whole word, and not at all
	// if a variable holds it or the file is binary.
	minDistinctLength = 6
	// A value of minPartialLength is also found truncated, line by line, and in base64.
	minPartialLength = 8
	// A message that quotes a line of longLineLength bytes may have cut it, and left minFragmentLength bytes of a secret.
	longLineLength, minFragmentLength = 100, 4

	tokenPrefix = "wmx_"
)

// NewToken makes a bearer token that every Redactor knows by its prefix, in whichever process.
func NewToken() string { return tokenPrefix + rand.Text() }

// Redactor is safe for use by many goroutines.
type Redactor struct {
	// values holds each secret in every spelling.
	values []string
	// variables gives the name of the variable that holds a value.
	variables map[string]string
	// lines are the shell lines that were given, and preserved the names that no value damages.
	lines, preserved []string
}

// New finds the secrets in an environment and in shell lines.
func New(environ []string, lines ...string) *Redactor {
	r := &Redactor{variables: map[string]string{}, lines: lines}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= minDistinctLength && holdsSecret(name, value, true) && !isHarmlessValue(value) {
			r.variables[value] = name
			r.add(value)
		}
		r.add(urlPassword(value))
	}
	for _, line := range lines {
		r.addFromLine(line, maxShellNesting)
	}
	return r
}

// Preserving gives a Redactor for our own messages, which may quote the user's. A secret that happens to be part of one of
// these names, or of a server's, is left in that name: a Mask there would damage it, and give the secret away.
func (r *Redactor) Preserving(names ...string) *Redactor {
	preserving := *r
	preserving.preserved = slices.Concat(names, []string{"watchmatrix", "kube-apiserver", "kubernetes", "Kubernetes", "etcd", "kine", "kcp", "backend kind", "backend process"})
	slices.Sort(preserving.preserved)
	preserving.preserved = slices.Compact(preserving.preserved)
	return &preserving
}

// isPreserved does not hold for a value that is assigned, or lies in a quoted line of the user's.
func (r *Redactor) isPreserved(text string, s span) bool {
	surrounds := func(part string) bool {
		return len(part) >= s.end-s.start && strings.Contains(text[max(0, s.end-len(part)):min(len(text), s.start+len(part))], part)
	}
	isAssigned := s.start > 0 && strings.ContainsRune(":=", rune(text[s.start-1]))
	return !isAssigned && slices.ContainsFunc(r.preserved, surrounds) && !slices.ContainsFunc(r.lines, surrounds)
}

func (r *Redactor) add(secret string) {
	if len(secret) < minSecretLength {
		return
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	unescaped, _ := url.PathUnescape(secret)
	asJSON, _ := json.Marshal(secret)
	spellings := []string{secret, unescaped, url.QueryEscape(secret), inner(strconv.Quote(secret)), inner(string(asJSON)), inner(shellescape.Quote(" " + secret))[1:]}
	if len(secret) >= minPartialLength {
		// The last characters depend on what follows.
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(secret[:len(secret)/3*3])))
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minPartialLength {
			spellings = append(spellings, line)
		}
	}
	for _, spelling := range spellings {
		if len(spelling) >= minSecretLength && !slices.Contains(r.values, spelling) {
			r.values = append(r.values, spelling)
		}
	}
}

// String gives the text with a Mask for each secret.
func (r *Redactor) String(text string) string { return mask(text, r.find(text), 0, len(text)) }

// find gives the spans in order, with none that overlap.
func (r *Redactor) find(text string) []span {
	spans := r.findValues(text)
	ends := map[int]int{}
	for _, s := range spans {
		ends[s.start] = max(ends[s.start], s.end)
	}
	for _, s := range findUnknown(text) {
		// A pattern may take the punctuation after a value along.
		if end, known := ends[s.start]; !known || end < s.end && strings.ContainsFunc(text[end:s.end], isAlphanumeric) {
			spans = append(spans, s)
		}
	}
	return merge(spans)
}

func (r *Redactor) findValues(text string) (spans []span) {
	for _, value := range r.values {
		for start := range occurrences(text, value) {
			end, startsWord := start+len(value), !isWordAt(text, start-1) || strings.HasSuffix(text[:start], " -p")
			if len(value) >= minDistinctLength || startsWord && !isWordAt(text, end) {
				spans = append(spans, span{start, end})
			}
		}
		if len(value) >= minPartialLength {
			spans = append(spans, findTruncated(text, value)...)
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return r.isPreserved(text, s) })
}

// findTruncated finds the start or the end of a secret where a message has shortened the line that it quotes.
func findTruncated(text, value string) (spans []span) {
	for start := range occurrences(text, value[:minFragmentLength]) {
		end := start
		for end < len(text) && end-start < len(value) && text[end] == value[end-start] {
			end++
		}
		endsLongLine := (end == len(text) || text[end] == '\n') && end >= longLineLength && !strings.Contains(text[end-longLineLength:end], "\n")
		if endsLongLine || strings.HasPrefix(strings.TrimPrefix(text[end:], " "), "…") {
			spans = append(spans, span{start, end})
		}
	}
	last := value[len(value)-minFragmentLength:]
	for start := range occurrences(text, last) {
		end := start + len(last)
		for start > 0 && end-start < len(value) && text[start-1] == value[len(value)-1-(end-start)] {
			start--
		}
		if strings.HasSuffix(strings.TrimSuffix(text[:start], " "), "…") {
			spans = append(spans, span{start, end})
		}
	}
	return spans
}
