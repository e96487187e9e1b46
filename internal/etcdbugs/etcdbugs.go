// Package etcdbugs lists etcd's known bugs with the releases that fix them, and derives all advice on versions from that.
package etcdbugs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Bug is a fault in released versions of etcd.
type Bug struct {
	Symptom  string
	Affected []Range
}

// Range is the releases from First up to, but not including, Fixed.
type Range struct{ First, Fixed *semver.Version }

func between(first, fixed string) Range {
	return Range{semver.MustParse(first), semver.MustParse(fixed)}
}

// NoProgress is why the API server sends no progress requests to an old etcd.
func NoProgress() Bug {
	return Bug{"progress requests go unanswered", []Range{between("3.0.0", "3.4.31"), between("3.5.0", "3.5.13")}}
}

// LostDelete had two cases. In 3.5, the first was fixed in 3.5.16.
func LostDelete() Bug {
	return Bug{"a watch misses a delete at the compaction revision", []Range{between("3.0.0", "3.4.34"), between("3.5.0", "3.5.18")}}
}

// SlowWatcher shows when a client reads slowly during a compaction.
func SlowWatcher() Bug {
	return Bug{"a watch on a full stream loses events with no error", []Range{between("3.0.0", "3.4.31"), between("3.5.0", "3.5.13")}}
}

// FutureRevision shows when an API server fails over to a member that lags.
func FutureRevision() Bug {
	return Bug{"a watch from a future revision gets old events", []Range{between("3.0.0", "3.5.22"), between("3.6.0", "3.6.2")}}
}

// StaleRead shows when a leader is paused or cut off.
func StaleRead() Bug {
	return Bug{"a linearizable read can be stale", []Range{between("3.0.0", "3.5.28"), between("3.6.0", "3.6.9")}}
}

// all lists the bugs that touch LIST and WATCH. docs/etcd.md shows the same table, with links.
func all() []Bug {
	return []Bug{
		NoProgress(),
		SlowWatcher(),
		LostDelete(),
		FutureRevision(),
		StaleRead(),
		{"with authentication on, only root may read the version", []Range{between("3.5.28", "3.5.32"), between("3.6.0", "3.6.12")}},
	}
}

// release drops a suffix such as a vendor's, which would otherwise sort a version before its own release.
func release(v *semver.Version) *semver.Version {
	return semver.New(v.Major(), v.Minor(), v.Patch(), "", "")
}

// Affects is false for nil, which stands for a version that is not known.
func (b Bug) Affects(version *semver.Version) bool {
	return version != nil && slices.ContainsFunc(b.Affected, func(r Range) bool {
		return !release(version).LessThan(r.First) && release(version).LessThan(r.Fixed)
	})
}

// LastFix is the newest release that ends one of the bug's ranges.
func (b Bug) LastFix() *semver.Version { return b.Affected[len(b.Affected)-1].Fixed }

// In gives the symptoms of the bugs that a version has.
func In(version *semver.Version) (symptoms []string) {
	for _, bug := range all() {
		if bug.Affects(version) {
			symptoms = append(symptoms, bug.Symptom)
		}
	}
	return symptoms
}

// recommendedPatches gives, for each minor that has one, the patch from which on it has none of the bugs. The oldest comes first.
func recommendedPatches() (patches []*semver.Version) {
	var fixes []*semver.Version
	for _, bug := range all() {
		for _, r := range bug.Affected {
			fixes = append(fixes, r.Fixed)
		}
	}
	slices.SortFunc(fixes, (*semver.Version).Compare)
	for i, fix := range fixes {
		if lastOfMinor := i+1 == len(fixes) || fixes[i+1].Minor() != fix.Minor(); lastOfMinor && len(In(fix)) == 0 {
			patches = append(patches, fix)
		}
	}
	return patches
}

// Advice names the release to upgrade to from a version, which may be nil. It never says "or later" of a patch:
// the first patches of the next minor bring bugs back.
func Advice(from *semver.Version) string {
	recommended := recommendedPatches()
	if from != nil {
		if i := slices.IndexFunc(recommended, func(v *semver.Version) bool { return v.Minor() >= from.Minor() }); i >= 0 {
			return fmt.Sprintf("the latest patch of %s (at least %s)", minorOf(recommended[i]), recommended[i])
		}
		return "the latest patch of " + minorOf(from)
	}
	var patches []string
	for _, patch := range recommended {
		patches = append(patches, patch.String())
	}
	return fmt.Sprintf("the latest patch of its minor version (at least %s)", strings.Join(patches, " or "))
}

// FixedMinor is the first minor, from that of a version on, whose latest patch has none of the bugs.
func FixedMinor(from *semver.Version) uint64 {
	return max(from.Minor(), recommendedPatches()[0].Minor())
}

func minorOf(v *semver.Version) string { return fmt.Sprintf("%d.%d", v.Major(), v.Minor()) }
