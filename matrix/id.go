package matrix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// ID is made of the requested versions and the names, so it stays the same when pins or other cells change.
// It holds only lower-case letters, digits, ".", "-" and "_".
func (c Cell) ID() report.CellID {
	id := "k8s-" + c.Kubernetes.String()
	if !c.KCP.IsZero() {
		id = "kcp-" + c.KCP.String()
	}
	store, version := c.store()
	id += "_" + store + "-" + version.String()
	if name := slug(c.Name); name != "" {
		id += "_" + name
	}
	if c.Client != nil {
		id += "_" + cmp.Or(slug(c.Client.Name), "client")
	}
	return report.CellID(id)
}

var (
	slugWordPattern = regexp.MustCompile(`[a-z0-9]+(\.[a-z0-9]+)*`)
	accentPattern   = regexp.MustCompile(`\p{Mn}`)
)

// slug drops accents, so that it does not matter how an editor has encoded them.
// A name that is all in another script becomes a short hash.
func slug(name string) string {
	plain := accentPattern.ReplaceAllString(norm.NFD.String(strings.ToLower(name)), "")
	words := slugWordPattern.FindAllString(plain, -1)
	if len(words) == 0 && strings.ContainsFunc(plain, unicode.IsLetter) {
		return fmt.Sprintf("%.4x", sha256.Sum256([]byte(plain)))
	}
	return strings.Join(words, "-")
}
