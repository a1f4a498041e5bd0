package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"pgregory.net/rapid"
)

func drawKey(t *rapid.T) key {
	e := &enctypes[rapid.IntRange(0, len(enctypes)-1).Draw(t, "enctype")]
	return key{e, rapid.SliceOfN(rapid.Byte(), e.keySize, e.keySize).Draw(t, "key")}
}

func TestCiphersAgreeWithGokrb5(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k, usage := drawKey(t), rapid.Uint32Range(1, 25).Draw(t, "usage")
		plain := rapid.SliceOfN(rapid.Byte(), 0, 100).Draw(t, "plain")
		if got, err := crypto.DecryptEncPart(k.encrypt(usage, plain), k.wire(), usage); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("gokrb5 read %x, %v", got, err)
		}
		theirs, err := crypto.GetEncryptedData(slices.Clone(plain), k.wire(), usage, 0)
		if got, ok := k.decrypt(usage, theirs); err != nil || !ok || !bytes.Equal(got, plain) {
			t.Fatalf("we read %x, %v", got, err)
		}
		e, _ := crypto.GetEtype(k.id)
		if sum, err := e.GetChecksumHash(k.value, plain, usage); err != nil || e.GetHashID() != k.checksumID || !bytes.Equal(sum, k.suite(usage).checksum(plain, nil)) {
			t.Fatalf("the checksums differ: %v", err)
		}
	})
}

func layerPair(k key, level Protection) (initiator, acceptor *Layer) {
	initiator, acceptor = newLayer(k, 0, 7, 9), newLayer(k, sentByAcceptor, 9, 7)
	initiator.protection, acceptor.protection = level, level
	return initiator, acceptor
}

func TestUnwrapTakesAnyRotationAndNoAlteration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sender, receiver := layerPair(drawKey(t), rapid.SampledFrom([]Protection{Integrity, Privacy}).Draw(t, "level"))
		message := rapid.SliceOfN(rapid.Byte(), 0, 100).Draw(t, "message")
		token := sender.Wrap([]byte("before"), message)[len("before"):]
		if len(token) != sender.WrappedLen(len(message)) {
			t.Fatalf("the token has %d bytes", len(token))
		}
		altered := slices.Clone(token)
		at := rapid.IntRange(0, len(token)-1).Filter(func(i int) bool { return i != 6 && i != 7 }).Draw(t, "at")
		altered[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		for _, bad := range [][]byte{altered, slices.Clone(token[:at]), append(slices.Clone(token), 0)} {
			if _, err := receiver.Unwrap(bad); err == nil {
				t.Fatalf("accepted %x for %x", bad, token)
			}
		}
		rotation, body := rapid.Uint16().Draw(t, "rotation"), token[headerSize:]
		cut := len(body) - int(rotation)%len(body)
		rotated := slices.Concat(token[:headerSize], body[cut:], body[:cut])
		binary.BigEndian.PutUint16(rotated[6:], rotation)
		if got, err := receiver.Unwrap(rotated); err != nil || !bytes.Equal(got, message) {
			t.Fatalf("got %x, %v", got, err)
		}
	})
}

// Windows pads a sealed message, and says by how much.
func TestUnwrapDropsFiller(t *testing.T) {
	k := enctypes[0].randomKey()
	_, receiver := layerPair(k, Privacy)
	header := []byte{5, 4, sealed, 0xff, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7}
	token := append(header, k.encrypt(24, append([]byte("message..."), header...)).Cipher...)
	if got, err := receiver.Unwrap(token); err != nil || string(got) != "message" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestUnwrapRefusesTokensOutOfPlace(t *testing.T) {
	k := enctypes[0].randomKey()
	sender, receiver := layerPair(k, Privacy)
	signer, _ := layerPair(k, Integrity)
	first, second := sender.Wrap(nil, []byte("1")), sender.Wrap(nil, []byte("2"))
	for i, step := range []struct {
		to    *Layer
		token []byte
		want  error
	}{
		{receiver, signer.Wrap(nil, []byte("1")), ErrToken},
		{receiver, second, ErrReplay},
		{sender, first, ErrReplay},
		{receiver, first, nil},
		{receiver, first, ErrReplay},
		{receiver, second, nil},
	} {
		if _, err := step.to.Unwrap(slices.Clone(step.token)); !errors.Is(err, step.want) {
			t.Errorf("step %d: got %v, want %v", i, err, step.want)
		}
	}
}

func TestWrappingDoesNotAllocate(t *testing.T) {
	for _, e := range enctypes {
		for _, level := range []Protection{Integrity, Privacy} {
			sender, receiver := layerPair(e.randomKey(), level)
			message, buffer := make([]byte, 500), make([]byte, 0, 600)
			if n := testing.AllocsPerRun(10, func() { _, _ = receiver.Unwrap(sender.Wrap(buffer, message)) }); n > 0 {
				t.Errorf("%s, %v: %v allocations", e.names[0], level, n)
			}
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	k := key{&enctypes[0], make([]byte, 32)}
	for _, level := range []Protection{Integrity, Privacy} {
		sender, _ := layerPair(k, level)
		f.Add(sender.Wrap(nil, []byte("message")))
	}
	f.Fuzz(func(t *testing.T, token []byte) {
		_, receiver := layerPair(k, Integrity)
		if got, err := receiver.Unwrap(slices.Clone(token)); err == nil && string(got) != "message" {
			t.Fatalf("forged %q", got)
		}
	})
}

func BenchmarkWrapAndUnwrap(b *testing.B) {
	for _, e := range []*enctype{findEnctype(18), findEnctype(20)} {
		for _, size := range []int{300, 64 << 10} {
			b.Run(fmt.Sprintf("%s/%d", e.names[0], size), func(b *testing.B) {
				sender, receiver := layerPair(e.randomKey(), Privacy)
				message, buffer := make([]byte, size), make([]byte, 0, 2*size)
				b.SetBytes(int64(size))
				for b.Loop() {
					if _, err := receiver.Unwrap(sender.Wrap(buffer, message)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
