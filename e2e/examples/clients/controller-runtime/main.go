// Command controller-runtime is a controller in kubebuilder's layout. It watches two types in all namespaces,
// needs a CRD, elects a leader and serves probes. For each Widget, it keeps a ConfigMap of the same name.
//
//	go build -o manager .
//	watchmatrix client --apply crd.yaml --sample widget.yaml --verify './manager -verify' --restart \
//	  -- ./manager -health-probe-bind-address=127.0.0.1:0
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	probes := flag.String("health-probe-bind-address", "127.0.0.1:8081", "where to serve /healthz")
	verifies := flag.Bool("verify", false, "only check that the controller has done its work in $WATCHMATRIX_NAMESPACE")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	var err error
	if ctx := ctrl.SetupSignalHandler(); *verifies {
		err = verify(ctx, os.Getenv("WATCHMATRIX_NAMESPACE"))
	} else {
		err = manage(ctx, *probes)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func manage(ctx context.Context, probes string) error {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection: true, LeaderElectionID: "widgets.example.watchmatrix.test", LeaderElectionNamespace: "kube-system",
		HealthProbeBindAddress: probes,
		Metrics:                metricsserver.Options{BindAddress: "0"},
		// Widgets have no Go type here, and would otherwise be read from the server rather than from the watch.
		Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err != nil {
		return fmt.Errorf("making the manager: %w", err)
	}
	if err := manager.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return fmt.Errorf("adding the probe: %w", err)
	}
	err = ctrl.NewControllerManagedBy(manager).For(newWidget()).Owns(&corev1.ConfigMap{}).Complete(reconciler{manager.GetClient()})
	if err != nil {
		return fmt.Errorf("making the controller: %w", err)
	}
	return manager.Start(ctx)
}
