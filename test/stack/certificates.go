package stack

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// Certificates are a private CA and what it signed, in PEM.
type Certificates struct {
	CA     []byte
	Server KeyPair
	Client KeyPair
}

// KeyPair is a certificate and its private key, in PEM.
type KeyPair struct {
	Certificate []byte
	Key         []byte
}

// NewCertificates makes a CA, a server certificate for loopback and a client certificate.
func NewCertificates() (Certificates, error) {
	ca, caErr := issue(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Warren test CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	if caErr != nil {
		return Certificates{}, caErr
	}
	signer, err := tls.X509KeyPair(ca.Certificate, ca.Key)
	if err != nil {
		return Certificates{}, err
	}
	server, serverErr := issue(&signer, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(Loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	client, clientErr := issue(&signer, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "warren"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return Certificates{CA: ca.Certificate, Server: server, Client: client}, errors.Join(serverErr, clientErr)
}

// ClientConfig trusts the CA and presents the client certificate.
func (c Certificates) ClientConfig() (*tls.Config, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.CA)
	certificate, err := tls.X509KeyPair(c.Client.Certificate, c.Client.Key)
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}}, err
}

// issue makes a key and its certificate, which is self-signed if signer is nil.
func issue(signer *tls.Certificate, template *x509.Certificate) (KeyPair, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return KeyPair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	return KeyPair{
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		Key:         pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}, err
}
