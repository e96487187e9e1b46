package main

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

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

// tarFile is a layer or an image archive on disk.
type tarFile struct{ path, sha256 string }

// image is what an engine loads.
type image struct {
	name   string
	config runConfig
	layers []tarFile
}

type runConfig struct {
	Env        []string
	Entrypoint []string          `json:",omitempty"`
	StopSignal string            `json:",omitempty"`
	Labels     map[string]string `json:",omitempty"`
}

// epoch dates every file, so that the same programs give the same image.
func epoch() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) }

// archive writes images in the format of "docker save", which Podman and containerd read too.
// Nothing is compressed: each layer would be unpacked again within seconds.
func (w workshop) archive(ctx context.Context, images ...image) (tarFile, error) {
	type manifest struct {
		Config           string
		RepoTags, Layers []string
	}
	var manifests []manifest
	var files []file
	add := func(f file) string {
		if !slices.ContainsFunc(files, func(other file) bool { return other.name == f.name }) {
			files = append(files, f)
		}
		return f.name
	}
	for _, img := range images {
		var layers, digests []string
		for _, layer := range img.layers {
			layers = append(layers, add(file{name: layer.sha256 + ".tar", from: layer.path}))
			digests = append(digests, "sha256:"+layer.sha256)
		}
		config, err := json.Marshal(map[string]any{
			"os": "linux", "architecture": runtime.GOARCH, "created": epoch(), "config": img.config,
			"rootfs": map[string]any{"type": "layers", "diff_ids": digests},
		})
		if err != nil {
			return tarFile{}, err
		}
		configName := add(file{name: fmt.Sprintf("%x.json", sha256.Sum256(config)), data: config})
		manifests = append(manifests, manifest{Config: configName, RepoTags: []string{img.name}, Layers: layers})
	}
	index, err := json.Marshal(manifests)
	if err != nil {
		return tarFile{}, err
	}
	return w.tar(ctx, append(files, file{name: "manifest.json", data: index})...)
}

// tar writes the files, each after the folders that hold it.
func (w workshop) tar(ctx context.Context, files ...file) (tarFile, error) {
	out, err := os.Create(filepath.Join(w.dir, rand.Text()))
	if err != nil {
		return tarFile{}, err
	}
	defer out.Close()
	hash := sha256.New()
	writer := tarWriter{Writer: tar.NewWriter(io.MultiWriter(out, hash)), folders: map[string]bool{".": true}}
	for _, f := range files {
		if ctx.Err() != nil {
			return tarFile{}, context.Cause(ctx)
		}
		if err := writer.add(f); err != nil {
			return tarFile{}, fmt.Errorf("packing %s: %w", f.name, err)
		}
	}
	if err := writer.Close(); err != nil {
		return tarFile{}, err
	}
	return tarFile{path: out.Name(), sha256: fmt.Sprintf("%x", hash.Sum(nil))}, out.Close()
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
