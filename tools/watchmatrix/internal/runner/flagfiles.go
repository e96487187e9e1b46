package runner

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// readsFile matches the flags of the API server and of etcd whose value is a file to read.
var readsFile = regexp.MustCompile(`^--.*(-file|(ca|cert|key)file|config|-key|-certificate|-certificate-authority)$`)

// MissingFiles names each file that a flag of the cell would have a server read, and that is not there.
func MissingFiles(cell matrix.Cell) (missing []error) {
	for _, arg := range slices.Concat(cell.APIServerArgs, cell.EtcdArgs) {
		name, path, _ := strings.Cut(arg, "=")
		name = strings.ReplaceAll(name, "_", "-")
		if path == "" || !readsFile.MatchString(name) || name == "--runtime-config" || name == "--log-file" {
			continue
		}
		if _, err := os.Stat(path); err != nil {
			missing = append(missing, fmt.Errorf("%s: %.200q: %w (a relative path starts at the working folder)", name, path, errors.Unwrap(err)))
		}
	}
	return missing
}
