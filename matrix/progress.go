package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ProgressInterval is how often etcd tells quiet watches its revision. Zero means kubeadm's 5 s.
type ProgressInterval time.Duration

// ProgressOff leaves the flag out, and so etcd at its own default of ten minutes.
const ProgressOff ProgressInterval = -1

const (
	kubeadmProgressInterval = 5 * time.Second
	etcdProgressInterval    = 10 * time.Minute
	// etcd silently raises anything shorter to this.
	shortestProgressInterval = 100 * time.Millisecond
)

// ParseProgressInterval reads a duration, such as "5s", or "off".
func ParseProgressInterval(text string) (ProgressInterval, error) {
	word := strings.ToLower(strings.Join(strings.Fields(text), ""))
	// Tools that follow YAML 1.1 rewrite off as false.
	if word == "off" || word == "false" {
		return ProgressOff, nil
	}
	interval, err := time.ParseDuration(word)
	if err != nil || interval < shortestProgressInterval {
		return 0, fmt.Errorf("%.80q is not a progress interval: write off, or a duration of %s or more, such as 5s",
			text, shortestProgressInterval)
	}
	return ProgressInterval(interval), nil
}

// Duration is the value for etcd's flag. If on is false, the flag is left out.
func (p ProgressInterval) Duration() (d time.Duration, on bool) {
	switch {
	case p < 0:
		return 0, false
	case p == 0:
		return kubeadmProgressInterval, true
	default:
		return time.Duration(p), true
	}
}

// String gives a form that ParseProgressInterval reads.
func (p ProgressInterval) String() string {
	if interval, on := p.Duration(); on {
		return interval.String()
	}
	return "off"
}

// MarshalText gives the same as String.
func (p ProgressInterval) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what ParseProgressInterval does.
func (p *ProgressInterval) UnmarshalText(text []byte) (err error) {
	*p, err = ParseProgressInterval(string(text))
	return err
}

// effectiveProgressInterval is what the store ends up with, also when the user passes its flag by hand.
func (c Cell) effectiveProgressInterval() time.Duration {
	value := flagValue(slices.Concat(c.EtcdArgs, c.KineArgs), "--watch-progress-notify-interval", "--experimental-watch-progress-notify-interval")
	interval, err := time.ParseDuration(value)
	if err != nil {
		interval, _ = c.ProgressNotify.Duration()
	}
	if interval <= 0 {
		return etcdProgressInterval
	}
	return interval
}
