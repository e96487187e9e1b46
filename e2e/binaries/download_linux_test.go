package binaries

import (
	"os"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAPIServerIsAPlainFileWithALoneChecksum(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	address := "dl.k8s.io/release/v1.33.13/bin/linux/" + runtime.GOARCH + "/kube-apiserver"
	s.serve(address, []byte(genuine))
	s.serve(address+".sha256", []byte(strings.ToUpper(checksum([]byte(genuine)))+"\n"))

	binary, err := s.store(Download).Get(t.Context(), KubeAPIServer, version(t, "1.33"))

	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(binary.Version.String()).To(Equal("1.33.13"))
	s.Expect(os.ReadFile(binary.Path)).To(BeEquivalentTo(genuine))
}

func TestKineIsAPlainFileWithAChecksumFileForItsProcessor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const base = "github.com/k3s-io/kine/releases/download/v0.17.6/"
	s.serve(base+"kine-"+runtime.GOARCH, []byte(genuine))
	s.serve(base+"sha256sum-"+runtime.GOARCH+".txt", []byte(checksum([]byte(genuine))+"  kine-"+runtime.GOARCH+"\n"))

	binary, err := s.store(Download).Get(t.Context(), Kine, version(t, "0.17.6"))

	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(os.ReadFile(binary.Path)).To(BeEquivalentTo(genuine))
}
