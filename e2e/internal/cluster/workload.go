package cluster

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// maxSteps bounds a workload, which is run again for each write that it causes.
const maxSteps = 50

var (
	stepNumber = regexp.MustCompile(`^\d+`)
	// kuttlAssertion names the files in which kuttl says what it expects. They must not be applied.
	kuttlAssertion = regexp.MustCompile(`^\d+-(assert|errors)([-.]|$)`)
)

// readWorkload makes a step of each file, in the order of their names. Leading numbers count as numbers.
func readWorkload(dir, path string) (steps []scenarios.Step, err error) {
	files, err := objectFiles(dir, path)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool { return kuttlAssertion.MatchString(filepath.Base(file)) })
	if len(files) == 0 || len(files) > maxSteps {
		return nil, fmt.Errorf("%s has %d steps: give from 1 to %d", path, len(files), maxSteps)
	}
	number := func(file string) int {
		if n, err := strconv.Atoi(stepNumber.FindString(filepath.Base(file))); err == nil {
			return n
		}
		return math.MaxInt
	}
	slices.SortStableFunc(files, func(a, b string) int { return number(a) - number(b) })
	for _, file := range files {
		read, err := objects.Read(file)
		if err != nil {
			return nil, err
		}
		step, err := stepOf(filepath.Base(file), read)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func stepOf(name string, read []*unstructured.Unstructured) (scenarios.Step, error) {
	step := scenarios.Step{Name: name}
	for _, object := range read {
		if object.GroupVersionKind().Group != "kuttl.dev" {
			step.Apply = append(step.Apply, object)
			continue
		}
		deleted, err := deletedBy(object)
		if err != nil {
			return step, err
		}
		step.Delete = append(step.Delete, deleted...)
	}
	for _, object := range slices.Concat(step.Apply, step.Delete) {
		if object.GetName() == "" || object.GetKind() == "" || object.GetAPIVersion() == "" {
			return step, errors.New("each object needs an apiVersion, a kind and a name")
		}
	}
	return step, nil
}

// deletedBy reads a TestStep of kuttl's.
func deletedBy(object *unstructured.Unstructured) (deleted []*unstructured.Unstructured, err error) {
	var step struct {
		APIVersion string         `json:"apiVersion"`
		Kind       string         `json:"kind"`
		Metadata   map[string]any `json:"metadata"`
		Delete     []struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Namespace  string `json:"namespace"`
			Name       string `json:"name"`
		} `json:"delete"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &step, true); err != nil || step.Kind != "TestStep" {
		return nil, errors.Join(errors.New("of kuttl's own objects, only a TestStep that deletes objects by name is supported"), err)
	}
	for _, ref := range step.Delete {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind}}
		object.SetNamespace(ref.Namespace)
		object.SetName(ref.Name)
		deleted = append(deleted, object)
	}
	return deleted, nil
}
