package rig

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/conduct"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// largeBytes is just under what a ConfigMap may hold.
	largeBytes             = 1_000_000
	removePoll, removeTime = 50 * time.Millisecond, 30 * time.Second
)

//go:embed samples.yaml
var builtInSamples []byte

// subject is the type that the program is tested on, and where it watches that.
type subject struct {
	Type
	interest
	// template is copied for each object.
	template *unstructured.Unstructured
	// hasData is set for the types that take an entry of ours in "data".
	hasData bool
}

// newSubject gives the template the labels that the program selects by.
func newSubject(t Type, watched interest, sample *unstructured.Unstructured) (*subject, error) {
	s := &subject{Type: t, interest: watched, template: &unstructured.Unstructured{}}
	s.hasData = t.String() == "configmaps" || t.String() == "secrets"
	var builtIn map[string]map[string]any
	if err := yaml.Unmarshal(builtInSamples, &builtIn); err != nil {
		return nil, fmt.Errorf("reading the built-in samples: %w", err)
	}
	s.template.Object = builtIn[t.String()]
	wanted := map[string]string{}
	if sample != nil {
		s.template = sample.DeepCopy()
		delete(s.template.Object, "metadata")
		s.template.SetAnnotations(sample.GetAnnotations())
		maps.Copy(wanted, sample.GetLabels())
	}
	requirements, _ := labels.ParseToRequirements(watched.labels) // a bad one is the server's to refuse
	for _, r := range requirements {
		switch {
		case r.Matches(labels.Set(wanted)):
		case r.Operator() == selection.Exists:
			wanted[r.Key()] = "true"
		case r.Operator() == selection.In || r.Operator() == selection.Equals || r.Operator() == selection.DoubleEquals:
			wanted[r.Key()] = r.Values().List()[0]
		}
	}
	s.template.SetLabels(wanted)
	s.template.SetGroupVersionKind(t.Resource.GroupVersion().WithKind(t.Kind))
	return s, nil
}

// objects writes one copy's objects, straight to the server.
type objects struct {
	*subject
	in     wire.Collection
	slot   string
	prefix string
	writes int
	// written is what exists.
	written conduct.State
}

func (s *seat) newObjects(of *subject) *objects {
	namespace := of.namespace
	if namespace == "" {
		namespace = s.slot.namespace
	}
	o := &objects{
		subject: of, in: s.bench.in(of.Type, namespace), slot: s.slot.namespace,
		prefix: "wm" + strings.ToLower(rand.Text()[:4]) + "-", written: conduct.State{},
	}
	s.slot.track(o.in)
	s.output.follow(of.Kind, o.in.Namespace, o.prefix)
	return o
}

func (o *objects) create(ctx context.Context, name string) (history.RV, error) {
	body := o.template.DeepCopy()
	body.SetName(name)
	body.SetLabels(labels.Merge(body.GetLabels(), labels.Set{slotLabel: o.slot}))
	return o.write(ctx, name, wire.Request{Method: http.MethodPost, Path: o.in.Path(), Body: o.stamp(body, 0)})
}

// update changes an object, so that its event is about that many bytes larger.
func (o *objects) update(ctx context.Context, name string, padding int) (history.RV, error) {
	return o.write(ctx, name, wire.Request{Method: http.MethodPatch, Path: o.in.Path(name), Body: o.stamp(&unstructured.Unstructured{}, padding)})
}

func (o *objects) stamp(body *unstructured.Unstructured, padding int) map[string]any {
	o.writes++
	text := fmt.Sprintf("write %d: 日本語 é 🙂", o.writes)
	data := text + strings.Repeat("x", padding)
	if o.Kind == "Secret" {
		data = base64.StdEncoding.EncodeToString([]byte(data))
	}
	if !o.hasData {
		// Annotations are limited to 256 KiB, but a server writes this character as six in JSON.
		text += strings.Repeat("<", padding/6)
	}
	body.SetAnnotations(labels.Merge(body.GetAnnotations(), labels.Set{conduct.TextAnnotation: text}))
	if o.hasData {
		_ = unstructured.SetNestedField(body.Object, data, "data", wire.PayloadKey) // a sample with other data is refused later
	}
	return body.Object
}

func (o *objects) write(ctx context.Context, name string, request wire.Request) (history.RV, error) {
	var stored conduct.Object
	if err := o.in.Client.Do(ctx, request, &stored); err != nil {
		if code := wire.Code(err); code == http.StatusUnprocessableEntity || code == http.StatusBadRequest {
			err = fmt.Errorf("%w; give a valid object with --sample", err)
		}
		return 0, fmt.Errorf("writing %s: %w", o.Type, err)
	}
	o.written[name] = stored.Content()
	return stored.Content().RV, nil
}

// remove deletes an object whatever its finalizers say, as no controller is there to see to them.
func remove(ctx context.Context, in wire.Collection, name string) error {
	type fields = map[string]any
	steps := []wire.Request{
		{Method: http.MethodDelete, Path: in.Path(name), Body: fields{"gracePeriodSeconds": 0, "propagationPolicy": "Background"}},
		{Method: http.MethodPatch, Path: in.Path(name), Body: fields{"metadata": fields{"finalizers": nil}}},
	}
	if in.Resource == namespaces() {
		emptied := &unstructured.Unstructured{}
		emptied.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"})
		emptied.SetName(name)
		steps = append(steps, wire.Request{Method: http.MethodPut, Path: in.Path(name, "finalize"), Body: emptied})
	}
	return wait.PollUntilContextTimeout(ctx, removePoll, removeTime, true, func(ctx context.Context) (bool, error) {
		for _, step := range steps {
			switch err := in.Client.Do(ctx, step, nil); {
			case wire.Code(err) == http.StatusNotFound:
				return true, nil
			case err != nil && wire.Code(err) != http.StatusConflict:
				return false, err
			}
		}
		return false, nil
	})
}
