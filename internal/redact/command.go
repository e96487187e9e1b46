package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Word is a word of a command: text of our own, which holds no secret, and then text that the user has given.
type Word struct{ Own, Given string }

// Command quotes words as a shell line that takes each secret from a variable: the one that holds it now, or else
// WATCHMATRIX_SECRET_1 and so on. A shell refuses to run the line while one is not set.
func (r *Redactor) Command(words []Word) string {
	var unnamed, quotedWords []string
	for _, parts := range words {
		var line strings.Builder
		word, from := parts.Own+parts.Given, 0
		for _, s := range r.find(parts.Given) {
			s = span{len(parts.Own) + s.start, len(parts.Own) + s.end}
			secret := word[s.start:s.end]
			name := r.variables[secret]
			if !variableNamePattern.MatchString(name) {
				if !slices.Contains(unnamed, secret) {
					unnamed = append(unnamed, secret)
				}
				name = fmt.Sprint("WATCHMATRIX_SECRET_", 1+slices.Index(unnamed, secret))
			}
			if s.start > from {
				line.WriteString(shellescape.Quote(word[from:s.start]))
			}
			line.WriteString(`"${` + name + `:?}"`)
			from = s.end
		}
		if from < len(word) || word == "" {
			line.WriteString(shellescape.Quote(word[from:]))
		}
		quotedWords = append(quotedWords, line.String())
	}
	return strings.Join(quotedWords, " ")
}

var variableNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
