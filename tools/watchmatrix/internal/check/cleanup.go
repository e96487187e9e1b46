package check

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

const cleanupLimit = 3 * time.Minute

// safely gives a panic back as an error, so that the clean-up runs and the results so far are reported.
func safely(run func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("a panic in watchmatrix: %v\n%s", thrown, debug.Stack())
		}
	}()
	return run()
}

func (c *Check) cleanUp(ctx context.Context) error {
	if !c.options.Write {
		return nil
	}
	c.sayf("removing what was created")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	err := safely(func() error { return c.session.Close(ctx) })
	if err == nil {
		return nil
	}
	var commands []string
	for _, arguments := range c.session.Leftovers() {
		commands = append(commands, shellescape.QuoteCommand(slices.Concat(c.kubectl(), arguments)))
	}
	return fmt.Errorf("some of what was created is left: %w\nto remove it, run:\n%s", err, strings.Join(commands, "\n"))
}

// kubectl names the context even if it is the current one, which it may no longer be when the command is run.
func (c *Check) kubectl() []string {
	words := []string{"kubectl"}
	for _, flag := range [][2]string{{"kubeconfig", c.options.Kubeconfig}, {"context", c.cluster.context}, {"as", c.options.As}} {
		if flag[1] != "" {
			words = append(words, "--"+flag[0]+"="+flag[1])
		}
	}
	return words
}
