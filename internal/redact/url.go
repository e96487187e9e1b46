package redact

import (
	"regexp"
	"strings"
)

// These take a password as people paste it, unescaped. NATS takes a token in place of a user, and MySQL needs no scheme.
var (
	urlPattern      = regexp.MustCompile(`(?s)^[^:]*://[^:/]*:(.+)@`)
	natsPattern     = regexp.MustCompile(`(?:nats|jetstream)://([^:@]+)@`)
	mysqlPattern    = regexp.MustCompile(`(?s)^[^:/]*:([^/].*)@(?:\w+\(|/)`)
	registryPattern = regexp.MustCompile(`(?:https?|docker|oci)://`)
)

// urlPassword gives the password of a word that is, or ends in, an address.
func urlPassword(word string) string {
	for _, pattern := range []*regexp.Regexp{urlPattern, natsPattern, mysqlPattern} {
		match := pattern.FindStringSubmatch(word)
		if match == nil {
			continue
		}
		// An "@" may also lie in a path or a query.
		isPort := portPattern.MatchString(match[1]) && (strings.Contains(match[1], "=") || registryPattern.MatchString(word))
		if !isPort && !isPlaceholder(match[1]) {
			return match[1]
		}
	}
	return ""
}
