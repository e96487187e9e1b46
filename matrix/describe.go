package matrix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// ID is made of the requested versions and the name, so it stays the same when pins or other cells change.
// It holds only lower-case letters, digits, ".", "-" and "_".
func (c Cell) ID() CellID {
	id := "k8s-" + c.Kubernetes.String()
	if !c.KCP.IsZero() {
		id = "kcp-" + c.KCP.String()
	}
	id += "_etcd-" + c.Etcd.String()
	if name := slug(c.Name); name != "" {
		id += "_" + name
	}
	return CellID(id)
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

// Settings say, a line each, how the cell's servers differ from stock ones.
func (c Cell) Settings() []string {
	var lines []string
	addIf := func(set bool, line string) {
		if set {
			lines = append(lines, line)
		}
	}
	add := func(label, value string) { addIf(value != "", label+" "+value) }

	interval, _ := c.ProgressNotify.Duration()
	addIf(interval != kubeadmProgressInterval, "progress interval "+c.ProgressNotify.String())
	add("API server flags", strings.Join(c.APIServerArgs, " "))
	add("etcd flags", strings.Join(c.EtcdArgs, " "))
	add("API server binary", c.Binaries.APIServer)
	add("kcp binary", c.Binaries.KCP)
	add("etcd binary", c.Binaries.Etcd)
	add("node image", c.Images.Node)
	add("etcd image", c.Images.Etcd)
	addIf(c.EtcdProxy, "etcd behind grpc-proxy")
	add("etcd members", c.describeMembers())
	add("aggregated API server", string(c.Aggregated))
	add("upgrade to etcd", c.Upgrade.To.String())
	addIf(c.Upgrade.SkipRestart, "no API server restart after the upgrade")
	addIf(c.Upgrade.SkipRevisionBump, "no revision bump on restore")
	return lines
}

func (c Cell) describeMembers() string {
	members := make([]string, len(c.EtcdMembers))
	for i, member := range c.EtcdMembers {
		members[i] = cmp.Or(member.Version, c.Etcd).String()
		if member.AdvertiseHost != "" {
			members[i] += fmt.Sprintf(" (advertised as %s)", member.AdvertiseHost)
		}
	}
	return strings.Join(members, ", ")
}
