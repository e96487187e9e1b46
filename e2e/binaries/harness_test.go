package binaries

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/watchmatrix/watchmatrix/matrix"
)

const genuine = "the published program"

func version(t *testing.T, text string) matrix.Version {
	t.Helper()
	v, err := matrix.ParseVersion(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return v
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// site stands in for the projects' download hosts, with an empty cache in front of it.
type site struct {
	*WithT
	t        *testing.T
	url      string
	cache    string
	progress *gbytes.Buffer
	// downloads counts the requests for etcd's archive.
	downloads atomic.Int32

	etcd     release
	asset    asset
	handlers sync.Map
}

func newSite(t *testing.T) *site {
	s := &site{WithT: NewWithT(t), t: t, cache: filepath.Join(t.TempDir(), "a cache"), progress: gbytes.NewBuffer()}
	s.etcd = release{Etcd, version(t, "3.5.99")}
	var err error
	s.asset, err = s.etcd.asset(runtime.GOOS, runtime.GOARCH)
	s.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address := r.URL.Path[1:]
		if address == s.asset.file {
			s.downloads.Add(1)
		}
		if handler, ok := s.handlers.Load(address); ok {
			handler.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) handle(address string, handler http.HandlerFunc) { s.handlers.Store(address, handler) }

func (s *site) serve(address string, data []byte) {
	s.handle(address, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

// publish serves an etcd archive of these members with its checksum. With none, it holds the genuine program.
func (s *site) publish(members ...member) []byte {
	if len(members) == 0 {
		members = []member{{name: "README.md", text: "not this"}, {name: s.asset.member, text: genuine}}
	}
	archive := pack(s.WithT, s.asset.file, members)
	s.serve(s.asset.file, archive)
	s.serve(s.asset.checksums, fmt.Appendf(nil, "%s  another.zip\n%s  %s\n", checksum(nil), checksum(archive), path.Base(s.asset.file)))
	return archive
}

func (s *site) store(source Source) *Store {
	store, err := New(Options{Dir: s.cache, Source: source, mirror: s.url, Progress: s.progress})
	s.Expect(err).NotTo(HaveOccurred())
	return store
}

func (s *site) get(source Source) (Binary, error) {
	return s.store(source).Get(s.t.Context(), Etcd, s.etcd.version)
}

func (s *site) expectGenuine() Binary {
	s.t.Helper()
	binary, err := s.get(Download)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(os.ReadFile(binary.Path)).To(BeEquivalentTo(genuine))
	s.Expect(binary.SHA256).To(Equal(checksum([]byte(genuine))))
	s.Expect(os.Stat(binary.Path)).To(HaveField("Mode()", fs.FileMode(0o755)))
	return binary
}

// files are the names of all that is no folder, in the cache and beside it.
func (s *site) files() (names []string) {
	s.Expect(filepath.WalkDir(filepath.Dir(s.cache), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, entry.Name())
		}
		return err
	})).To(Succeed())
	return names
}

// member is a file in an archive, or with link a symbolic link to text.
type member struct {
	name, text string
	link       bool
}

func pack(g *WithT, name string, members []member) []byte {
	var archive bytes.Buffer
	if path.Ext(name) == ".zip" {
		files := zip.NewWriter(&archive)
		for _, m := range members {
			header := &zip.FileHeader{Name: m.name}
			if m.link {
				header.SetMode(fs.ModeSymlink)
			}
			file, err := files.CreateHeader(header)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(file.Write([]byte(m.text))).Error().NotTo(HaveOccurred())
		}
		g.Expect(files.Close()).To(Succeed())
		return archive.Bytes()
	}
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, m := range members {
		if m.link {
			g.Expect(files.WriteHeader(&tar.Header{Name: m.name, Typeflag: tar.TypeSymlink, Linkname: m.text})).To(Succeed())
			continue
		}
		g.Expect(files.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.text))})).To(Succeed())
		g.Expect(files.Write([]byte(m.text))).Error().NotTo(HaveOccurred())
	}
	g.Expect(files.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())
	return archive.Bytes()
}
