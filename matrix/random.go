package matrix

import (
	"fmt"
	"strconv"
	"time"
)

// Seed fixes the choices of a random scenario. Zero stands for none.
type Seed int64

const (
	// maxSeed is the largest number that every reader of JSON keeps exactly.
	maxSeed = 1<<53 - 1
	// The shortest duration has room for a fault.
	minDuration, maxDuration = 5 * time.Second, 24 * time.Hour
)

// ParseSeed reads a seed.
func ParseSeed(text string) (Seed, error) {
	seed, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seed < 1 || seed > maxSeed {
		return 0, fmt.Errorf("%.40q is not a seed: give a whole number from 1 to %d", text, int64(maxSeed))
	}
	return Seed(seed), nil
}

// String is empty for none.
func (s Seed) String() string { return lineIf(s != 0, strconv.FormatInt(int64(s), 10)) }

// ParseDuration reads how long a random scenario runs.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < minDuration || duration > maxDuration {
		return 0, fmt.Errorf("%.40q is not a duration from %s to %s, such as 90s", text, minDuration, maxDuration)
	}
	return duration, nil
}
