package relaytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// selfSigned makes a self-signed certificate for 127.0.0.1 and localhost, and its key, both in PEM.
// The certificate serves as its own CA file.
func selfSigned(notAfter time.Time) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "relaytest"},
		NotBefore:             notAfter.AddDate(-1, 0, 0),
		NotAfter:              notAfter,
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), nil
}

// newTLS returns a server's configuration and a temporary file with the CA that vouches for it.
func newTLS(expired bool) (config *tls.Config, caFile string, err error) {
	notAfter := time.Now().AddDate(0, 0, 1)
	if expired {
		notAfter = time.Now().AddDate(0, 0, -1)
	}
	certificate, key, err := selfSigned(notAfter)
	if err != nil {
		return nil, "", err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, "", err
	}
	file, err := os.CreateTemp("", "relaytest-*.pem")
	if err != nil {
		return nil, "", err
	}
	_, err = file.Write(certificate)
	return &tls.Config{Certificates: []tls.Certificate{pair}}, file.Name(), errors.Join(err, file.Close())
}
