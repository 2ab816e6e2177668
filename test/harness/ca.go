package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// CA is a certificate authority that nothing trusts unless told to.
type CA struct {
	// File is its certificate, in PEM.
	File string
	root tls.Certificate
}

// Certificate is a server's certificate and key, in memory and as PEM files.
type Certificate struct {
	CertFile, KeyFile string
	TLS               tls.Certificate
}

// NewCA makes an authority.
func NewCA(t TB) *CA {
	t.Helper()
	root := issue(t, &x509.Certificate{
		Subject:  pkix.Name{CommonName: "Mensajero test CA"},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}, nil)
	return &CA{File: root.CertFile, root: root.TLS}
}

// Issue signs a certificate for localhost and 127.0.0.1.
func (ca *CA) Issue(t TB) Certificate {
	t.Helper()
	return issue(t, &x509.Certificate{
		Subject:  pkix.Name{CommonName: "localhost"},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &ca.root)
}

// Trusting returns a client that trusts this authority alone.
func (c Client) Trusting(t TB, ca *CA) Client {
	roots := x509.NewCertPool()
	roots.AddCert(ca.root.Leaf)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	c.HTTP = &http.Client{Transport: transport}
	return c
}

// issue makes a key and a certificate for it, which signs itself if signer is nil.
func issue(t TB, template *x509.Certificate, signer *tls.Certificate) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)

	dir := t.TempDir()
	c := Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	Must(t, os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	Must(t, os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	c.TLS, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	Must(t, err)
	return c
}
