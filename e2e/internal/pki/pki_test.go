package pki

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestACertificateIsValidOnlyForItsHostsAndItsAuthority(t *testing.T) {
	g := NewWithT(t)
	ours, err := NewAuthority(filepath.Join(t.TempDir(), "ours"))
	g.Expect(err).NotTo(HaveOccurred())
	other, err := NewAuthority(filepath.Join(t.TempDir(), "other"))
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := ours.Issue("server", Identity{User: "admin", Groups: []string{"system:masters"}, Hosts: []string{"localhost", "127.0.0.1"}})
	g.Expect(err).NotTo(HaveOccurred())
	stored, err := tls.LoadX509KeyPair(pair.CertFile, pair.KeyFile)
	g.Expect(err).NotTo(HaveOccurred())
	verify := func(authority *Authority, host string, usage x509.ExtKeyUsage) error {
		config, err := authority.ClientTLS(pair)
		g.Expect(err).NotTo(HaveOccurred())
		_, err = stored.Leaf.Verify(x509.VerifyOptions{Roots: config.RootCAs, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}})
		return err
	}

	g.Expect(stored.Leaf.Subject.String()).To(Equal("CN=admin,O=system:masters"))
	g.Expect(verify(ours, "", x509.ExtKeyUsageClientAuth)).To(Succeed())
	g.Expect(verify(ours, "localhost", x509.ExtKeyUsageServerAuth)).To(Succeed())
	g.Expect(verify(ours, "127.0.0.1", x509.ExtKeyUsageServerAuth)).To(Succeed())
	g.Expect(verify(ours, "other.localhost", x509.ExtKeyUsageServerAuth)).To(BeAssignableToTypeOf(x509.HostnameError{}))
	g.Expect(verify(other, "localhost", x509.ExtKeyUsageServerAuth)).To(BeAssignableToTypeOf(x509.UnknownAuthorityError{}))
}

func TestKeysArePrivateAndTheAuthoritysIsNeverWritten(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "pki")
	authority, err := NewAuthority(dir)
	g.Expect(err).NotTo(HaveOccurred())
	pair, err := authority.Issue("admin", Identity{User: "admin"})
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(filepath.Glob(filepath.Join(dir, "*"))).To(ConsistOf(authority.CertFile, pair.CertFile, pair.KeyFile))
	g.Expect(os.Stat(pair.KeyFile)).To(HaveField("Mode()", os.FileMode(0o600)))
}
