package keystore

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"strings"
)

const jceksMagic = "\xce\xce\xce\xce"

// The kinds of entry in a JCEKS store.
const (
	privateKeyEntry  = 1
	certificateEntry = 2
	secretKeyEntry   = 3
)

type jceks struct {
	contents
	sealed map[string]javaObject // secret keys by alias
}

func decodeJCEKS(data []byte, password string) (jceks, error) {
	body, err := checkDigest(data, password)
	if err != nil {
		return jceks{}, err
	}
	in := &input{data: body[len(jceksMagic):]}
	if version := in.number(4); version != 2 {
		return jceks{}, fmt.Errorf("JCEKS version %d is not supported", version)
	}
	store := jceks{sealed: map[string]javaObject{}}
	for n := in.number(4); n > 0 && in.err == nil; n-- {
		kind, alias := in.number(4), in.text()
		in.take(8) // the date
		var chain [][]byte
		certificates := func(n uint64) {
			for ; n > 0 && in.err == nil; n-- {
				in.text() // X.509
				chain = append(chain, in.take(in.number(4)))
			}
		}
		switch kind {
		case privateKeyEntry:
			der := in.take(in.number(4))
			certificates(in.number(4))
			in.fail(store.add(alias, chain, func(password string) (crypto.PrivateKey, error) { return decryptPKCS8(der, password) }))
		case certificateEntry:
			certificates(1)
			in.fail(store.add(alias, chain, nil))
		case secretKeyEntry:
			store.sealed[alias] = readJavaObject(in)
		default:
			in.fail(fmt.Errorf("entry %q is of the unknown kind %d", alias, kind))
		}
	}
	return store, in.err
}

// Secrets is a credential store as `hadoop credential create` writes it.
type Secrets struct {
	path, password string
	sealed         map[string]javaObject
}

// OpenSecrets reads a JCEKS file and checks its integrity. Hadoop's default password is "none".
func OpenSecrets(path, password string) (*Secrets, error) {
	data, err := readFile(path)
	if err == nil && !bytes.HasPrefix(data, []byte(jceksMagic)) {
		err = errors.New("it is not a JCEKS file")
	}
	var store jceks
	if err == nil {
		store, err = decodeJCEKS(data, password)
	}
	if err != nil {
		return nil, fmt.Errorf("credential store %s: %w", path, err)
	}
	return &Secrets{path, password, store.sealed}, nil
}

// Get decrypts one secret, which takes some 50 ms by the format's design. Aliases have no case.
func (s *Secrets) Get(alias string) (secret string, found bool, err error) {
	sealed, found := s.sealed[strings.ToLower(alias)]
	if !found {
		return "", false, nil
	}
	key, err := unseal(sealed, s.password)
	if err != nil {
		return "", true, fmt.Errorf("credential store %s: entry %q: %w", s.path, alias, err)
	}
	return string(key), true, nil
}

// unseal opens a javax.crypto.SealedObject, and returns the bytes of the key inside.
func unseal(sealed javaObject, password string) ([]byte, error) {
	if scheme := string(sealed["sealAlg"]); scheme != "PBEWithMD5AndTripleDES" {
		return nil, fmt.Errorf("its encryption, %q, is not supported", scheme)
	}
	plain, err := decryptPBES1(pbeMD5AndTripleDES, sealed["encodedParams"], sealed["encryptedContent"], password)
	if err != nil {
		return nil, err
	}
	in := &input{data: plain}
	key := readJavaObject(in)
	if in.err != nil {
		return nil, errKeyPassword
	}
	for _, field := range []string{"key", "encoded"} { // of a SecretKeySpec, and of a KeyRep
		if b, ok := key[field]; ok {
			return b, nil
		}
	}
	return nil, errors.New("it holds no secret key")
}
