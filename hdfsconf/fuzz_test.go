package hdfsconf

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

// FuzzLoad gives any bytes to the reader of files. Each must load, or be
// refused with its file and line.
func FuzzLoad(f *testing.F) {
	for _, path := range []string{"single/hdfs-site.xml", "federation/core-site.xml", "federation/logs.xml"} {
		f.Add(must(os.ReadFile("testdata/" + path)))
	}
	f.Add([]byte("<?xml version='1.0' encoding='GBK'?><!DOCTYPE c [<!ENTITY e 'x'>]><c a='\n&e;'><![CDATA[\xd6\xd0]]></c>"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Drive the parser directly, with no file budget, so that it opens no path that the fuzzer makes up.
		l := &loader{loaded: &loaded{entries: map[string]Value{}, lookupEnv: environment()}, final: map[string]Origin{}, bytesLeft: 1 << 20, filesRead: maxFiles}
		l.defineDefaults(coreDefaults)
		l.defineDefaults(hdfsDefaults)
		doc, err := newDocument("fuzz.xml", data, &l.bytesLeft)
		if err == nil {
			err = (&parser{loader: l, doc: doc}).run()
		}
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.File != "fuzz.xml" || e.Line < 1 {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		for _, v := range l.entries {
			if strings.Contains(v.Text, "@") {
				return // Check might read a file of the fuzzer's choosing
			}
		}
		(&Config{loaded: l.loaded}).Check("", acceptFencing)
	})
}

// FuzzValue gives any text to every reader of values.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{"${b}${env.X:-${a}}", "-0x1F", "30s", "[::1]:8020/x", "qjournal://a;b:1/j", "digest:u:p:rw", "a,b c"} {
		f.Add(seed, "1")
	}
	keys := []string{KeyZKQuorum, KeyZKACL, KeyZKAuth, KeyZKParentZnode, KeySharedEdits, KeyAdministrators, KeyNameNodes + ".prod", KeyDefaultFS, "a"}
	base := fixture(f, "single", ZKFC)
	f.Fuzz(func(t *testing.T, a, b string) {
		if strings.Contains(a+b, "@") {
			return // would read a file of the fuzzer's choosing
		}
		for _, key := range keys {
			conf := &Config{loaded: base.loaded, view: map[string]Value{key: newValue(key, a, Origin{}), "b": newValue("b", b, Origin{})}}
			if v, err := conf.Get(key); err == nil && (len(v.Text) > maxValueBytes || !strings.Contains(a, "${") && v.Text != a) {
				t.Fatalf("%q expands to %q", a, v.Text)
			}
			r := conf.Reader()
			r.Int(key)
			r.Float(key)
			r.Duration(key, time.Second)
			r.sharedEdits()
			r.accessList(key)
			r.zooKeeper("prod")
			r.nameservice("prod")
			if addr := r.Address(key, 1); !addr.IsZero() {
				if again, _ := parseAddress(addr.String(), NoDefaultPort); again != addr {
					t.Fatalf("%q reads as %v, and that as %v", a, addr, again)
				}
			}
		}
	})
}
