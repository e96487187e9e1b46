package binaries

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// The files are not called go.mod, as embed and module archives leave out a folder that holds one.
//
//go:embed pins
var pinFiles embed.FS

const pinDir = "pins"

// Pinned lists the versions of the program whose whole dependency tree is pinned, oldest first.
func Pinned(program Program) []matrix.Version {
	files, _ := fs.ReadDir(pinFiles, pinDir) // The folder is embedded.
	return versionsIn(files, string(program.project())+"-", ".mod")
}

// unpack makes dir the embedded module of a pin.
func unpack(p pin.Pin, dir string) error {
	for _, extension := range pin.Extensions() {
		data, err := pinFiles.ReadFile(path.Join(pinDir, p.FileName(extension)))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "go."+extension), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
