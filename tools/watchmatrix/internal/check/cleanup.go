package check

import (
	"github.com/watchmatrix/watchmatrix/internal/panics"

	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

const cleanupLimit = 3 * time.Minute

func (c *Cluster) cleanUp(ctx context.Context) error {
	if !c.fleet.Options.Write {
		return nil
	}
	c.logf("removing what was created")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	err := panics.Catch(func() error { return c.session.Close(ctx) })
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
func (c *Cluster) kubectl() []string {
	words := []string{"kubectl"}
	for _, flag := range [][2]string{{"kubeconfig", c.fleet.Options.Kubeconfig}, {"context", c.loaded.context}, {"as", c.fleet.Options.As}} {
		if flag[1] != "" {
			words = append(words, "--"+flag[0]+"="+flag[1])
		}
	}
	return words
}
