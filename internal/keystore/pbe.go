package keystore

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"github.com/youmark/pkcs8"
)

// The password-based encryption schemes of private and secret keys. Libraries offer only the first.
const (
	pbes2               = "1.2.840.113549.1.5.13"
	pbeSHA1AndTripleDES = "1.2.840.113549.1.12.1.3" // of PEM keys made for a ZooKeeper on Java 8
	pbeMD5AndDES        = "1.2.840.113549.1.5.3"    // the default of OpenSSL 1.0
	pbeMD5AndTripleDES  = "1.3.6.1.4.1.42.2.19.1"   // of JCEKS
)

// maxIterations is Java's limit for JCEKS.
const maxIterations = 5_000_000

// decryptPKCS8 opens an EncryptedPrivateKeyInfo.
func decryptPKCS8(der []byte, password string) (crypto.PrivateKey, error) {
	var info struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	scheme := info.Scheme.Algorithm.String()
	if scheme == pbes2 {
		return decryptPBES2(der, password)
	}
	plain, err := decryptPBES1(scheme, info.Scheme.Parameters.FullBytes, info.Data, password)
	if err != nil {
		return nil, err
	}
	return x509.ParsePKCS8PrivateKey(plain)
}

func decryptPBES2(der []byte, password string) (key crypto.PrivateKey, err error) {
	defer func() { // The library leaves lengths for crypto/cipher to check, which panics.
		if p := recover(); p != nil {
			err = fmt.Errorf("it is damaged: %v", p)
		}
	}()
	if key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrPassword, err)
	}
	return key, nil
}

func decryptPBES1(scheme string, parameters, data []byte, password string) ([]byte, error) {
	derive, ok := map[string]func(password string, salt []byte, iterations int) (key, iv []byte){
		pbeSHA1AndTripleDES: derivePKCS12, pbeMD5AndDES: derivePKCS5, pbeMD5AndTripleDES: deriveJCEKS,
	}[scheme]
	if !ok {
		return nil, fmt.Errorf("its encryption (%s) is not supported: convert it with openssl pkcs8 -topk8 -v2 aes256", scheme)
	}
	var p struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || len(p.Salt) < 8 || len(data) == 0 || len(data)%des.BlockSize != 0 {
		return nil, errors.New("its encryption parameters are damaged")
	}
	if p.Iterations < 1 || p.Iterations > maxIterations {
		return nil, fmt.Errorf("its iteration count, %d, is not between 1 and %d", p.Iterations, maxIterations)
	}
	key, iv := derive(password, p.Salt, p.Iterations)
	block, err := des.NewTripleDESCipher(key)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, data)
	last := plain[len(plain)-1:]
	plain, ok = bytes.CutSuffix(plain, bytes.Repeat(last, int(last[0])))
	if !ok || last[0] == 0 || last[0] > des.BlockSize {
		return nil, errKeyPassword
	}
	return plain, nil
}

// derivePKCS5 is PBKDF1 of RFC 8018. Triple DES with one key three times is DES.
func derivePKCS5(password string, salt []byte, iterations int) (key, iv []byte) {
	sum := md5.Sum(append([]byte(password), salt...))
	for range iterations - 1 {
		sum = md5.Sum(sum[:])
	}
	return bytes.Repeat(sum[:8], 3), sum[8:]
}

// deriveJCEKS hashes each half of the salt with the password. Equal halves have the first reversed.
func deriveJCEKS(password string, salt []byte, iterations int) (key, iv []byte) {
	halves := [][]byte{slices.Clone(salt[:4]), salt[4:8]}
	if bytes.Equal(halves[0], halves[1]) {
		slices.Reverse(halves[0])
	}
	var out []byte
	for _, half := range halves {
		sum := md5.Sum(slices.Concat(half, []byte(password)))
		input := append(make([]byte, md5.Size), password...)
		for range iterations - 1 {
			copy(input, sum[:])
			sum = md5.Sum(input)
		}
		out = append(out, sum[:]...)
	}
	return out[:24], out[24:]
}

// derivePKCS12 is appendix B of RFC 7292, with SHA-1.
func derivePKCS12(password string, salt []byte, iterations int) (key, iv []byte) {
	const v = sha1.BlockSize
	fill := func(b []byte) []byte {
		n := (len(b) + v - 1) / v * v
		return bytes.Repeat(b, n/len(b)+1)[:n]
	}
	derive := func(purpose byte, size int) (out []byte) {
		input := slices.Concat(fill([]byte{purpose}), fill(salt), fill(append(utf16BE(password), 0, 0)))
		for len(out) < size {
			sum := sha1.Sum(input)
			for range iterations - 1 {
				sum = sha1.Sum(sum[:])
			}
			out = append(out, sum[:]...)
			addend := fill(sum[:])
			for block := range slices.Chunk(input[v:], v) {
				carry := 1
				for i := v - 1; i >= 0; i-- {
					carry += int(block[i]) + int(addend[i])
					block[i], carry = byte(carry), carry>>8
				}
			}
		}
		return out[:size]
	}
	return derive(1, 24), derive(2, des.BlockSize)
}
