package sweep

import (
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// reads are sent a stagger apart in one round, and each waits as long as is given.
func reads(round int, bypassed bool, waits ...time.Duration) (samples []sample) {
	for i, wait := range waits {
		s := sample{round: round, wait: wait, bypassed: bypassed}
		s.Sent = time.Time{}.Add(time.Duration(round)*time.Minute + time.Duration(i)*stagger)
		s.Answered = s.Sent.Add(wait)
		samples = append(samples, s)
	}
	return samples
}

func TestSamplesAreWeighed(t *testing.T) {
	sixQuick := slices.Repeat([]time.Duration{20 * ms}, 6)
	for name, c := range map[string]struct {
		samples []sample
		want    Progress
	}{
		"caches are carried on":                              {reads(0, false, 20*ms, 30*ms, 20*ms, 90*ms), Answered},
		"three reads are too few":                            {reads(0, false, 20*ms, 30*ms, 20*ms), ""},
		"one periodic progress ends them all":                {reads(0, false, 390*ms, 290*ms, 190*ms, 90*ms), ""},
		"caches stay behind, and reads wait":                 {reads(0, true, 2000*ms, 1300*ms), Unasked},
		"one slow read is too few":                           {reads(0, true, 2000*ms, 900*ms), ""},
		"busy types do not outvote quiet ones":               {slices.Concat(reads(0, true, sixQuick...), reads(1, true, 2000*ms, 3000*ms)), Unasked},
		"a balancer makes caches seem behind":                {reads(0, true, sixQuick...), Prompt},
		"the store stalls once":                              {reads(0, false, 2000*ms, 1900*ms, 1800*ms), ""},
		"consistent reads wait, round after round":           {slices.Concat(reads(0, false, 2000*ms), reads(1, false, 1500*ms)), Unanswered},
		"each write comes just before the periodic progress": {slices.Concat(reads(0, false, 50*ms), reads(1, false, 50*ms), reads(2, false, 50*ms)), ""},
		"each comes a little earlier":                        {slices.Concat(reads(0, false, 600*ms), reads(1, false, 700*ms), reads(2, false, 500*ms)), Unanswered},
		"each write stalls a sound store":                    {slices.Concat(reads(0, false, 1500*ms), reads(1, false, 1500*ms), reads(2, false, sixQuick...)), Answered},
		"periodic progress reaches one type after another":   {reads(0, false, 900*ms, 20*ms, 20*ms, 20*ms, 20*ms), ""},
		"load slows every read":                              {slices.Concat(reads(0, false, 600*ms, 500*ms), reads(1, false, 700*ms, 500*ms), reads(2, false, 500*ms, 500*ms)), ""},
	} {
		if got, _ := weigh(c.samples); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
