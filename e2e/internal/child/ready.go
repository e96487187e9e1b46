package child

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// A slow start is polled less often, as the polls take CPU that it needs.
	fastestPoll, slowestPoll = 50 * time.Millisecond, 500 * time.Millisecond
	// readyTimeout is for a server that hangs. It is far above what a starved machine needs.
	readyTimeout = 5 * time.Minute
	probeTimeout = 20 * time.Second
	maxAnswer    = 8 << 20
)

// Await polls until ready returns nil. If the server exits it returns at once, with the last log lines.
// After an error the server is gone.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	p.awaited.Store(true)
	defer p.awaited.Store(false)
	polling, cancel := context.WithTimeoutCause(ctx, readyTimeout, fmt.Errorf("gave up after %s", readyTimeout))
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-polling.Done():
		}
	}()
	err := Poll(polling, ready)
	if err == nil {
		return nil
	}
	if p.hasExited() {
		err = p.death("exited before it was ready")
	} else {
		err = fmt.Errorf("%s did not become ready: %w\n%s", p.name, err, p.LastOutput())
	}
	p.Kill()
	return err
}

// Poll calls ready until it returns nil. When ctx ends first, the error holds the last answer.
func Poll(ctx context.Context, ready func(context.Context) error) error {
	var last error
	for start := time.Now(); ; {
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		err := ready(probe)
		cancel()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last answer: %w)", context.Cause(ctx), last)
		case <-time.After(min(max(fastestPoll, time.Since(start)/20), slowestPoll)):
		}
	}
}

// Get returns the body of a 200.
func Get(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", url, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %.300s", url, response.Status, withoutPassedChecks(body))
	}
	return body, nil
}

func withoutPassedChecks(body []byte) string {
	var rest []string
	for line := range strings.Lines(string(body)) {
		if !strings.HasPrefix(line, "[+]") {
			rest = append(rest, strings.TrimSpace(line))
		}
	}
	return strings.Join(rest, "; ")
}

// Answers is a readiness check that wants a 200 from every URL.
func Answers(client *http.Client, urls ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, url := range urls {
			if _, err := Get(ctx, client, url); err != nil {
				return err
			}
		}
		return nil
	}
}
