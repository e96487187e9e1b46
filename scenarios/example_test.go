package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

func Example() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", "kubeconfig")
	if err != nil {
		log.Fatal(err)
	}
	session, err := scenarios.Open(ctx, scenarios.Target{Config: config})
	if err != nil {
		log.Fatal(err)
	}
	for _, scenario := range scenarios.Catalogue() {
		result := session.Run(ctx, scenario)
		fmt.Println(result.Scenario, result.Outcome, result.Cause)
	}
	if err := session.Close(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleSelect() {
	list, err := scenarios.Select(nil, []string{"*/most-recent"})
	if err != nil {
		log.Fatal(err)
	}
	for _, scenario := range list {
		fmt.Println(scenario.ID)
	}
	// Output:
	// consistent-watch/most-recent
	// wildcard/most-recent
}
