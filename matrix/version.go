package matrix

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Version is a release, such as 1.33.13, or a request for any patch of a minor, such as 1.33.
// Equal versions compare equal with ==, however they were spelt.
type Version struct {
	major, minor, patch int
	hasPatch            bool
	preRelease          string
}

const maxVersionLength = 100

var versionPattern = regexp.MustCompile(
	`^v?(0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})(?:\.[x*]|\.(0|[1-9]\d{0,5})(?:-([0-9a-z-]+(?:\.[0-9a-z-]+)*))?(?:\+[0-9a-z.+-]+)?)?$`)

// ParseVersion reads "1.33", "v1.33", "1.33.x", "1.33.13" or "1.37.0-rc.1", in either letter case.
// Build metadata, as in a server's "v1.33.4+k3s1", is dropped.
func ParseVersion(text string) (Version, error) {
	text = strings.TrimSpace(text)
	parts := versionPattern.FindStringSubmatch(strings.ToLower(text))
	// A bare 0.0 would be the zero Version, which means "not set".
	if parts == nil || len(text) > maxVersionLength || parts[1]+parts[2]+parts[3] == "00" {
		return Version{}, fmt.Errorf("%.80q is not a version: write MAJOR.MINOR or MAJOR.MINOR.PATCH", text)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // The pattern leaves only a missing patch to fail, which is 0.
		return n
	}
	return Version{
		major: number(parts[1]), minor: number(parts[2]), patch: number(parts[3]),
		hasPatch: parts[3] != "", preRelease: parts[4],
	}, nil
}

// String is the normal form, without a "v". It is empty for the zero Version.
func (v Version) String() string {
	switch {
	case v.IsZero():
		return ""
	case !v.hasPatch:
		return fmt.Sprintf("%d.%d", v.major, v.minor)
	case v.preRelease == "":
		return fmt.Sprintf("%d.%d.%d", v.major, v.minor, v.patch)
	default:
		return fmt.Sprintf("%d.%d.%d-%s", v.major, v.minor, v.patch, v.preRelease)
	}
}

// IsZero reports whether no version is set.
func (v Version) IsZero() bool { return v == Version{} }

// Major is the first number.
func (v Version) Major() int { return v.major }

// Minor is the second number.
func (v Version) Minor() int { return v.minor }

// Patch is the third number, or 0 if there is none.
func (v Version) Patch() int { return v.patch }

// HasPatch reports whether v names one release, not a whole minor.
func (v Version) HasPatch() bool { return v.hasPatch }

// Accepts reports whether a server of the observed version is what v asks for.
func (v Version) Accepts(observed Version) bool {
	if v.hasPatch {
		return v == observed
	}
	return v.major == observed.major && v.minor == observed.minor
}

// Compare returns -1, 0 or 1 as v is older than, the same as or newer than other.
// A minor counts as its first release, so 3.6 is no newer than any release of 3.6.
func (v Version) Compare(other Version) int {
	return cmp.Or(
		v.release().Compare(other.release()),
		semver.New(0, 0, 0, v.preRelease, "").Compare(semver.New(0, 0, 0, other.preRelease, "")),
	)
}

// release leaves the pre-release out: vendors put their name there, as in 1.33.4-eks-1, and ranges must still match.
func (v Version) release() *semver.Version {
	return semver.New(uint64(v.major), uint64(v.minor), uint64(v.patch), "", "")
}

// MarshalText gives the normal form.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what ParseVersion does, and empty text as the zero Version.
func (v *Version) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	*v, err = ParseVersion(string(text))
	return err
}
