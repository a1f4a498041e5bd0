package kerberos

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"hash"
	"sync"

	"github.com/jcmturner/gokrb5/v8/crypto/rfc3961"
	"github.com/jcmturner/gokrb5/v8/types"
)

const blockSize = aes.BlockSize

// enctype is an AES encryption type of RFC 3962 or, with sha2, of RFC 8009.
type enctype struct {
	id, checksumID   int32
	keySize, macSize int
	hash             func() hash.Hash
	sha2             bool
	names            []string // its own, its aliases and its family
}

// In MIT's order of preference.
var enctypes = [...]enctype{
	{18, 16, 32, 12, sha1.New, false, []string{"aes256-cts-hmac-sha1-96", "aes256-cts", "aes256-sha1", "aes-sha1", "18"}},
	{17, 15, 16, 12, sha1.New, false, []string{"aes128-cts-hmac-sha1-96", "aes128-cts", "aes128-sha1", "aes-sha1", "17"}},
	{20, 20, 32, 24, sha512.New384, true, []string{"aes256-cts-hmac-sha384-192", "aes256-sha2", "aes-sha2", "20"}},
	{19, 19, 16, 16, sha256.New, true, []string{"aes128-cts-hmac-sha256-128", "aes128-sha2", "aes-sha2", "19"}},
}

func allEnctypes() (ids []int32) {
	for _, e := range enctypes {
		ids = append(ids, e.id)
	}
	return ids
}

func findEnctype(id int32) *enctype {
	for i := range enctypes {
		if enctypes[i].id == id {
			return &enctypes[i]
		}
	}
	return nil
}

func enctypeName(id int32) string {
	if e := findEnctype(id); e != nil {
		return e.names[0]
	}
	return fmt.Sprintf("encryption type %d (not AES)", id)
}

// key is a protocol key of the right size for its type.
type key struct {
	*enctype
	value []byte
}

func newKey(k types.EncryptionKey) (key, error) {
	e := findEnctype(k.KeyType)
	if e == nil || len(k.KeyValue) != e.keySize {
		return key{}, fail(ErrToken, "a key of %s and %d bytes cannot be used; give the principals AES keys", enctypeName(k.KeyType), len(k.KeyValue))
	}
	return key{e, k.KeyValue}, nil
}

func (e *enctype) randomKey() key {
	k := key{e, make([]byte, e.keySize)}
	rand.Read(k.value)
	return k
}

func (k key) wire() types.EncryptionKey { return types.EncryptionKey{KeyType: k.id, KeyValue: k.value} }

// The purposes of derived keys.
const (
	forChecksum   = 0x99
	forEncryption = 0xaa
	forIntegrity  = 0x55
)

// folded keeps the n-fold of each label, which costs more than all the rest of a handshake.
var folded sync.Map

func (k key) derive(usage uint32, purpose byte) []byte {
	label := append(binary.BigEndian.AppendUint32(nil, usage), purpose)
	if k.sha2 {
		size := k.macSize
		if purpose == forEncryption {
			size = k.keySize
		}
		mac := hmac.New(k.hash, k.value)
		mac.Write([]byte{0, 0, 0, 1})
		mac.Write(binary.BigEndian.AppendUint32(append(label, 0), uint32(8*size)))
		return mac.Sum(nil)[:size]
	}
	seed, ok := folded.Load(string(label))
	if !ok {
		seed = rfc3961.Nfold(label, 8*blockSize)
		folded.Store(string(label), seed)
	}
	block, derived := newAES(k.value), make([]byte, 2*blockSize)
	block.Encrypt(derived, seed.([]byte))
	block.Encrypt(derived[blockSize:], derived)
	return derived[:k.keySize]
}

func newAES(key []byte) cipher.Block {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err) // newKey has checked the size
	}
	return block
}

type cbc interface {
	cipher.BlockMode
	SetIV([]byte)
}

