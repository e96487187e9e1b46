package redact

import (
	"regexp"
	"strings"
)

// maxShellNesting is for a line in a word of another, as with "sh -c" or ssh.
const maxShellNesting = 4

const quoted = `'[^']*'|"(?:[^"\\]|\\.)*"|\\.`

// A line is split without being parsed, as one that no shell accepts has secrets too.
var (
	wordPattern       = regexp.MustCompile(`(?s)(?:` + quoted + `|[^\s;|&()<>'"\\])+`)
	quotedPattern     = regexp.MustCompile(`(?s)` + quoted)
	escapePattern     = regexp.MustCompile("\\\\([\"\\\\$`])")
	expansionPattern  = regexp.MustCompile("^\"?[$`]")
	assignmentPattern = regexp.MustCompile(`^([\w.-]+)=`)
	scriptFlagPattern = regexp.MustCompile(`^(?:-\w*c|--exec|--verify)$`)
	// These flags take "user:password", in the next word or in their own. The letters are curl's switches.
	userFlagPattern     = regexp.MustCompile(`^(?:-[fikLsSv]*[uU]|--?(?:proxy-)?user|--(?:\w+-)*auth)$`)
	attachedUserPattern = regexp.MustCompile(`^(--?(?:proxy-)?user=|--(?:\w+-)*auth=|-[fikLsSv]*[uU])[^=:]*:`)
	// These commands take a password as -p.
	passwordCommandPattern = regexp.MustCompile(`(?:^|/)(?:login|sshpass|mysql\w*|mariadb|mongosh)$`)
)

// Split gives the words of a shell line, without their quotes.
func Split(line string) (words []string) {
	for _, raw := range wordPattern.FindAllString(line, -1) {
		words = append(words, unquote(raw))
	}
	return words
}

func unquote(raw string) string {
	return quotedPattern.ReplaceAllStringFunc(raw, func(part string) string {
		switch part[0] {
		case '\'':
			return part[1 : len(part)-1]
		case '"':
			return escapePattern.ReplaceAllString(part[1:len(part)-1], "$1")
		}
		return strings.TrimSuffix(part[1:], "\n")
	})
}

func (r *Redactor) addFromLine(line string, nesting int) {
	previous, takesPassword, end := "", false, 0
	for _, at := range wordPattern.FindAllStringIndex(line, -1) {
		if startsCommand := strings.ContainsAny(line[end:at[0]], ";&|\n"); startsCommand {
			previous, takesPassword = "", false
		}
		raw := line[at[0]:at[1]]
		end = at[1]
		word := unquote(raw)
		if word == "" {
			continue
		}
		if !scriptFlagPattern.MatchString(previous) {
			r.addFromWord(raw, word, previous, takesPassword)
		}
		if nesting > 0 && (strings.ContainsAny(word, " \t\n") || scriptFlagPattern.MatchString(previous)) {
			r.addFromLine(word, nesting-1)
		}
		r.addMatches(word)
		previous, takesPassword = word, takesPassword || passwordCommandPattern.MatchString(word)
	}
	r.addMatches(line)
}

func (r *Redactor) addMatches(text string) {
	for _, s := range r.find(text) {
		r.add(text[s.start:s.end])
	}
}

// addFromWord finds a secret that reaches to the end of its word, whatever characters it has.
func (r *Redactor) addFromWord(raw, word, previous string, takesPassword bool) {
	if password := urlPassword(word); password != "" {
		r.add(password)
		// An address that does not parse is quoted up to where it went wrong.
		if end := strings.IndexAny(password, "/?#"); end > 0 {
			r.add(password[:end])
		}
	}
	before, isSecret := secretIn(word, previous, takesPassword)
	if !isSecret {
		return
	}
	value := word[len(before):]
	spelled, asTyped := strings.CutPrefix(raw, before)
	if !asTyped && strings.HasPrefix(raw, `"`+before) {
		spelled = raw[1+len(before):]
	}
	if isHarmlessValue(value) || value == Mask || expansionPattern.MatchString(spelled) || isPlaceholder(value) && !strings.ContainsAny(raw, `'\`) {
		return
	}
	r.add(value)
	if !strings.Contains(raw, value) {
		r.add(spelled)
	}
}

// secretIn tells whether a word ends in a secret, and gives what comes before that.
func secretIn(word, previous string, takesPassword bool) (before string, found bool) {
	if flag := attachedUserPattern.FindStringSubmatch(word); flag != nil {
		if user, found := userIn(word[len(flag[1]):]); found {
			return flag[1] + user, true
		}
	}
	user, hasPassword := userIn(word)
	switch isValue := !strings.HasPrefix(word, "-"); {
	case hasPassword && userFlagPattern.MatchString(previous):
		return user, true
	case isValue && strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && holdsSecret(previous, word, true), isValue && takesPassword && previous == "-p":
		return "", true
	case takesPassword && strings.HasPrefix(word, "-p"):
		return "-p", true
	}
	// One assignment may hold another: --from-literal=password=…
	for match := assignmentPattern.FindStringSubmatch(word); match != nil; match = assignmentPattern.FindStringSubmatch(word[len(before):]) {
		if before += match[0]; holdsSecret(match[1], word[len(before):], true) {
			return before, true
		}
	}
	return "", false
}

// userIn gives the "user:" of "user:password". A container's user and group, Kubernetes' own users and an address are
// written in the same way.
func userIn(word string) (string, bool) {
	user, password, found := strings.Cut(word, ":")
	isNumber := user != "" && strings.Trim(user, "0123456789") == ""
	isKubernetes := user == "system" && systemUserPattern.MatchString(password)
	return user + ":", found && password != user && !isNumber && !isKubernetes && !strings.HasPrefix(password, "//")
}

var systemUserPattern = regexp.MustCompile(`^(?:admin$|anonymous$|apiserver$|kube-|node:|serviceaccount:)`)
