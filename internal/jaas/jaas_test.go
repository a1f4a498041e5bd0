package jaas

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = `/* Written by
   the installer. */
Server {
  com.sun.security.auth.module.Krb5LoginModule REQUIRED // the service
  useKeyTab=true storeKey=true isInitiator=false
  keyTab="file://${conf}${/}zk.keytab"
  principal='zookeeper/zk1@EXAMPLE.COM';
};
QuorumServer {
  org.apache.zookeeper.server.auth.DigestLoginModule required
  user_a="p\"q\\r\101\t//é" "user_b c"=plain-1
  username="a" password="${unclosed";
};
Other { some.other.Module optional key="${unset}"; };
`

func TestAFileAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean": sample, "crlf": strings.ReplaceAll(sample, "\n", "\r\n"), "cr": strings.ReplaceAll(sample, "\n", "\r"),
		"bom": "\ufeff" + sample, "utf-16": utf16, "pasted": strings.ReplaceAll(sample, "  ", "\u00a0\t"),
	} {
		path := filepath.Join(t.TempDir(), "jaas.conf")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Load("=file:"+path, map[string]string{"conf": "/etc/zk"})
		if err != nil {
			t.Fatal(name, err)
		}
		for section, want := range map[string]Section{
			"Server": {Origin: path + ":4: section Server", Users: map[string]string{},
				Kerberos: &Kerberos{Principal: "zookeeper/zk1@EXAMPLE.COM", UseKeyTab: true, KeyTab: "/etc/zk/zk.keytab"}},
			"QuorumServer": {Origin: path + ":10: section QuorumServer", Username: "a", Password: "${unclosed",
				Users: map[string]string{"a": "p\"q\\rA\t//é", "b c": "plain-1"}},
		} {
			if got, err := f.Section(section); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
			}
		}
		if _, err := f.Section("Client"); !errors.Is(err, ErrNoSection) {
			t.Errorf("%s: a missing section gives %v", name, err)
		}
	}
}

func TestErrorsNameTheLineAndNoSecret(t *testing.T) {
	const start = "S {\norg.apache.zookeeper.server.auth.DigestLoginModule required\n"
	for text, want := range map[string]string{
		start + "user_a=\"hunter2\"\n};":                                "f:3: expected ; after the module's last option",
		start + "user_a=\"hunter2\";\n}\n":                              "f:4: expected ; after the section's }",
		start + "user_a=\"x\";\nuser_b=\"hunter2\";\n};":                "f:4: expected a login module's class",
		start + "user_a=\"hunter2;\n};":                                 "f:3: a quote is not closed",
		start + "user_a=“hunter2”;\n};":                                 `f:3: expected an option's value, in "straight quotes"`,
		start + "user_a=my hunter2;\n};":                                "f:3: expected = after an option's name",
		start + "user_a=x/hunter2;\n};":                                 "f:3: expected an option's name",
		start + "user_a=\"${hunter2}\";\n};":                            "f:2: section S: user_a refers to a ${property}",
		start + ";};\n" + start + ";};":                                 `f:4: there is a section called "S" already`,
		"\n# hunter2\n":                                                 "f:2: # does not start a comment",
		"\n\n/* hunter2":                                                "f:3: the comment has no */",
		"S { a.Module required password=hunter2; };":                    "f:1: section S: the login module a.Module is not supported",
		"S { com.sun.security.auth.module.Krb5LoginModule required; };": "needs useKeyTab=true",
	} {
		f, err := parse("f", text, nil)
		if err == nil {
			_, err = f.Section("S")
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse("f", text, map[string]string{"conf": "${conf}"})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("no file and line in %q", err)
			}
			return
		}
		for name := range file.sections {
			if s, err := file.Section(name); err == nil && s.Origin == "" {
				t.Fatal("a section has no origin")
			}
		}
	})
}
