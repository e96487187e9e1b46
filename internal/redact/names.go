package redact

import (
	"os"
	"regexp"
	"strings"
)

var (
	nameWordPattern = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// A name's words are joined by "_" for these.
	secretNamePattern = regexp.MustCompile(`(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie|_pwd?|_pass|_auth|_pat|` +
		`(?:api|access|private|licen[cs]e|master|encryption|signing|secret)_?key|key_data)$`)
	secretVariablePattern = regexp.MustCompile(`(?:TOKEN|SECRET|PASSWORD)_|_KEY$`)
	metadataNamePattern   = regexp.MustCompile(`_(?:FILE|PATH|DIR|NAME|NAMESPACE|URL|URI|ENDPOINT|ID|TYPE|MODE|TTL|ARN|REF|LENGTH|FINGERPRINT|` +
		`BACKEND|STORE|STORAGE|PROVIDER|ENGINE|DRIVER|MANAGER|SOURCE|AUDIENCE|ISSUER|SCOPE|REGION|HOST|PORT|ADDR|ADDRESS|MOUNT|PREFIX|` +
		`FORMAT|VERSION|ALGORITHM|METHOD|POLICY|EXPIRY|EXPIRATION|LIFETIME|TIMEOUT|ENABLED)S?$|^GPG_KEY$`)
	// These are a secret's names where they are assigned to, also run together as in DBPASS.
	assignedNamePattern  = regexp.MustCompile(`(?:pass|pwd?|bearer)$`)
	unrelatedNamePattern = regexp.MustCompile(`(?:by|com|sur|over|multi|ask)pass$|^oldpwd$`)
	// A flag or a variable with such a name holds a secret, a file's name or a choice: only the value tells.
	ambiguousNamePattern = regexp.MustCompile(`^(?:-+(?:[\w.-]*[-_.])?(?:key|auth)|KEY|AUTH)$`)
	ordinaryValuePattern = regexp.MustCompile(`^(?:.{0,5}|[A-Za-z][a-z_-]{0,11}|[a-z][a-z0-9-]*(?:[./][a-z][A-Za-z0-9-]*)*[./][a-z][A-Za-z-]*|(?:/[a-z0-9_.-]+){2,}/?|\w+://[^@]*)$`)
	keyFilePattern       = regexp.MustCompile(`^[\w./-]*(?:\.(?:key|pem|crt|der|pub|p8|p12|pfx|jks|json|asc|gpg)|\bid_(?:rsa|ecdsa|ed25519))$`)
	harmlessValuePattern = regexp.MustCompile(`^(?i:(?:true|false|yes|no|on|off|none|null|nil|simple|[01])[,.}]*|jwt(?:,.*)?|(?:\.\.?|~)/.*)$`)
)

// holdsSecret tells a secret's name, such as "--api-key" or "PGPASSWORD", from one such as "--token-file".
// Some are a secret's only where they are assigned to, and some only with a value that looks like one.
func holdsSecret(name, value string, assigned bool) bool {
	words := strings.ToLower(strings.Join(nameWordPattern.FindAllString(name, -1), "_"))
	switch {
	case strings.HasSuffix(words, "key") && keyFilePattern.MatchString(value):
		return false
	case name == strings.ToUpper(name) && secretVariablePattern.MatchString(name):
		return !metadataNamePattern.MatchString(name)
	case secretNamePattern.MatchString(words):
		return true
	case assigned && ambiguousNamePattern.MatchString(name):
		_, err := os.Stat(value)
		return err != nil && !ordinaryValuePattern.MatchString(value)
	}
	return assigned && assignedNamePattern.MatchString(words) && !unrelatedNamePattern.MatchString(words) && name != "PWD"
}

// isHarmlessValue holds for a value that is no secret whatever its name: a switch, a file's path, or etcd's --auth-token.
func isHarmlessValue(value string) bool {
	if strings.HasPrefix(value, "/") {
		_, err := os.Stat(value)
		return err == nil
	}
	return value == "" || harmlessValuePattern.MatchString(value)
}

