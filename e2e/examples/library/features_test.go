//go:build example

package library

import (
	"context"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
)

func TestWithFeatures(t *testing.T) {
	// In a TestMain, these two steps go to Setup and Finish.
	config, provider := envconf.New(), framework.NewProvider(cell(t), e2e.Options{Backend: e2e.Process})
	if _, err := envfuncs.CreateCluster(provider, "example")(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := provider.Destroy(context.Background()); err != nil {
			t.Error(err)
		}
	})

	env.NewWithConfig(config).Test(t, framework.Features(watchlist(t), nil)...)
}
