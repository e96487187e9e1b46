package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix"
)

const (
	progressFlag    = "watch-progress-notify-interval"
	oldProgressFlag = "experimental-" + progressFlag
)

// apiServerWiring are the flags by which the API server is joined to its etcd and its clients.
func apiServerWiring() []string {
	return []string{
		"bind-address", "secure-port", "client-ca-file", "tls-cert-file", "tls-private-key-file", "root-directory",
		"etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile",
	}
}

// etcdWiring are the flags by which a member is joined to its peers and its clients.
func etcdWiring() []string {
	return []string{
		"name", "data-dir", "config-file", "initial-cluster", "cert-file", "key-file", "trusted-ca-file",
		"listen-client-urls", "listen-client-http-urls", "advertise-client-urls", "listen-peer-urls", "initial-advertise-peer-urls",
	}
}

// kineWiring are the flags by which kine is joined to its clients.
func kineWiring() []string {
	return []string{"listen-address", "server-cert-file", "server-key-file", "trusted-ca-file"}
}

// ValidateWiring refuses a flag that would leave the cell unreachable, or testing servers other than its own.
func ValidateWiring(cell matrix.Cell) error {
	return errors.Join(
		validateWiring("the API server", cell.APIServerArgs, apiServerWiring()),
		validateWiring("etcd", cell.EtcdArgs, etcdWiring()),
		validateWiring("kine", cell.KineArgs, kineWiring()),
	)
}

func validateWiring(server string, args, wiring []string) error {
	var refused []string
	for _, arg := range args {
		if name := FlagName(arg); slices.Contains(wiring, name) {
			refused = append(refused, "--"+name)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return fmt.Errorf("%s cannot be set for %s: the backend joins the cell's servers that way", strings.Join(refused, ", "), server)
}

// FlagName is "a-b" for "--a-b=c", "-a-b" and "--a_b", and empty for a flag's separate value.
func FlagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return strings.ReplaceAll(name, "_", "-")
}

// FlagValue is the value last given to a flag, as that is the one a server takes.
func FlagValue(args []string, name string) (value string) {
	for _, arg := range args {
		if FlagName(arg) == name {
			_, value, _ = strings.Cut(arg, "=")
		}
	}
	return value
}

// Override drops each of our flags that the user also gives. Only adding theirs would merge the lists.
func Override(ours, users []string) []string {
	kept := slices.DeleteFunc(slices.Clone(ours), func(our string) bool {
		return slices.ContainsFunc(users, func(user string) bool { return FlagName(user) == FlagName(our) })
	})
	return append(kept, users...)
}

// EtcdSettings are the flags that the cell's definition asks of an etcd of this version.
// The interval's flag is respelled: 3.5 knows only the old name, 3.7 only the new, and 3.6 refuses a mix.
func EtcdSettings(cell matrix.Cell, version matrix.Version) []string {
	spelling := progressFlag
	if version.Major() == 3 && version.Minor() < 6 {
		spelling = oldProgressFlag
	}
	var ours []string
	if interval, on := cell.ProgressNotify.Duration(); on {
		ours = append(ours, "--"+spelling+"="+interval.String())
	}
	users := slices.Clone(cell.EtcdArgs)
	for i, arg := range users {
		if name := FlagName(arg); name == progressFlag || name == oldProgressFlag {
			users[i] = "--" + spelling
			if _, value, joined := strings.Cut(arg, "="); joined {
				users[i] += "=" + value
			}
		}
	}
	return Override(ours, users)
}
