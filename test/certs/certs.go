// Package certs is a certificate authority for tests, which writes key and trust stores in each format.
package certs

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"understudy/internal/keystore"
)

// Password guards every store that is written here, but for PEM.
const Password = "changeit"

// A Format is a store's type, by Java's name.
type Format string

const (
	JKS    Format = "JKS"
	PKCS12 Format = "PKCS12"
	PEM    Format = "PEM"
)

// A Cert is a private key with its chain, which ends in the root.
type Cert struct {
	Key   crypto.Signer
	Chain []*x509.Certificate
}

// A Request describes a certificate. It serves both a server and a client.
type Request struct {
	Name      string    // the common name
	Hosts     []string  // alternative names and addresses
	NotAfter  time.Time // a year from now if zero
	RSA       bool      // in place of P-256, which is quicker to make
	Authority bool
}

// NewCA returns a root authority.
func NewCA(name string) *Cert { return SelfSigned(Request{Name: name, Authority: true}) }

// SelfSigned returns a certificate that is its own issuer.
func SelfSigned(r Request) *Cert { return (&Cert{}).IssueFor(r) }

// Issue returns a certificate with a common name, and any number of alternative names or addresses.
func (ca *Cert) Issue(name string, hosts ...string) *Cert {
	return ca.IssueFor(Request{Name: name, Hosts: hosts})
}

// IssueFor returns the certificate that r describes.
func (ca *Cert) IssueFor(r Request) *Cert {
	var key crypto.Signer
	if r.RSA {
		key = must(rsa.GenerateKey(rand.Reader, 2048))
	} else {
		key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	if r.NotAfter.IsZero() {
		r.NotAfter = time.Now().AddDate(1, 0, 0)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: r.Name}, NotBefore: time.Now().AddDate(0, -1, 0), NotAfter: r.NotAfter,
		BasicConstraintsValid: true, IsCA: r.Authority,
	}
	for _, host := range r.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	issuer, signer := template, key
	if ca.Key != nil {
		issuer, signer = ca.Chain[0], ca.Key
	}
	cert := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer))))
	return &Cert{key, append([]*x509.Certificate{cert}, ca.Chain...)}
}

// TLS returns c for a tls.Config.
func (c *Cert) TLS() tls.Certificate {
	cert := tls.Certificate{PrivateKey: c.Key, Leaf: c.Chain[0]}
	for _, link := range c.Chain {
		cert.Certificate = append(cert.Certificate, link.Raw)
	}
	return cert
}

// Pool returns a pool that trusts c.
func (c *Cert) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Chain[0])
	return pool
}

// KeyPEM returns the private key in PKCS #8, not encrypted.
func (c *Cert) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(c.Key))})
}

// ChainPEM returns the certificate and its issuers.
func (c *Cert) ChainPEM() []byte { return encodePEM(c.Chain) }

// WriteKeyStore replaces path with a store of c's key and chain. Like all here, it panics if it cannot.
func (c *Cert) WriteKeyStore(path string, format Format) keystore.Store {
	switch format {
	case PEM:
		return write(path, format, append(c.KeyPEM(), c.ChainPEM()...))
	case PKCS12:
		return write(path, format, must(pkcs12.Modern2023.Encode(c.Key, c.Chain[0], c.Chain[1:], Password)))
	}
	entry := jks.PrivateKeyEntry{CreationTime: time.Now(), PrivateKey: must(x509.MarshalPKCS8PrivateKey(c.Key))}
	for _, link := range c.Chain {
		entry.CertificateChain = append(entry.CertificateChain, jks.Certificate{Type: "X.509", Content: link.Raw})
	}
	store := jks.New()
	check(store.SetPrivateKeyEntry("key", entry, []byte(Password)))
	return write(path, format, encodeJKS(store))
}

// WriteTrustStore replaces path with a store that trusts c and the others.
func (c *Cert) WriteTrustStore(path string, format Format, others ...*Cert) keystore.Store {
	list := []*x509.Certificate{c.Chain[0]}
	for _, other := range others {
		list = append(list, other.Chain[0])
	}
	switch format {
	case PEM:
		return write(path, format, encodePEM(list))
	case PKCS12:
		return write(path, format, must(pkcs12.Modern2023.EncodeTrustStore(list, Password)))
	}
	store := jks.New()
	for i, cert := range list {
		check(store.SetTrustedCertificateEntry(fmt.Sprint("ca", i), jks.TrustedCertificateEntry{
			CreationTime: time.Now(), Certificate: jks.Certificate{Type: "X.509", Content: cert.Raw},
		}))
	}
	return write(path, format, encodeJKS(store))
}

func encodePEM(list []*x509.Certificate) (data []byte) {
	for _, cert := range list {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return data
}

func encodeJKS(store jks.KeyStore) []byte {
	var b bytes.Buffer
	check(store.Store(&b, []byte(Password)))
	return b.Bytes()
}

func write(path string, format Format, data []byte) keystore.Store {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path+".new", data, 0o600))
	check(os.Rename(path+".new", path))
	store := keystore.Store{Path: path, Type: string(format)}
	if format != PEM {
		store.Password = Password
	}
	return store
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
