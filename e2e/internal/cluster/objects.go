package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/internal/objects"
)

// ReadObjects reads a file, or a folder's files as kubectl does. A relative path starts in dir.
func ReadObjects(dir, path string) (all []*unstructured.Unstructured, err error) {
	files, err := objectFiles(dir, path)
	for _, file := range files {
		read, err := objects.Read(file)
		if err != nil {
			return nil, err
		}
		all = append(all, read...)
	}
	return all, err
}

func objectFiles(dir, path string) (files []string, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []string{path}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a pipe or a device, and has to be read more than once: save it as a file", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		// Editors and macOS leave hidden files of the same extension.
		name := strings.ToLower(entry.Name())
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the folder %s has no .yaml, .yml or .json file", path)
	}
	return files, nil
}
