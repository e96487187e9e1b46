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

// ReadsFile tells whether the flag of this name, such as "--tls-cert-file", has a server read a file.
func ReadsFile(name string) bool {
	return readsFile.MatchString(name) && name != "--runtime-config" && name != "--log-file"
}

// MissingFiles names each file that a flag of the cell would have a server read, and that is not there.
func MissingFiles(cell matrix.Cell) (missing []error) {
	for _, arg := range slices.Concat(cell.APIServerArgs, cell.EtcdArgs) {
		name, path, _ := strings.Cut(arg, "=")
		name = strings.ReplaceAll(name, "_", "-")
		if path == "" || !ReadsFile(name) {
			continue
		}
		if _, err := os.Stat(path); err != nil {
			missing = append(missing, fmt.Errorf("%s: %.200q: %w (a relative path starts at the working folder)", name, path, errors.Unwrap(err)))
		}
	}
	return missing
}
