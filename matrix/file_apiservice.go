package matrix

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

type apiServiceKeys struct {
	Run     scalar       `yaml:"run"`
	Install scalar       `yaml:"install"`
	Images  list[scalar] `yaml:"images"`
	Sample  scalar       `yaml:"sample"`
}

// apiServiceOrFalse takes "false" for none, so that an included cell can do without the server that it inherits.
type apiServiceOrFalse struct {
	mapping[apiServiceKeys]
	word scalar
}

func (a *apiServiceOrFalse) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return a.word.UnmarshalYAML(node)
	}
	return a.mapping.UnmarshalYAML(node)
}

func (a apiServiceOrFalse) replace(service *APIService, dir string) error {
	const needs = `an apiService needs a "sample", and a shell line to "run" it as a process or to "install" it on kind`
	switch k := a.keys; {
	case strings.EqualFold(a.word.text, "false"):
		*service = APIService{}
		return nil
	case a.word.isSet():
		return errorAt(a.word.line, needs)
	case a.line == 0:
		return nil
	case !k.Sample.isSet() || !k.Run.isSet() && !k.Install.isSet():
		return errorAt(a.line, needs)
	case k.Images.isSet() && !k.Install.isSet():
		return errorAt(a.line, `an apiService's "images" are loaded only for a line to "install" it`)
	default:
		*service = APIService{Dir: dir}
		return cmp.Or(
			set(&service.Run, k.Run, parseNonEmpty),
			set(&service.Install, k.Install, parseNonEmpty),
			add(&service.Images, k.Images, single(parseImage)),
			set(&service.Sample, k.Sample, parseNonEmpty),
		)
	}
}
