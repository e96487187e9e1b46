package matrix

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const concealed = "***"

// secretPatterns each match what comes before a secret, the secret, and what follows. Options come before the user,
// as an "@" in one would otherwise read as the end of the user.
func secretPatterns() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(-(?:secret-key|access-key|session-token|password)[= ])(.+)()`),
		regexp.MustCompile(`(?i)([?&;\s/]\w*(?:password|passwd|pwd|token|secret)=)('[^']*'|[^&]+)()`),
		regexp.MustCompile(`(?s)^([^:]*://[^:/]*:)(.+)(@)`),
		regexp.MustCompile(`(?s)^([^:/]*:)([^/].*)(@)`),
		// NATS takes a token in place of a user.
		regexp.MustCompile(`((?:nats|jetstream)://)([^:@]+)(@)`),
	}
}

// concealFlag gives the flag without its passwords, and those.
func concealFlag(flag string) (public string, secrets []string) {
	for _, pattern := range secretPatterns() {
		for _, match := range pattern.FindAllStringSubmatch(flag, -1) {
			secrets = append(secrets, match[2])
		}
		flag = pattern.ReplaceAllString(flag, "${1}"+concealed+"${3}")
	}
	return flag, secrets
}

// Concealed is the cell without the passwords in its flags for kine, fit for a report or a plan.
func (c Cell) Concealed() Cell {
	c.KineArgs = slices.Clone(c.KineArgs)
	for i, flag := range c.KineArgs {
		c.KineArgs[i], _ = concealFlag(flag)
	}
	return c
}

// Concealer takes those passwords out of a server's output. It is nil if the cell has none.
func (c Cell) Concealer() *strings.Replacer {
	var forms []string
	for _, flag := range c.KineArgs {
		_, secrets := concealFlag(flag)
		for _, secret := range secrets {
			unescaped, _ := url.PathUnescape(secret)
			quoted := strconv.Quote(secret)
			forms = append(forms, secret, unescaped, quoted[1:len(quoted)-1])
			// An address that does not parse is quoted up to where it went wrong.
			if end := strings.IndexAny(secret, "/?#"); end > 0 {
				forms = append(forms, secret[:end])
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		if form != "" {
			pairs = append(pairs, form, concealed)
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	return strings.NewReplacer(pairs...)
}
