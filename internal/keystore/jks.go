package keystore

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
)

const jksMagic = "\xfe\xed\xfe\xed"

var errCutShort = errors.New("the file is cut short")

func decodeJKS(data []byte, password string) (contents, error) {
	body, err := checkDigest(data, password)
	if err != nil {
		return contents{}, err
	}
	// The library cannot leave the digest unchecked, so it gets the one that an empty password gives.
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(slices.Concat(body, digest(body, ""))), nil); err != nil {
		return contents{}, fmt.Errorf("the file is damaged: %w", err)
	}
	var c contents
	for _, alias := range store.Aliases() {
		var chain [][]byte
		var decrypt func(string) (crypto.PrivateKey, error)
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, entry.Certificate.Content)
		} else if certs, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil {
			for _, cert := range certs {
				chain = append(chain, cert.Content)
			}
			decrypt = func(password string) (crypto.PrivateKey, error) { return decryptJKSKey(store, alias, password) }
		}
		if err := c.add(alias, chain, decrypt); err != nil {
			return contents{}, err
		}
	}
	return c, nil
}

func decryptJKSKey(store jks.KeyStore, alias, password string) (crypto.PrivateKey, error) {
	// The library widens each byte to one of Java's characters.
	narrow, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	if err != nil {
		return nil, errors.New("a JKS key's password must be Latin-1: change it with keytool -keypasswd")
	}
	entry, err := store.GetPrivateKeyEntry(alias, narrow)
	if err != nil {
		return nil, errKeyPassword
	}
	return x509.ParsePKCS8PrivateKey(entry.PrivateKey)
}

var errKeyPassword = fmt.Errorf("%w (the key's password, which may differ from the store's)", ErrPassword)

// checkDigest returns a JKS or JCEKS file less the digest that ends it. As in Java, no password means no check.
func checkDigest(data []byte, password string) ([]byte, error) {
	if len(data) < 12+sha1.Size {
		return nil, errCutShort
	}
	body, sum := data[:len(data)-sha1.Size], data[len(data)-sha1.Size:]
	if password != "" && !bytes.Equal(sum, digest(body, password)) {
		return nil, ErrPassword
	}
	return body, nil
}

func digest(body []byte, password string) []byte {
	sum := sha1.Sum(slices.Concat(utf16BE(password), []byte("Mighty Aphrodite"), body))
	return sum[:]
}

func utf16BE(s string) []byte {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		b = binary.BigEndian.AppendUint16(b, unit)
	}
	return b
}
