package manifests

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/watchmatrix/watchmatrix/internal/textfile"
)

const (
	maxFileMiB = 1
	// maxFlags is more than either server has, and as many as a matrix file takes.
	maxFlags = 200
)

// container is the part of a static pod that says which server runs, and how.
type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct{ Name, Value string }
}

// flag is one setting of a server. Its name has no dashes in front and no underscores, and is safe in a comment.
type flag struct {
	name string
	// value starts with "=", unless the flag stands alone.
	value string
}

func (f flag) String() string { return "--" + f.name + f.value }

var (
	flagWord = regexp.MustCompile(`(?s)^--?([A-Za-z][\w.-]{0,99})(=.*)?$`)
	// etcd takes each of its flags from the environment too.
	etcdVariable = regexp.MustCompile(`^ETCD_([A-Z][A-Z0-9_]{0,99})$`)
)

// readContainer gives the container in which a pod runs the program, with Args cut down to the program's own.
func readContainer(file, program string) (container, error) {
	data, err := readFile(file)
	if err != nil {
		return container{}, err
	}
	var pod struct {
		Kind string
		Spec struct{ Containers []container }
	}
	if err := yaml.Unmarshal(data, &pod); err != nil {
		return container{}, err
	}
	if pod.Kind != "Pod" {
		return container{}, errors.New(`this is no static pod's manifest: it lacks "kind: Pod"`)
	}
	for _, c := range pod.Spec.Containers {
		words := slices.Concat(c.Command, c.Args)
		start := slices.IndexFunc(words, func(word string) bool {
			return !strings.HasPrefix(word, "-") && path.Base(strings.TrimSpace(word)) == program
		})
		// With no command, the image's entry point is the program.
		if len(c.Command) == 0 && c.Name == program {
			if start != 0 {
				start = -1
			}
		} else if len(c.Command) == 0 || start < 0 {
			continue
		}
		c.Args = words[start+1:]
		return c, nil
	}
	return container{}, fmt.Errorf("no container has %s as a word of its command; a shell line cannot be read, so list its flags one by one", program)
}

func readFile(name string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("this is not a regular file")
	}
	data, err := textfile.Read(name, maxFileMiB)
	return data, errors.Unwrap(err) // The caller names the file.
}

// flags are in the order in which they take effect. No error quotes a value, as it may be a secret.
func (c container) flags(program string) ([]flag, error) {
	var flags []flag
	add := func(name, value string) { flags = append(flags, flag{strings.ReplaceAll(name, "_", "-"), value}) }
	for _, variable := range c.Env {
		if parts := etcdVariable.FindStringSubmatch(variable.Name); parts != nil && program == etcdProgram {
			add(strings.ToLower(parts[1]), "="+variable.Value)
		}
	}
	for i, word := range c.Args {
		parts := flagWord.FindStringSubmatch(strings.TrimSpace(word))
		switch {
		case parts != nil:
			add(parts[1], parts[2])
		case i > 0 && flags[len(flags)-1].value == "" && !strings.HasPrefix(word, "--"):
			flags[len(flags)-1].value = "=" + strings.TrimSpace(word)
		default:
			return nil, fmt.Errorf("argument %d of %s is neither a flag nor the value of one: write --name=value", i+1, program)
		}
	}
	if len(flags) > maxFlags {
		return nil, fmt.Errorf("its %d flags are more than the limit of %d", len(flags), maxFlags)
	}
	return flags, nil
}

// imageTag is empty for an image that has only a digest.
func (c container) imageTag() string {
	name, _, _ := strings.Cut(strings.TrimSpace(c.Image), "@")
	_, tag, _ := strings.Cut(path.Base(name), ":")
	return tag
}
