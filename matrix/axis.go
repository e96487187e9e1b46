package matrix

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

// ParseKubernetes reads Kubernetes versions separated by commas or spaces, such as "1.33, V1.34.4".
func ParseKubernetes(list string) ([]Version, error) { return kubernetesAxis().parseList(list) }

// ParseEtcd reads etcd versions separated by commas or spaces, such as "3.5.12, 3.6".
func ParseEtcd(list string) ([]Version, error) { return etcdAxis().parseList(list) }

// ParseKCP reads kcp versions separated by commas or spaces, such as "0.26.0".
func ParseKCP(list string) ([]Version, error) { return kcpAxis().parseList(list) }

// ParseKine reads kine versions separated by commas or spaces, such as "0.17.6".
func ParseKine(list string) ([]Version, error) { return kineAxis().parseList(list) }

// An axis knows the versions that one server can have. That catches swapped flags, and a 1.30 that
// some other tool has turned into 1.3.
type axis struct {
	server   string
	oldest   Version
	examples string
}

func kubernetesAxis() axis {
	return axis{"Kubernetes", Version{major: 1, minor: 20}, "1.33, v1.33, 1.33.x or 1.33.13"}
}

func etcdAxis() axis { return axis{"etcd", Version{major: 3, minor: 4}, "3.6, v3.6, 3.6.x or 3.5.12"} }

func kcpAxis() axis { return axis{"kcp", Version{minor: 20}, "0.26, v0.26, 0.26.x or 0.26.0"} }

// kineAxis begins where kine learnt to claim a version of etcd.
func kineAxis() axis { return axis{"kine", Version{minor: 13}, "0.17, v0.17, 0.17.x or 0.17.6"} }

func (a axis) parse(text string) (Version, error) {
	version, err := ParseVersion(text)
	if err != nil || version.major != a.oldest.major || version.minor < a.oldest.minor {
		return Version{}, fmt.Errorf("%.80q is not a version of %s: write a minor or a release from %s on, such as %s",
			text, a.server, a.oldest, a.examples)
	}
	if isSpan(version) {
		return Version{}, fmt.Errorf("%.80q looks like a range: name each version of %s, with commas between", text, a.server)
	}
	return version, nil
}

// isSpan tells 3.5.12-3.5.21 and 3.5.12-21 from a pre-release, which they are by their form.
func isSpan(v Version) bool {
	end, err := ParseVersion(v.preRelease)
	endPatch, _ := strconv.Atoi(v.preRelease)
	return err == nil && end.major == v.major || endPatch > v.patch
}

func (a axis) parseList(list string) ([]Version, error) {
	words := splitList(list)
	if len(words) == 0 {
		return nil, fmt.Errorf("%.80q names no version of %s: write one or more, such as %s", list, a.server, a.examples)
	}
	if len(words) > maxListItems {
		return nil, fmt.Errorf("%d versions of %s are more than the limit of %d", len(words), a.server, maxListItems)
	}
	versions, err := parseEach(words, a.parse)
	return xslices.Unique(versions), err
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
