package check

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// choose gives the resources that the names and the samples stand for, each with its sample.
func (f *Fleet) choose(all []scenarios.Resource) ([]scenarios.Resource, error) {
	names := f.Options.Resources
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
	for _, sample := range f.samples {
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
	for _, resource := range chosen {
		if resource.ClusterScoped && f.Options.Write && len(f.Options.Namespaces) > 0 {
			return nil, fmt.Errorf("%s lie in no namespace, so they cannot be written with --namespace", resource.Name)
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
