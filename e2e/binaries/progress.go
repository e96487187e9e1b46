package binaries

import (
	"fmt"
	"time"
)

const heartbeat = 20 * time.Second

func (s *Store) progressf(format string, args ...any) {
	s.progressMu.Lock()
	defer s.progressMu.Unlock()
	fmt.Fprintf(s.progress, format+"\n", args...)
}

// beat says a line now and then until stop is called, so that a long step does not look like a hang.
func (s *Store) beat(line func() string) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(heartbeat):
				s.progressf("%s", line())
			}
		}
	}()
	return func() { done <- struct{}{} }
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Second) }
