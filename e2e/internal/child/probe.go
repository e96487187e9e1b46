package child

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxAnswer = 8 << 20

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
