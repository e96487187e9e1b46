package process

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// statusAnswers counts the Status calls that the etcd member at url has answered or refused.
func statusAnswers(ctx context.Context, client *http.Client, url string) (int, error) {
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
	for _, metric := range families["grpc_server_handled_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if labels["grpc_method"] == "Status" {
			count += int(metric.GetCounter().GetValue())
		}
	}
	return count, nil
}
