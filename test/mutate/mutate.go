// Package mutate shows that a test can fail: it runs the test against shipped
// code into which a bug has been put, without touching the files.
package mutate

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"understudy/test/stock"
)

// Edit replaces the one occurrence of Old in File, which is relative to the top of the checkout.
type Edit struct{ File, Old, New string }

// Test runs `go test args...` in the current directory with the edits in
// force. It fails t unless that fails, with want in its output.
func Test(t stock.T, want string, args []string, edits ...Edit) {
	t.Helper()
	root, scratch := stock.Root(t), t.TempDir()
	replace := map[string]string{}
	for _, edit := range edits {
		path := filepath.Join(root, edit.File)
		source, edited := replace[path]
		if !edited {
			source = path
		}
		text, err := os.ReadFile(source)
		stock.Check(t, err)
		if n := strings.Count(string(text), edit.Old); n != 1 {
			t.Fatalf("%s has %q %d times, not once", edit.File, edit.Old, n)
		}
		replace[path] = filepath.Join(scratch, edit.File)
		stock.WriteFile(t, replace[path], strings.Replace(string(text), edit.Old, edit.New, 1))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	stock.Check(t, err)
	stock.WriteFile(t, filepath.Join(scratch, "overlay.json"), string(overlay))

	result := stock.Run(t, exec.Command("go", append([]string{"test", "-vet=off", "-count=1", "-overlay", filepath.Join(scratch, "overlay.json")}, args...)...))
	for line := range strings.Lines(result.Stdout) {
		if result.ExitCode != 0 && strings.Contains(line, want) {
			t.Logf("caught: %s", strings.TrimSpace(line))
			return
		}
	}
	t.Fatalf("the bug was not caught as %q:\n%.4000s%.4000s", want, result.Stdout, result.Stderr)
}
