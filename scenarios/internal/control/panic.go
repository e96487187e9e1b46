package control

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic is a bug in the program, and says nothing of the server.
var ErrPanic = errors.New("a panic in watchmatrix")

// Safely gives a panic back as an error. Every goroutine that runs beside a scenario starts with it, as a
// panic there would end the process with no clean-up.
func Safely(run func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, thrown, debug.Stack())
		}
	}()
	return run()
}
