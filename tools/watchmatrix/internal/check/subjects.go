package check

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// maxSampleBytes is what an API server takes in one request.
const maxSampleBytes = 3 << 20

// readSamples reads the objects of a YAML or JSON file.
func readSamples(path string) ([]*unstructured.Unstructured, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxSampleBytes}
	decoder := yaml.NewYAMLOrJSONDecoder(limited, 4096)
	var samples []*unstructured.Unstructured
	for {
		sample := &unstructured.Unstructured{}
		err := decoder.Decode(&sample.Object)
		switch {
		case limited.N == 0:
			return nil, fmt.Errorf("%s is larger than %d MiB", path, maxSampleBytes>>20)
		case errors.Is(err, io.EOF) && len(samples) == 0:
			return nil, fmt.Errorf("%s holds no object", path)
		case errors.Is(err, io.EOF):
			return samples, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %s", path, withoutContents(err))
		case len(sample.Object) == 0:
		case sample.GetAPIVersion() == "" || sample.GetKind() == "":
			return nil, fmt.Errorf("%s: object %d needs an apiVersion and a kind", path, len(samples)+1)
		default:
			samples = append(samples, sample)
		}
	}
}

// choose gives the resources that the names and the samples stand for, each with its sample.
func choose(all []scenarios.Resource, names []string, samples []*unstructured.Unstructured) ([]scenarios.Resource, error) {
	var chosen []scenarios.Resource
	for _, name := range names {
		i := slices.IndexFunc(all, func(r scenarios.Resource) bool { return r.Called(name) })
		if i < 0 {
			return nil, fmt.Errorf("--resource %q: the server has no such resource that can be watched%s", name, suggestion(all, name))
		}
		if !slices.ContainsFunc(chosen, func(r scenarios.Resource) bool { return r.Name == all[i].Name }) {
			chosen = append(chosen, all[i])
		}
	}
	for _, sample := range samples {
		kind := sample.GroupVersionKind()
		i := slices.IndexFunc(all, func(r scenarios.Resource) bool { return r.Resource.GroupVersion().WithKind(r.Kind) == kind })
		if i < 0 {
			return nil, fmt.Errorf("--sample: the server has no %s in %s that can be watched", kind.Kind, kind.GroupVersion())
		}
		resource := all[i]
		resource.Sample = sample
		// The sample's version is the one that it is valid in.
		same := func(r scenarios.Resource) bool {
			return r.Resource.GroupResource() == resource.Resource.GroupResource()
		}
		if i := slices.IndexFunc(chosen, same); i >= 0 {
			chosen[i] = resource
		} else if len(names) == 0 {
			chosen = append(chosen, resource)
		} else {
			return nil, fmt.Errorf("--sample holds a %s, but --resource does not name %s", kind.Kind, resource.Name)
		}
	}
	return chosen, nil
}

func suggestion(all []scenarios.Resource, name string) string {
	const mostEdits = 3
	for edits := range mostEdits + 1 {
		for _, r := range all {
			if min(levenshtein.ComputeDistance(name, r.Name), levenshtein.ComputeDistance(name, r.Resource.Resource)) == edits {
				return fmt.Sprintf("; did you mean %q?", r.Name)
			}
		}
	}
	return `; give a name from "kubectl api-resources", such as deployments.apps`
}
