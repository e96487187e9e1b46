package controllercheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	linesShown = 20
	valueWidth = 160
)

// Diff has a line for each difference. What only the reference has starts with "-", and what only the other run has with "+".
type Diff []string

func (d Diff) String() string {
	if more := len(d) - linesShown; more > 0 {
		d = append(d[:linesShown:linesShown], fmt.Sprintf("and %d more lines", more))
	}
	return strings.Join(d, "\n")
}

func diff(want, got state) (lines Diff) {
	for _, k := range sortedKeys(want, got) {
		if len(want.objects[k]) != len(got.objects[k]) {
			lines = append(lines, countDiff(k, len(want.objects[k]), len(got.objects[k]))...)
			continue
		}
		missing, extra := without(want.objects[k], got.objects[k]), without(got.objects[k], want.objects[k])
		for n := range missing {
			lines = append(lines, fieldDiff(k, missing[n], extra[n])...)
		}
	}
	return lines
}

func countDiff(k key, want, got int) Diff {
	switch {
	case k.isShared():
		return Diff{fmt.Sprintf("- %d × %s", want, k), fmt.Sprintf("+ %d × %s", got, k)}
	case got == 0:
		return Diff{fmt.Sprintf("- %s (missing)", k)}
	}
	return Diff{fmt.Sprintf("+ %s (extra)", k)}
}

func fieldDiff(k key, want, got fields) Diff {
	lines := Diff{"  " + k.String()}
	for _, path := range sortedPaths(want, got) {
		if value, has := want[path]; has && value != got[path] {
			lines = append(lines, fmt.Sprintf("-   %s: %.*s", path, valueWidth, value))
		}
		if value, has := got[path]; has && value != want[path] {
			lines = append(lines, fmt.Sprintf("+   %s: %.*s", path, valueWidth, value))
		}
	}
	return lines
}

// without takes an equal object away for each of the others.
func without(objects, others []fields) []fields {
	objects = slices.Clone(objects)
	for _, other := range others {
		if i := slices.IndexFunc(objects, func(f fields) bool { return maps.Equal(f, other) }); i >= 0 {
			objects = slices.Delete(objects, i, i+1)
		}
	}
	return objects
}
