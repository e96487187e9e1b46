package control

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// spinTime is well above the head start that a scheduler gives a thread that has slept.
	spinTime = 200 * time.Millisecond
	// crowd is how many threads share a core on a machine that counts as crowded. A program's own copies stay below that.
	crowd = 8
)

// Crowded tells whether a thread that computes gets only a small share of a core just now. Control requests do not show
// that: a server that mostly sleeps still answers at once, while a program that needs a second to start takes a minute.
func Crowded() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, before := time.Now(), threadTime()
	for time.Since(began) < spinTime {
		if threadTime()-before > spinTime/crowd {
			return false
		}
	}
	return true
}

func threadTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // Linux and macOS both have this clock
	return time.Duration(used.Nano())
}
