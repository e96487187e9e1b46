package process

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// statusAnswers counts the Status calls that the etcd member at url has answered or refused.
func statusAnswers(ctx context.Context, client *http.Client, url string) (int, error) {
	return counter(ctx, client, url, "grpc_server_handled_total", labels.Set{"grpc_method": "Status"})
}

// counter sums the series of a metric that have these labels.
func counter(ctx context.Context, client *http.Client, url, name string, wanted labels.Set) (int, error) {
	body, err := child.Get(ctx, client, url+"/metrics")
	if err != nil {
		return 0, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return 0, fmt.Errorf("reading the metrics of %s: %w", url, err)
	}
	count := 0
	for _, metric := range families[name].GetMetric() {
		has := labels.Set{}
		for _, label := range metric.GetLabel() {
			has[label.GetName()] = label.GetValue()
		}
		if wanted.AsSelector().Matches(has) {
			count += int(metric.GetCounter().GetValue())
		}
	}
	return count, nil
}
