package hdfsconf

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPassword(t *testing.T) {
	const key, stored = "some.alias", "s3cret ü"
	store := must(filepath.Abs("../internal/keystore/testdata/credentials.jceks"))
	providers, clear := keyCredentialProviders+"=", "|"+key+"="+password
	dir := writeFiles(t, "right", "none\r\n", "wrong", password)
	for _, test := range []struct{ settings, want, mistake string }{
		{clear, password, ""},
		{providers + "jceks://file" + store + clear, stored, ""},
		{providers + "user:///, jceks://hdfs@nn:8020/x,jceks://file/no/such,localjceks://file" + store, stored, ""},
		{providers + "jceks://hdfs/x" + clear, password, ""},
		{providers + "jceks://file" + store + clear + "|" + keyClearTextFallback + "=false", stored, ""},
		{providers + "jceks://file" + store + "|" + keyStorePasswordFile + "=right", stored, ""},
		{providers + "jceks://file" + store + "|" + keyStorePasswordFile + "=wrong|" + storePasswordVariable + "=none", stored, ""},
		{providers + "jceks://file" + store + "|" + keyStorePasswordFile + "=wrong" + clear, "", "password is wrong"},
		{providers + "jceks://file" + store + "|" + keyStorePasswordFile + "=absent" + clear, "", "absent: no such file"},
		{providers + "jceks://s3a@bucket/x" + clear, "", "entry 1 may hold " + key},
		{providers + "bcfks://file" + store, "", "entry 1 may hold " + key},
		{providers + "jceks://file/${nowhere}/x", "", "entry 1 is not a URI"},
		{keyClearTextFallback + "=false" + clear, "", "forbids the clear-text " + key},
	} {
		t.Run(test.settings, func(t *testing.T) {
			conf := fixture(t, "single", ZKFC, strings.Split(test.settings, "|")...)
			conf.dir = dir
			r := conf.Reader()
			secret, found := r.Password(key)
			wantError(t, r.Err(), test.mistake)
			if test.mistake == "" && (!found || string(secret.Reveal()) != test.want) {
				t.Errorf("got %q, %v", secret.Reveal(), found)
			}
		})
	}
}
