// Package panics turns a panic into an error.
package panics

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrRecovered is a bug in the program, and says nothing of the server.
var ErrRecovered = errors.New("a panic in watchmatrix")

// Catch gives a panic back as an error. Every goroutine that runs beside a scenario starts with it, as a
// panic there would end the process with no cleanup.
func Catch(run func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrRecovered, thrown, debug.Stack())
		}
	}()
	return run()
}
