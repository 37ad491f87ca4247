// Three client-go informers on the cluster of $KUBECONFIG, which read protobuf and keep only what a
// count needs. Prints "synced" and the number of pods when all are ready.
//
// Each list comes in one piece from the server's cache, or with --streaming as a streaming list.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	streaming := flag.Bool("streaming", false, "use streaming lists")
	flag.Parse()
	check(os.Setenv("KUBE_FEATURE_WatchListClient", strconv.FormatBool(*streaming)))

	scheme := runtime.NewScheme()
	check(core.AddToScheme(scheme))
	check(discovery.AddToScheme(scheme))
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	check(err)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeProtobuf
	// On loopback, gzip only costs time.
	config.DisableCompression = true
	if *streaming {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchesOnly{next} })
	}

	pods := inform(*config, "/api", core.SchemeGroupVersion, "pods", &core.Pod{})
	services := inform(*config, "/api", core.SchemeGroupVersion, "services", &core.Service{})
	slices := inform(*config, "/apis", discovery.SchemeGroupVersion, "endpointslices", &discovery.EndpointSlice{})
	// cache.WaitForCacheSync would add up to 100 ms.
	for !pods.HasSynced() || !services.HasSynced() || !slices.HasSynced() {
		time.Sleep(5 * time.Millisecond)
	}
	fmt.Println("synced", len(pods.GetStore().ListKeys()))
	select {}
}

func inform(config rest.Config, root string, group schema.GroupVersion, resource string, kind runtime.Object) cache.SharedInformer {
	config.APIPath = root
	config.GroupVersion = &group
	client, err := rest.RESTClientFor(&config)
	check(err)
	source := cache.NewListWatchFromClient(client, resource, meta.NamespaceAll, fields.Everything())
	informer := cache.NewSharedInformer(source, kind, 0)
	check(informer.SetTransform(trim))
	go informer.Run(make(chan struct{}))
	return informer
}

func trim(object any) (any, error) {
	if metadata, ok := object.(meta.Object); ok {
		metadata.SetManagedFields(nil)
		metadata.SetAnnotations(nil)
	}
	if pod, ok := object.(*core.Pod); ok {
		var ready []core.PodCondition
		for _, condition := range pod.Status.Conditions {
			if condition.Type == core.PodReady {
				ready = append(ready, condition)
			}
		}
		pod.Spec = core.PodSpec{NodeName: pod.Spec.NodeName}
		pod.Status = core.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs, Conditions: ready}
	}
	return object, nil
}

// watchesOnly ends the program when client-go falls back to a plain list, which would be measured
// under the wrong name.
type watchesOnly struct{ next http.RoundTripper }

func (w watchesOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if !request.URL.Query().Has("watch") {
		log.Fatalf("the API server did not stream %s", request.URL.Path)
	}
	return w.next.RoundTrip(request)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
