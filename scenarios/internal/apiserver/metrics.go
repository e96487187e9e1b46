package apiserver

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Observe reads the version and the feature gates. What the server refuses to tell is left out.
func Observe(ctx context.Context, client *wire.Client) (seen report.Environment, err error) {
	var version struct{ GitVersion string }
	if err := ask(client, func(c *wire.Client) error { return c.Do(ctx, wire.Request{Path: "/version"}, &version) }); err != nil {
		return seen, fmt.Errorf("asking the API server for its version: %w", err)
	}
	// kcp calls itself "v1.31.0+kcp-v0.26.0".
	seen.Kubernetes.Observed, seen.KCP.Observed, _ = strings.Cut(strings.TrimPrefix(version.GitVersion, "v"), "+kcp-v")
	if seen.Gates, err = Gates(ctx, client); err == nil && len(seen.Gates) == 0 && seen.KCP.Observed != "" {
		seen.Gates, err = probeWatchList(ctx, client)
	}
	if err != nil {
		return seen, fmt.Errorf("reading the API server's feature gates: %w", err)
	}
	return seen, nil
}

// ask turns to the server as a whole if its logical cluster refuses. If that does too, the fact stays unknown.
func ask(client *wire.Client, request func(*wire.Client) error) error {
	for _, c := range []*wire.Client{client, client.Server()} {
		if err := request(c); wire.Code(err) == 0 || wire.Code(err) == http.StatusUnauthorized {
			return err
		}
	}
	return nil
}

func readMetric(ctx context.Context, client *wire.Client, name string) ([]*dto.Metric, error) {
	// A large cluster has megabytes of other metrics.
	var samples bytes.Buffer
	keep := func(body io.Reader) error {
		lines := bufio.NewScanner(body)
		for lines.Scan() {
			if bytes.HasPrefix(lines.Bytes(), []byte(name+"{")) {
				fmt.Fprintln(&samples, lines.Text())
			}
		}
		return lines.Err()
	}
	metrics := wire.Request{Path: "/metrics", Accept: "text/plain"}
	if err := ask(client, func(c *wire.Client) error { return c.Read(ctx, metrics, keep) }); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&samples)
	return families[name].GetMetric(), err
}

// Gates gives the feature gates that bear on LIST and WATCH, as far as the metrics show them.
func Gates(ctx context.Context, client *wire.Client) (map[string]bool, error) {
	samples, err := readMetric(ctx, client, "kubernetes_feature_enabled")
	if err != nil {
		return nil, err
	}
	relevant := []string{
		"WatchList", "ConsistentListFromCache", "ListFromCacheSnapshot", "ResilientWatchCacheInitialization",
		"WatchFromStorageWithoutResourceVersion",
	}
	gates := map[string]bool{}
	for _, sample := range samples {
		for _, label := range sample.GetLabel() {
			if label.GetName() == "name" && slices.Contains(relevant, label.GetValue()) {
				gates[label.GetValue()] = sample.GetUntyped().GetValue() == 1
			}
		}
	}
	return gates, nil
}

// probeWatchList is for kcp, which has no metric of its gates. Only with WatchList on is a streaming list accepted.
func probeWatchList(ctx context.Context, client *wire.Client) (map[string]bool, error) {
	stream := wire.Request{Path: "/api/v1/namespaces", Query: url.Values{
		"watch": {"true"}, "sendInitialEvents": {"true"}, "resourceVersionMatch": {"NotOlderThan"},
		"fieldSelector": {"metadata.name=default"},
	}}
	err := client.Read(ctx, stream, func(io.Reader) error { return nil })
	switch code := wire.Code(err); {
	case err == nil || code == http.StatusUnprocessableEntity:
		return map[string]bool{"WatchList": err == nil}, nil
	case code == 0:
		return nil, err
	default:
		return nil, nil
	}
}

// ReadsFromCache tells whether the server's metrics count consistent reads from its watch cache.
func ReadsFromCache(ctx context.Context, client *wire.Client) bool {
	samples, err := readMetric(ctx, client, "apiserver_watch_cache_consistent_read_total")
	return err == nil && len(samples) > 0
}
