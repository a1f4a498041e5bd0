// Package project tests the repository itself: its layout and its manual.
package project

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Files are read in this process, so that the test cache sees them change.
var root = os.DirFS("../..")

// files lists those under the given folders whose names end in suffix.
func files(t *testing.T, suffix string, folders ...string) (names []string) {
	t.Helper()
	for _, folder := range folders {
		before := len(names)
		err := fs.WalkDir(root, folder, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, suffix) {
				names = append(names, name)
			}
			return err
		})
		if err != nil || len(names) == before {
			t.Fatalf("found no %s files in %s: %v", suffix, folder, err)
		}
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// imports returns what a file imports, whatever its build tags.
func imports(t *testing.T, name string) (paths []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

func TestImportsRunOneWay(t *testing.T) {
	for folder, below := range map[string][]string{
		"cmd":      {"zkfc", "journal", "zkserver", "fencing", "hdfsconf", "internal"},
		"zkfc":     {"fencing", "hdfsconf", "internal"},
		"journal":  {"fencing", "hdfsconf", "internal"},
		"zkserver": {"fencing", "hdfsconf", "internal"},
		"fencing":  {"hdfsconf", "internal"},
		"hdfsconf": {"internal"},
		"internal": {},
	} {
		for _, name := range files(t, ".go", folder) {
			for _, imported := range imports(t, name) {
				ours, found := strings.CutPrefix(imported, "understudy/")
				top, _, _ := strings.Cut(ours, "/")
				harness := top == "test" && strings.HasSuffix(name, "_test.go")
				if found && top != folder && !harness && !slices.Contains(below, top) {
					t.Errorf("%s imports %s; see the layout in docs/development.md", name, imported)
				}
			}
		}
	}
}

// A simulation replays from its seed only while the code that it runs does no I/O of its own.
func TestStateMachinesDoNoIO(t *testing.T) {
	banned := []string{"os", "os/exec", "net", "net/http", "syscall", "golang.org/x/sys/unix", "crypto/rand", "understudy/internal/vfs"}
	for _, name := range files(t, ".go", "zkfc/core", "zkserver/zab", "zkserver/tree") {
		for _, imported := range imports(t, name) {
			if slices.Contains(banned, imported) && !strings.HasSuffix(name, "_test.go") {
				t.Errorf("%s imports %s, but %s only decides", name, imported, path.Dir(name))
			}
		}
	}
}
