package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// APIServiceLog names the log of the user's aggregated API server.
const APIServiceLog = "apiservice"

// acceptLimit is above the 10 s for which a server's admission waits for its informers.
const acceptLimit = 30 * time.Second

// APIServices is the type that registers an aggregated API.
func APIServices() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
}

// APIService is the user's aggregated API server, as the cell's API server shows it.
type APIService struct {
	// Subjects are set by Accept.
	Subjects []scenarios.Subject
	samples  []*unstructured.Unstructured
	host     string
	http     *http.Client
	dynamic  dynamic.Interface
}

// ValidateAPIService finds a mistake in the sample of the cell's server, if it has one.
func ValidateAPIService(cell matrix.Cell) (err error) {
	if !cell.APIService.IsZero() {
		_, err = readSamples(cell.APIService)
	}
	return err
}

func readSamples(asked matrix.APIService) ([]*unstructured.Unstructured, error) {
	samples, err := ReadObjects(asked.Dir, asked.Sample)
	if err != nil {
		return nil, fmt.Errorf("the apiService's sample: %w", err)
	}
	kinds := map[schema.GroupKind]bool{}
	for _, sample := range samples {
		kind := sample.GroupVersionKind().GroupKind()
		if !strings.Contains(kind.Group, ".") || scheme.Scheme.IsGroupRegistered(kind.Group) {
			return nil, fmt.Errorf("%s has a %s of %s: give only the server's own types, whose group has a dot and is none of Kubernetes'",
				asked.Sample, kind.Kind, sample.GetAPIVersion())
		}
		if kinds[kind] {
			return nil, fmt.Errorf("%s has more than one %s: give one object of each type", asked.Sample, kind)
		}
		kinds[kind] = true
	}
	return samples, nil
}

// NewAPIService asks nothing yet.
func NewAPIService(cell matrix.Cell, host *rest.Config) (s *APIService, err error) {
	s = &APIService{host: host.Host}
	if s.samples, err = readSamples(cell.APIService); err != nil {
		return nil, err
	}
	if s.http, err = rest.HTTPClientFor(host); err == nil {
		s.dynamic, err = dynamic.NewForConfigAndClient(host, s.http)
	}
	if err != nil {
		return nil, fmt.Errorf("making a client for the API server: %w", err)
	}
	return s, nil
}

// Versions are those of the samples.
func (s *APIService) Versions() []schema.GroupVersion {
	return xslices.Distinct(s.samples, func(sample *unstructured.Unstructured) schema.GroupVersion {
		return sample.GroupVersionKind().GroupVersion()
	})
}

// Component names the server by what it serves.
func (s *APIService) Component() report.Component {
	return report.Component{Role: report.RoleAggregated, Name: strings.Join(xslices.Map(s.Versions(), schema.GroupVersion.String), ", ")}
}

// Registration is the APIService object of a version.
func (s *APIService) Registration(ctx context.Context, version schema.GroupVersion) (*unstructured.Unstructured, error) {
	return s.dynamic.Resource(APIServices()).Get(ctx, version.Version+"."+version.Group, metav1.GetOptions{})
}

// Available is nil once the API server passes requests on, and the server answers them.
func (s *APIService) Available(ctx context.Context) error {
	for _, version := range s.Versions() {
		if _, err := s.discover(ctx, version); err != nil {
			return fmt.Errorf("%w%s", err, s.whyUnavailable(ctx, version))
		}
	}
	return s.listAll(ctx)
}

func (s *APIService) whyUnavailable(ctx context.Context, version schema.GroupVersion) (why string) {
	registration, err := s.Registration(ctx, version)
	if err != nil {
		return "; " + err.Error()
	}
	conditions, _, _ := unstructured.NestedSlice(registration.Object, "status", "conditions")
	for _, condition := range conditions {
		if condition, _ := condition.(map[string]any); condition["status"] != string(metav1.ConditionTrue) {
			why += fmt.Sprint("; ", condition["message"])
		}
	}
	return why
}

func (s *APIService) discover(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	body, err := child.Get(ctx, s.http, s.host+"/apis/"+version.String())
	if err != nil {
		return nil, err
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("reading the discovery of %s: %w", version, err)
	}
	return list.APIResources, nil
}

// listAll is refused while a watch cache is warming up.
func (s *APIService) listAll(ctx context.Context) error {
	for _, subject := range s.Subjects {
		if _, err := child.Get(ctx, s.http, s.host+"/apis/"+subject.Resource.GroupVersion().String()+"/"+subject.Resource.Resource+"?resourceVersion=0"); err != nil {
			return err
		}
	}
	return nil
}

// Accept finds the samples' types on a server that is Available, and has it store and delete each sample.
func (s *APIService) Accept(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, acceptLimit)
	defer cancel()
	for _, sample := range s.samples {
		subject, err := s.subjectOf(ctx, sample)
		if err != nil {
			return err
		}
		s.Subjects = append(s.Subjects, subject)
	}
	if err := child.Poll(ctx, s.listAll); err != nil {
		return fmt.Errorf("the apiService answers no LIST: %w", err)
	}
	for _, subject := range s.Subjects {
		if err := s.store(ctx, subject); err != nil {
			return fmt.Errorf("the apiService refuses the sample %s: %w", subject.Kind, err)
		}
	}
	return nil
}

func (s *APIService) subjectOf(ctx context.Context, sample *unstructured.Unstructured) (scenarios.Subject, error) {
	version := sample.GroupVersionKind().GroupVersion()
	resources, err := s.discover(ctx, version)
	if err != nil {
		return scenarios.Subject{}, err
	}
	i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Kind == sample.GetKind() && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return scenarios.Subject{}, fmt.Errorf("the apiService has no %s in %s, which the sample is", sample.GetKind(), version)
	}
	found := resources[i]
	needed := []string{"get", "list", "watch", "create", "patch", "delete"}
	if missing := xslices.Filter(needed, func(verb string) bool { return !slices.Contains(found.Verbs, verb) }); len(missing) > 0 {
		return scenarios.Subject{}, fmt.Errorf("the apiService's %s lack the verbs %q, which the scenarios need", found.Name, missing)
	}
	return scenarios.Subject{Resource: version.WithResource(found.Name), Kind: found.Kind, ClusterScoped: !found.Namespaced, Sample: sample}, nil
}

func (s *APIService) store(ctx context.Context, subject scenarios.Subject) error {
	object, namespace := subject.Sample.DeepCopy(), metav1.NamespaceDefault
	delete(object.Object, "metadata")
	if object.SetName("watchmatrix-sample"); subject.ClusterScoped {
		namespace = ""
	}
	client := s.dynamic.Resource(subject.Resource).Namespace(namespace)
	if _, err := client.Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return err
	}
	return client.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
}
