// Package pki makes the keys and certificates of a short-lived cluster.
// They are ECDSA, as RSA keys would cost more CPU than starting etcd.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const lifetime = 365 * 24 * time.Hour

// Authority signs certificates. Its own key is never written down.
type Authority struct {
	CertFile string

	dir     string
	cert    *x509.Certificate
	certPEM []byte
	key     *ecdsa.PrivateKey
}

// Pair is a certificate and its key, as files.
type Pair struct {
	CertFile, KeyFile string

	certPEM, keyPEM []byte
}

// Identity is whom a certificate names.
type Identity struct {
	User   string
	Groups []string
	// Hosts are the DNS names and IP addresses at which the holder may serve.
	Hosts []string
}

// NewAuthority makes an authority that keeps its files in dir, which it creates.
func NewAuthority(dir string) (*Authority, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making a folder for keys: %w", err)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("making a key: %w", err)
	}
	config := cert.Config{CommonName: "watchmatrix-" + filepath.Base(dir), NotBefore: backdated()}
	certificate, err := cert.NewSelfSignedCACert(config, key)
	if err != nil {
		return nil, fmt.Errorf("making a certificate authority: %w", err)
	}
	a := &Authority{CertFile: filepath.Join(dir, "ca.crt"), dir: dir, cert: certificate, key: key}
	a.certPEM, err = writePEM(a.CertFile, cert.CertificateBlockType, certificate.Raw)
	return a, err
}

// Issue writes name.crt and name.key. The certificate is good for a client, and for a server at its hosts.
func (a *Authority) Issue(name string, id Identity) (Pair, error) {
	pair := Pair{CertFile: filepath.Join(a.dir, name+".crt"), KeyFile: filepath.Join(a.dir, name+".key")}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("making the key of %s: %w", name, err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: id.User, Organization: id.Groups},
		NotBefore:   backdated(),
		NotAfter:    time.Now().Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	for _, host := range id.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return Pair{}, fmt.Errorf("signing the certificate of %s: %w", name, err)
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, fmt.Errorf("encoding the key of %s: %w", name, err)
	}
	if pair.keyPEM, err = writePEM(pair.KeyFile, keyutil.ECPrivateKeyBlockType, keyDER); err != nil {
		return Pair{}, err
	}
	pair.certPEM, err = writePEM(pair.CertFile, cert.CertificateBlockType, certDER)
	return pair, err
}

// RESTClientTLS is ClientTLS for client-go. Given the files alone, that would keep rereading them once they are gone.
func (a *Authority) RESTClientTLS(pair Pair) rest.TLSClientConfig {
	return rest.TLSClientConfig{
		CAFile: a.CertFile, CertFile: pair.CertFile, KeyFile: pair.KeyFile,
		CAData: a.certPEM, CertData: pair.certPEM, KeyData: pair.keyPEM,
	}
}

// ClientTLS trusts this authority alone and presents the pair.
func (a *Authority) ClientTLS(pair Pair) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair(pair.certPEM, pair.keyPEM)
	if err != nil {
		return nil, fmt.Errorf("loading a client certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.cert)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// backdated allows for a clock that is set back while a cluster runs.
func backdated() time.Time {
	return time.Now().Add(-time.Hour)
}

func writePEM(path, blockType string, der []byte) ([]byte, error) {
	encoded := pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})
	if err := os.WriteFile(path, encoded, 0o600); err != nil {
		return nil, fmt.Errorf("writing a key or certificate: %w", err)
	}
	return encoded, nil
}
