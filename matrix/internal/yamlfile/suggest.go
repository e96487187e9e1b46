package yamlfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggestion offers the key that was probably meant, if there is one.
func suggestion(typed string, keys []string) string {
	if name, _, joined := strings.Cut(typed, ":"); joined {
		return fmt.Sprintf("; put a space after %.80q", name+":")
	}
	const longestTypo = 64
	if len(typed) > longestTypo {
		return ""
	}
	typed = fold(typed)
	// Up to two slips, and one more for each four letters past that.
	best, bestDistance := "", max(2, len(typed)/4)+1
	for _, key := range keys {
		distance := levenshtein.ComputeDistance(typed, fold(key))
		if typed == numeronym(key) {
			distance = 0
		}
		if distance < bestDistance {
			best, bestDistance = key, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// fold makes progress-notify, progress_notify and progressNotify the same.
func fold(key string) string {
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(key))
}

// numeronym shortens kubernetes to k8s.
func numeronym(key string) string {
	return fmt.Sprintf("%c%d%c", key[0], len(key)-2, key[len(key)-1])
}
