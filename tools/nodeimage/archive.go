package main

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
)

// workshop makes tar files in a temporary folder.
type workshop struct {
	dir   string
	store *binaries.Store
}

// file is an entry of a tar file. It has one of data, from and link.
type file struct {
	name string
	data []byte
	// from is a file on this machine to copy.
	from string
	// link is the target of a symbolic link.
	link       string
	executable bool
}

// tarFile is the path of a layer or an image archive.
type tarFile string

// image is what an engine loads.
type image struct {
	name   string
	config v1.Config
	layers []tarFile
}

// epoch dates every file, so that the same programs give the same image.
func epoch() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) }

// archive writes images in the format of "docker save", which Podman and containerd read too.
func (w workshop) archive(images ...image) (tarFile, error) {
	tagged := map[name.Tag]v1.Image{}
	for _, img := range images {
		tag, err := name.NewTag(img.name)
		if err == nil {
			tagged[tag], err = img.assemble()
		}
		if err != nil {
			return "", fmt.Errorf("making the image %s: %w", img.name, err)
		}
	}
	out := filepath.Join(w.dir, rand.Text())
	return tarFile(out), tarball.MultiWriteToFile(out, tagged)
}

func (img image) assemble() (v1.Image, error) {
	layers := make([]v1.Layer, len(img.layers))
	for i, from := range img.layers {
		// Each layer is unpacked again within seconds.
		layer, err := tarball.LayerFromFile(string(from), tarball.WithCompressionLevel(gzip.NoCompression))
		if err != nil {
			return nil, err
		}
		layers[i] = layer
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Created: v1.Time{Time: epoch()}, Config: img.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

// tar writes the files, each after the folders that hold it.
func (w workshop) tar(ctx context.Context, files ...file) (tarFile, error) {
	out, err := os.Create(filepath.Join(w.dir, rand.Text()))
	if err != nil {
		return "", err
	}
	defer out.Close()
	writer := tarWriter{Writer: tar.NewWriter(out), folders: map[string]bool{".": true}}
	for _, f := range files {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if err := writer.add(f); err != nil {
			return "", fmt.Errorf("packing %s: %w", f.name, err)
		}
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	return tarFile(out.Name()), out.Close()
}

type tarWriter struct {
	*tar.Writer
	folders map[string]bool
}

func (w tarWriter) addFolder(name string) error {
	if w.folders[name] {
		return nil
	}
	w.folders[name] = true
	if err := w.addFolder(path.Dir(name)); err != nil {
		return err
	}
	return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, ModTime: epoch()})
}

func (w tarWriter) add(f file) error {
	if err := w.addFolder(path.Dir(f.name)); err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: f.name, Mode: 0o644, Size: int64(len(f.data)), ModTime: epoch()}
	if f.executable {
		header.Mode = 0o755
	}
	if f.link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
	}
	if f.from != "" {
		return w.addCopy(header, f.from)
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := w.Write(f.data)
	return err
}

func (w tarWriter) addCopy(header *tar.Header, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	header.Size = info.Size()
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w, source)
	return err
}
