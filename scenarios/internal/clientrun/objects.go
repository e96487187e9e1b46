package clientrun

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

//go:embed samples.yaml
var builtInSamples []byte

// objectTemplate is an object of the type under test that one of the program's watches shows.
type objectTemplate struct {
	resource apiserver.Resource
	scope    watchScope
	object   *unstructured.Unstructured
}

// newObjectTemplate adds the labels that the watch selects by. The sample may be nil.
func newObjectTemplate(resource apiserver.Resource, scope watchScope, sample *unstructured.Unstructured) (objectTemplate, error) {
	var builtIn map[string]map[string]any
	if err := yaml.Unmarshal(builtInSamples, &builtIn); err != nil {
		return objectTemplate{}, fmt.Errorf("reading the built-in samples: %w", err)
	}
	object, wanted := &unstructured.Unstructured{Object: builtIn[nameOf(resource)]}, labels.Set{}
	if sample != nil {
		object = sample.DeepCopy()
		delete(object.Object, "metadata")
		object.SetAnnotations(sample.GetAnnotations())
		maps.Copy(wanted, sample.GetLabels())
	}
	requirements, _ := labels.ParseToRequirements(scope.labels) // a bad one is the server's to refuse
	for _, r := range requirements {
		switch {
		case r.Matches(wanted):
		case r.Operator() == selection.Exists:
			wanted[r.Key()] = "true"
		case r.Operator() == selection.In || r.Operator() == selection.Equals || r.Operator() == selection.DoubleEquals:
			wanted[r.Key()] = r.Values().List()[0]
		}
	}
	object.SetLabels(wanted)
	object.SetGroupVersionKind(kindOf(resource))
	return objectTemplate{resource, scope, object}, nil
}

// objectWriter writes one instance's objects, straight to the server.
type objectWriter struct {
	template   objectTemplate
	collection wire.Collection
	tenant     *tenant
	prefix     string
	writes     int
	// written is what exists.
	written clientcheck.State
}

// newObjectWriter also has the instance's output searched for events about its objects.
func newObjectWriter(template objectTemplate, in *instance) *objectWriter {
	w := &objectWriter{
		template:   template,
		collection: in.tenant.cluster.collection(template.resource, cmp.Or(template.scope.namespace, in.tenant.namespace)),
		tenant:     in.tenant,
		prefix:     "wm" + strings.ToLower(rand.Text()[:4]) + "-",
		written:    clientcheck.State{},
	}
	in.tenant.track(w.collection)
	in.output.follow(template.resource.Kind, w.collection.Namespace, w.prefix)
	return w
}

func (w *objectWriter) create(ctx context.Context, name string) (history.RV, error) {
	body := w.template.object.DeepCopy()
	body.SetName(name)
	body.SetLabels(labels.Merge(body.GetLabels(), labels.Set{tenantLabel: w.tenant.namespace}))
	return w.write(ctx, name, wire.Request{Method: http.MethodPost, Path: w.collection.Path(), Body: w.stamp(body, 0)})
}

// createSelected is create for an object that the program's selectors must show.
func (w *objectWriter) createSelected(ctx context.Context, name string) error {
	if _, err := w.create(ctx, name); err != nil {
		return err
	}
	in, resource, scope := w.collection, nameOf(w.template.resource), w.template.scope
	in.Prefix = name
	shown, err := in.List(ctx, wire.Query{Labels: scope.labels, Fields: scope.fields})
	if err != nil {
		return fmt.Errorf("listing %s with the program's selectors: %w", resource, err)
	}
	if len(shown.Items) == 0 {
		return fmt.Errorf("the program watches only the %s that match %q, and the objects that are written for it do not; "+
			"--sample can set their labels and fields, but not their names", resource, strings.Trim(scope.labels+","+scope.fields, ","))
	}
	return nil
}

// update changes an object, so that its event is about that many bytes larger.
func (w *objectWriter) update(ctx context.Context, name string, padding int) (history.RV, error) {
	patch := w.stamp(&unstructured.Unstructured{}, padding)
	return w.write(ctx, name, wire.Request{Method: http.MethodPatch, Path: w.collection.Path(name), Body: patch})
}

// stamp gives an object content that differs with each write.
func (w *objectWriter) stamp(body *unstructured.Unstructured, padding int) map[string]any {
	w.writes++
	text := fmt.Sprintf("write %d: 日本語 é 🙂", w.writes)
	setData := func(data string) {
		_ = unstructured.SetNestedField(body.Object, data, "data", wire.PayloadKey) // a sample with other data is refused later
	}
	annotate := func(text string) {
		body.SetAnnotations(labels.Merge(body.GetAnnotations(), labels.Set{clientcheck.TextAnnotation: text}))
	}
	annotate(text)
	switch data := text + strings.Repeat("x", padding); nameOf(w.template.resource) {
	case "configmaps":
		setData(data)
	case "secrets":
		setData(base64.StdEncoding.EncodeToString([]byte(data)))
	default:
		// Annotations are limited to 256 KiB, but a server writes this character as six in JSON.
		annotate(text + strings.Repeat("<", padding/6))
	}
	return body.Object
}

func (w *objectWriter) write(ctx context.Context, name string, request wire.Request) (history.RV, error) {
	var stored clientcheck.Object
	if err := w.collection.Client.Do(ctx, request, &stored); err != nil {
		if code := wire.Code(err); code == http.StatusUnprocessableEntity || code == http.StatusBadRequest {
			err = fmt.Errorf("%w; give a valid object with --sample", err)
		}
		return 0, fmt.Errorf("writing %s: %w", nameOf(w.template.resource), err)
	}
	w.written[name] = stored.Content()
	return stored.Content().RV, nil
}
