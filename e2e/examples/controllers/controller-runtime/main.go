// Command controller-runtime has controllers that keep a ConfigMap for each Widget. Each has a classic bug, which
// -fixed takes out.
//
//	controller-runtime [-fixed] deletes-on-not-found|trusts-cache|stamps-time
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	fixed := flag.Bool("fixed", false, "take the bug out")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := manage(flag.Arg(0), *fixed); err != nil {
		log.Fatal(err)
	}
}

func manage(bug string, fixed bool) error {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err != nil {
		return fmt.Errorf("making the manager: %w", err)
	}
	r := reconciler{manager.GetClient(), fixed}
	chosen, known := map[string]reconcile.Func{
		"deletes-on-not-found": r.deletesOnNotFound, "trusts-cache": r.trustsCache, "stamps-time": r.stampsTime,
	}[bug]
	if !known {
		return fmt.Errorf("there is no controller %q", bug)
	}
	if err := ctrl.NewControllerManagedBy(manager).For(newWidget()).Owns(&corev1.ConfigMap{}).Complete(chosen); err != nil {
		return fmt.Errorf("making the controller: %w", err)
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
