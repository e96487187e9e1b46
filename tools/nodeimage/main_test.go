package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestArguments(t *testing.T) {
	g := NewWithT(t)
	asked, err := parse([]string{"--k8s", "1.35, v1.36", "--etcd", "3.5.15,3.6"}, io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fmt.Sprint(asked.kubernetes, asked.etcd)).To(Equal("[1.35 1.36] [3.5.15 3.6 3.5.12 3.5.21]"))

	for args, want := range map[string]string{
		"":                     "name the Kubernetes versions",
		"--k8s 1.35 1.36":      "name the Kubernetes versions",
		"--k8s banana":         "banana",
		"--k8s 1.36 --etcd 99": "--etcd",
	} {
		g.Expect(parse(strings.Fields(args), io.Discard)).Error().To(MatchError(ContainSubstring(want)), args)
	}
}

func TestEditsFitTheKindThatIsRequired(t *testing.T) {
	g := NewWithT(t)
	kind, err := kindFiles(t.Context())
	g.Expect(err).NotTo(HaveOccurred())

	files, err := systemFiles(kind)

	g.Expect(err).NotTo(HaveOccurred())
	byName := map[string]file{}
	for _, f := range files {
		byName[f.name] = f
	}
	g.Expect(byName["usr/local/bin/entrypoint"].executable).To(BeTrue())
	g.Expect(string(byName[containerdConfig].data)).To(ContainSubstring(pauseImage))
	g.Expect(string(byName[unitDir+"containerd.service"].data)).NotTo(MatchRegexp(`(?m)^(Limit|OOM)`))
	g.Expect(systemFiles(fstest.MapFS{containerdConfig: {}})).Error().To(MatchError(ContainSubstring("have changed")))
}

func TestArchiveHoldsASharedLayerOnceUnderItsDigest(t *testing.T) {
	g, work := NewWithT(t), workshop{dir: t.TempDir()}
	layer := func(text string) tarFile {
		made, err := work.tar(t.Context(), file{name: "a/b/c", data: []byte(text)})
		g.Expect(err).NotTo(HaveOccurred())
		return made
	}

	archive, err := work.archive(
		image{name: "n:1", layers: []tarFile{layer("shared"), layer("one")}}, image{name: "n:2", layers: []tarFile{layer("shared"), layer("two")}})

	g.Expect(err).NotTo(HaveOccurred())
	index, err := archive.read("manifest.json")
	g.Expect(err).NotTo(HaveOccurred())
	var images []struct {
		Config string
		Layers []string
	}
	g.Expect(json.Unmarshal(index, &images)).To(Succeed())
	g.Expect(images[0].Layers[0]).To(Equal(images[1].Layers[0]))
	for _, name := range images[1].Layers {
		packed, err := archive.read(name)
		g.Expect(err).NotTo(HaveOccurred())
		unpacked, err := gzip.NewReader(bytes.NewReader(packed))
		g.Expect(err).NotTo(HaveOccurred())
		data, err := io.ReadAll(unpacked)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(archive.read(images[1].Config)).To(ContainSubstring(`"sha256:%x"`, sha256.Sum256(data)))
	}
	g.Expect(work.tar(t.Context(), file{name: "a", from: "missing"})).Error().To(MatchError(fs.ErrNotExist))
}
