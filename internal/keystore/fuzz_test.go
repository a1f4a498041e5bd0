package keystore

import (
	"bytes"
	"os"
	"testing"
)

// testdata/credentials.jceks is from `hadoop credential create some.alias -value "s3cret ü"`.
func FuzzJCEKS(f *testing.F) {
	data, err := os.ReadFile("testdata/credentials.jceks")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Add(data[bytes.Index(data, []byte("\xac\xed")):])
	f.Fuzz(func(t *testing.T, data []byte) {
		// With no password the digest is not checked, so that damage reaches the parser.
		if store, _ := decodeJCEKS(data, ""); len(store.sealed) > len(data) {
			t.Fatalf("%d secrets from %d bytes", len(store.sealed), len(data))
		}
		for _, value := range readJavaObject(&input{data: data}) {
			if !bytes.Contains(data, value) {
				t.Fatalf("%q is not in the input", value)
			}
		}
	})
}

func TestSecrets(t *testing.T) {
	secrets, err := OpenSecrets("testdata/credentials.jceks", "none")
	if err != nil {
		t.Fatal(err)
	}
	if secret, found, err := secrets.Get("Some.Alias"); secret != "s3cret ü" || !found || err != nil {
		t.Errorf("got %q, %v, %v", secret, found, err)
	}
	if _, found, err := secrets.Get("other"); found || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestAnObjectCannotNestWithoutEnd(t *testing.T) {
	in := &input{data: append([]byte("\xac\xed\x00\x05"), bytes.Repeat([]byte{tcObject}, 10<<20)...)}
	if readJavaObject(in); in.err == nil || in.err.Error() != "a secret key is too complex" {
		t.Error(in.err)
	}
}
