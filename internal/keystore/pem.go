package keystore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// decodePEM reads certificates and private keys in any order, with any text between them.
func decodePEM(data []byte) (contents, error) {
	data = bytes.ReplaceAll(data, []byte("\ufeff"), nil) // an editor's mark, also in the middle of joined files
	var c contents
	var keys []*pem.Block
	blocks := 0
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		blocks++
		switch {
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			keys = append(keys, block)
		case strings.HasSuffix(block.Type, "CERTIFICATE"):
			// OpenSSL's TRUSTED CERTIFICATE has more after the certificate.
			var first asn1.RawValue
			_, _ = asn1.Unmarshal(block.Bytes, &first) // the parser below reports what is wrong
			cert, err := x509.ParseCertificate(first.FullBytes)
			if err != nil {
				return contents{}, fmt.Errorf("PEM block %d: %w", blocks, err)
			}
			c.trusted = append(c.trusted, cert)
		}
	}
	// The decoder passes over a broken block, which would let a half-written file replace a whole one.
	if begun := bytes.Count(data, []byte("-----BEGIN ")); begun != blocks {
		return contents{}, fmt.Errorf("%d of its %d PEM blocks are damaged or cut short", begun-blocks, begun)
	}
	for _, block := range keys {
		c.keys = append(c.keys, keyEntry{c.trusted, func(password string) (crypto.PrivateKey, error) {
			return decodePEMKey(block, password)
		}})
	}
	return c, nil
}

func decodePEMKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	pkcs8, traditional := block.Type == "ENCRYPTED PRIVATE KEY", block.Headers["DEK-Info"] != ""
	switch {
	case (pkcs8 || traditional) && password == "":
		return nil, errors.New("it is encrypted, and no password is configured")
	case pkcs8:
		return decryptPKCS8(block.Bytes, password)
	case traditional:
		der, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // weak, but OpenSSL 1 wrote it
		if err != nil {
			return nil, errKeyPassword
		}
		block = &pem.Block{Type: block.Type, Bytes: der}
	}
	switch block.Type {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	}
	return x509.ParsePKCS8PrivateKey(block.Bytes)
}
