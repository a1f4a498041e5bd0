package hdfsconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func environment(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value, true
			}
		}
		return "", false
	}
}

// fixture loads a folder of testdata with KEY=VALUE settings on top. One whose
// key is in capitals goes into the environment.
func fixture(t testing.TB, name string, program Program, settings ...string) *Config {
	t.Helper()
	opts := Options{Program: program, Dir: filepath.Join("testdata", name), LookupEnv: environment(settings...)}
	for _, setting := range settings {
		if key, value, _ := strings.Cut(setting, "="); key != strings.ToUpper(key) {
			opts.Defines = append(opts.Defines, Define{key, value})
		}
	}
	return must(Load(opts))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeFiles fills a new directory from pairs of name and content.
func writeFiles(t testing.TB, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, pairs[i]), []byte(pairs[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// site wraps lines in a root element, which takes line 1.
func site(lines ...string) string {
	return "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n" + strings.Join(lines, "\n") + "\n</configuration>\n"
}

func property(key, value string) string {
	return "<property><name>" + key + "</name><value>" + value + "</value></property>"
}

// password is the secret in every test: no message may hold it.
const password = "hunter2"

// wantError checks that err holds want, or that there is none if want is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case err == nil && want == "":
	case err == nil || want == "" || !strings.Contains(err.Error(), want):
		t.Errorf("got the error %v, want %q", err, want)
	case strings.Contains(err.Error(), password):
		t.Errorf("the error gives away a secret: %v", err)
	}
}