// suite is a key made ready for one usage. It does not allocate, and is for one goroutine at a time.
type suite struct {
	*enctype
	block                cipher.Block
	encrypter, decrypter cbc
	integrity, checksums hash.Hash
	zeros, last          [blockSize]byte
	sum                  [sha512.Size384]byte
}

func (k key) suite(usage uint32) *suite {
	s := &suite{enctype: k.enctype, block: newAES(k.derive(usage, forEncryption))}
	s.encrypter = cipher.NewCBCEncrypter(s.block, s.zeros[:]).(cbc)
	s.decrypter = cipher.NewCBCDecrypter(s.block, s.zeros[:]).(cbc)
	s.integrity = hmac.New(k.hash, k.derive(usage, forIntegrity))
	s.checksums = hmac.New(k.hash, k.derive(usage, forChecksum))
	return s
}

// mac returns a result that lasts until the next call.
func (s *suite) mac(h hash.Hash, first, second []byte) []byte {
	h.Reset()
	h.Write(first)
	h.Write(second)
	return h.Sum(s.sum[:0])[:s.macSize]
}

func (s *suite) checksum(first, second []byte) []byte { return s.mac(s.checksums, first, second) }

// seal encrypts in place. The plain text has a block of room before it in box, and macSize after.
func (s *suite) seal(box []byte) {
	text, mac := box[:len(box)-s.macSize], box[len(box)-s.macSize:]
	rand.Read(text[:blockSize])
	if !s.sha2 {
		copy(mac, s.mac(s.integrity, nil, text))
	}
	// CBC with ciphertext stealing: the last two blocks change places, and the padding is cut off.
	head, tail := splitLastBlock(text)
	s.encrypter.SetIV(s.zeros[:])
	s.encrypter.CryptBlocks(head, head)
	clear(s.last[copy(s.last[:], tail):])
	s.encrypter.CryptBlocks(s.last[:], s.last[:])
	previous := text[max(0, len(head)-blockSize):][:blockSize]
	copy(tail, previous)
	copy(previous, s.last[:])
	if s.sha2 {
		copy(mac, s.mac(s.integrity, s.zeros[:], text))
	}
}

// open decrypts box in place and returns the plain text.
func (s *suite) open(box []byte) ([]byte, bool) {
	if len(box) < blockSize+s.macSize {
		return nil, false
	}
	text, mac := box[:len(box)-s.macSize], box[len(box)-s.macSize:]
	if s.sha2 && !hmac.Equal(mac, s.mac(s.integrity, s.zeros[:], text)) {
		return nil, false
	}
	head, tail := splitLastBlock(text)
	if len(head) == 0 {
		head = tail
	} else {
		previous := head[len(head)-blockSize:]
		s.block.Decrypt(s.last[:], previous)
		copy(previous, s.last[:])
		copy(previous, tail)
		subtle.XORBytes(tail, tail, s.last[:])
	}
	s.decrypter.SetIV(s.zeros[:])
	s.decrypter.CryptBlocks(head, head)
	if !s.sha2 && !hmac.Equal(mac, s.mac(s.integrity, nil, text)) {
		return nil, false
	}
	return text[blockSize:], true
}

// splitLastBlock leaves 1 to 16 bytes in tail.
func splitLastBlock(text []byte) (head, tail []byte) {
	at := (len(text) - 1) / blockSize * blockSize
	return text[:at], text[at:]
}

func (k key) encrypt(usage uint32, plain []byte) types.EncryptedData {
	box := make([]byte, blockSize+len(plain)+k.macSize)
	copy(box[blockSize:], plain)
	k.suite(usage).seal(box)
	return types.EncryptedData{EType: k.id, Cipher: box}
}

func (k key) decrypt(usage uint32, data types.EncryptedData) ([]byte, bool) {
	if data.EType != k.id {
		return nil, false
	}
	return k.suite(usage).open(append([]byte(nil), data.Cipher...))
}