var (
	defaultPattern   = regexp.MustCompile(`^:[-=]([^\s$}]+)}`)
	separatorPattern = regexp.MustCompile(`^(?:\\?["'])?( ?= ?|: *| +)`)
	valuePattern     = regexp.MustCompile(`^(?:"` + scheme + `((?:[^"\\\n]|\\.)+)"|'` + scheme + `([^'\n]+)'|\\"` + scheme + `([^"\\\n]+)\\"|["']?` + scheme + `([^\s"'&;|<\\]+))`)
)

// wrappedErrorPattern is how a Go error starts, as in "getting credentials: exec: executable x not found".
var wrappedErrorPattern = regexp.MustCompile(`^(?:(?:[a-z]+|oauth2|x509|http2|net/http): |EOF(?:\s|$)|(?:Get|Post) ["\\])`)

const scheme = `(?:(?i:bearer|basic|token) )?`

// findByName finds what follows a secret's name in an assignment, a flag, a header, a query, YAML or JSON.
func findByName(text string) (spans []span) {
	lower := lowerASCII(text)
	for _, stem := range []string{"token", "secret", "pass", "pw", "bearer", "key", "auth", "credential", "cookie", "_pat"} {
		end := 0
		for at := range occurrences(lower, stem) {
			if at < end {
				continue
			}
			start := at
			for start > 0 && isNameByte(text[start-1]) {
				start--
			}
			for end = at; end < len(text) && isNameByte(text[end]); {
				end++
			}
			if value, found := valueAfter(text, span{start, end}); found {
				spans, end = append(spans, value), value.end
			}
		}
	}
	return spans
}

func valueAfter(text string, name span) (span, bool) {
	// Where a shell expands the variable, only a default can be a secret.
	if strings.HasSuffix(strings.TrimSuffix(text[:name.start], "{"), "$") {
		s, found := matchAt(defaultPattern, text, name.end)
		return s, found && holdsSecret(text[name.start:name.end], text[s.start:s.end], true) && !isHarmlessValue(text[s.start:s.end])
	}
	separator, found := matchAt(separatorPattern, text, name.end)
	if !found {
		return span{}, false
	}
	sign, isFlag := strings.TrimSpace(text[separator.start:separator.end]), text[name.start] == '-'
	if sign == "" && !isFlag {
		return span{}, false
	}
	s, found := matchAt(valuePattern, text, separator.end)
	if !found || !holdsSecret(text[name.start:name.end], text[s.start:s.end], sign == "=" || isFlag) {
		return span{}, false
	}
	value := text[s.start:s.end]
	// Of "--auth=user:password" the user may stay.
	if user, found := userIn(value); found && userFlagPattern.MatchString(text[name.start:name.end]) {
		s.start, value = s.start+len(user), value[len(user):]
	}
	if value == "" {
		return span{}, false
	}
	isProse := sign != "=" && isLowerWord(value) && strings.HasPrefix(text[s.end:], " ")
	isCause := sign == ":" && s.start == separator.end && wrappedErrorPattern.MatchString(text[s.start:min(len(text), s.end+2)])
	// A number in JSON must stay one.
	isNumber := sign == ":" && s.start == separator.end && strings.Trim(value, "0123456789,}") == ""
	return s, !isProse && !isCause && !isNumber && !isHarmlessValue(value) && !isPlaceholder(value) && (sign != "" || value[0] != '-')
}

var placeholderPattern = regexp.MustCompile("^(?:\\$[{(]|\\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)(?:$|[^a-zA-Z0-9_])|`|\\*\\*\\*|\\[redacted\\]|%[sqv]$|[{\\[]+[}\\],]*$)")

// isPlaceholder holds for what stands for a secret, such as "$TOKEN".
func isPlaceholder(value string) bool { return placeholderPattern.MatchString(value) }
