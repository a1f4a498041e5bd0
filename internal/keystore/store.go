// Package keystore reads the key stores, trust stores and credential stores of a Java cluster, and makes TLS
// configurations of them that behave as Java's do and follow the files as they change.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// maxFileSize is a hundred times the JDK's own trust store.
const maxFileSize = 16 << 20

// ErrPassword is in the chain of an error that a wrong password explains.
var ErrPassword = errors.New("the password is wrong, or the file is damaged")

// A Store names a key store or a trust store.
type Store struct {
	Path string
	// KeyPath is a PEM file with the private key, if Path has only the certificates.
	KeyPath string
	// Type is JKS, PKCS12, JCEKS, PEM or empty, in any case. As in Java, the content decides among them.
	Type     string
	Password string
	// KeyPassword guards the private keys. Empty means Password.
	KeyPassword string
	// Setting is the configuration key that gave Path, for errors.
	Setting string
}

func (s Store) String() string {
	if s.Setting == "" {
		return s.Path
	}
	return fmt.Sprintf("%s (%s)", s.Path, s.Setting)
}

// contents is a store of any format.
type contents struct {
	keys    []keyEntry
	trusted []*x509.Certificate
}

// A keyEntry is decrypted only on demand: a trust store's private keys may have a password that nobody gave us.
type keyEntry struct {
	chain   []*x509.Certificate
	decrypt func(password string) (crypto.PrivateKey, error)
}

// Keys returns each private key in the store with its certificate chain.
func (s Store) Keys() ([]tls.Certificate, error) {
	keys, err := s.keys()
	if err != nil {
		return nil, fmt.Errorf("key store %s: %w", s, err)
	}
	return keys, nil
}

func (s Store) keys() ([]tls.Certificate, error) {
	c, err := s.read()
	if err != nil {
		return nil, err
	}
	if len(c.keys) == 0 {
		return nil, errors.New("it holds no private key; is it the trust store?")
	}
	var keys []tls.Certificate
	for _, e := range c.keys {
		if len(e.chain) == 0 {
			return nil, errors.New("it holds a private key with no certificate")
		}
		key, err := e.decrypt(cmp.Or(s.KeyPassword, s.Password))
		if err != nil {
			return nil, fmt.Errorf("the private key of %s: %w", quoted(e.chain[0]), err)
		}
		chain, _ := chainFor(key, e.chain)
		if len(chain) == 0 {
			return nil, fmt.Errorf("the private key does not belong to the certificate %s", quoted(e.chain[0]))
		}
		cert := tls.Certificate{PrivateKey: key, Leaf: chain[0]}
		for _, link := range chain {
			cert.Certificate = append(cert.Certificate, link.Raw)
		}
		keys = append(keys, cert)
	}
	return keys, nil
}

// Trusted returns the store's trust anchors. As in Java, a private key's own certificate is one, and its issuers are
// not.
func (s Store) Trusted() ([]*x509.Certificate, error) {
	c, err := s.read()
	if err == nil && len(c.trusted) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("trust store %s: %w", s, err)
	}
	return c.trusted, nil
}

func (s Store) read() (contents, error) {
	if !slices.Contains([]string{"", "JKS", "PKCS12", "JCEKS", "PEM"}, strings.ToUpper(strings.TrimSpace(s.Type))) {
		return contents{}, fmt.Errorf("the type %q is not supported: convert it to PKCS12 with keytool -importkeystore", s.Type)
	}
	data, err := readFile(s.Path)
	if err != nil {
		return contents{}, err
	}
	if s.KeyPath != "" {
		key, err := readFile(s.KeyPath)
		if err != nil {
			return contents{}, fmt.Errorf("its key file %s: %w", s.KeyPath, err)
		}
		data = slices.Concat(data, []byte("\n"), key)
	}
	return decode(data, s.Password)
}

func decode(data []byte, password string) (contents, error) {
	switch {
	case len(data) == 0:
		return contents{}, errors.New("the file is empty")
	case bytes.HasPrefix(data, []byte(jksMagic)):
		return decodeJKS(data, password)
	case bytes.HasPrefix(data, []byte(jceksMagic)):
		store, err := decodeJCEKS(data, password)
		return store.contents, err
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return decodePEM(data)
	case data[0] == 0x30: // an ASN.1 SEQUENCE
		return decodePKCS12(data, password)
	}
	return contents{}, errors.New("it is not a JKS, PKCS12, JCEKS or PEM file")
}

// readFile leaves the path out of its errors, since every caller names it.
func readFile(path string) (data []byte, err error) {
	defer func() {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		}
	}()
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err = io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	return data, err
}

// chainFor picks out of certs the key's certificate and its issuers, in order. Formats without entries keep them in
// any order, among others.
func chainFor(key crypto.PrivateKey, certs []*x509.Certificate) (chain, rest []*x509.Certificate) {
	rest = slices.Clone(certs)
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, rest
	}
	public, ok := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	next := func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) }
	for i := slices.IndexFunc(rest, next); i >= 0; i = slices.IndexFunc(rest, next) {
		last := rest[i]
		chain, rest = append(chain, last), slices.Delete(rest, i, i+1)
		next = func(c *x509.Certificate) bool {
			// Java compares names by their text, whatever kind of ASN.1 string holds it.
			return !c.Equal(last) && last.Issuer.String() == c.Subject.String()
		}
	}
	return chain, rest
}

// add takes in an entry of a JKS or JCEKS store: a private key, or with a nil decrypt a trusted certificate.
func (c *contents) add(alias string, chain [][]byte, decrypt func(string) (crypto.PrivateKey, error)) error {
	e := keyEntry{decrypt: decrypt}
	for _, der := range chain {
		cert, err := x509.ParseCertificate(der)
		if err != nil && decrypt == nil {
			return nil // One oddity in a bundle of public roots must not cost the others.
		} else if err != nil {
			return fmt.Errorf("entry %q: %w", alias, err)
		}
		e.chain = append(e.chain, cert)
	}
	if len(e.chain) > 0 {
		c.trusted = append(c.trusted, e.chain[0])
	}
	if decrypt != nil {
		c.keys = append(c.keys, e)
	}
	return nil
}

// quoted is a certificate's subject, made safe for a log line.
func quoted(c *x509.Certificate) string { return fmt.Sprintf("%q", c.Subject.String()) }
