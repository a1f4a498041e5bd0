package keystore

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// decodePKCS12 reads a store of trusted certificates, or of one private key and any number of them.
func decodePKCS12(data []byte, password string) (contents, error) {
	if cert, err := x509.ParseCertificate(data); err == nil {
		return contents{}, fmt.Errorf("it is the bare certificate %s, not a store: convert it with openssl x509 -inform der", quoted(cert))
	}
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err == nil {
		all := append([]*x509.Certificate{first}, others...)
		// keytool writes a trusted entry apart from the key's chain, even if it is a link of it.
		chain, trusted := chainFor(key, all)
		if len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
		entry := keyEntry{all, func(string) (crypto.PrivateKey, error) { return key, nil }}
		return contents{keys: []keyEntry{entry}, trusted: trusted}, nil
	}
	// The library tells its faults apart only by their text.
	switch text := err.Error(); {
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && password == "":
		return contents{}, fmt.Errorf("%w: none is configured, and a PKCS12 store cannot be read without", ErrPassword)
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return contents{}, ErrPassword
	case strings.Contains(text, "no MAC in data") && password != "":
		return decodePKCS12(data, "") // such as the JDK's cacerts, which opens with any password
	case strings.Contains(text, "exactly one key bag"):
		return contents{}, errors.New("it holds several private keys: copy this host's to a store of its own with keytool -importkeystore -srcalias")
	case !strings.Contains(text, "private key missing"):
		return contents{}, fmt.Errorf("it cannot be read as PKCS12: %w", err)
	}
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		return contents{}, fmt.Errorf("%w: import the certificates with keytool -importcert", err)
	}
	return contents{trusted: trusted}, nil
}
