// Command client-go keeps the ConfigMaps of its namespace in an informer, and prints each change as an event:
//
//	go build -o informer . && watchmatrix client -- ./informer -protobuf
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	protobuf := flag.Bool("protobuf", false, "ask for protobuf rather than JSON")
	flag.Parse()

	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.ContentType = runtime.ContentTypeJSON
	if *protobuf {
		config.ContentType = runtime.ContentTypeProtobuf
	}
	client, err := typedcorev1.NewForConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "configmaps", os.Getenv("WATCHMATRIX_NAMESPACE"), fields.Everything()),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { tell(watch.Added, object) },
			UpdateFunc: func(_, object any) { tell(watch.Modified, object) },
			DeleteFunc: func(object any) {
				// This is how an informer reports a delete that it found by relisting.
				if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				tell(watch.Deleted, object)
			},
		},
	})
	informer.RunWithContext(context.Background())
}

func tell(change watch.EventType, object any) {
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"type": change, "object": object}); err != nil {
		log.Fatal(err)
	}
}
