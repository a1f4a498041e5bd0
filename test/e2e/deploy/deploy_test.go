// Package deploy_test checks the files under deploy/ against the real programs, systemd and shells.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"understudy/test/stock"
)

// installed is a prefix that holds what `make install` puts there.
type installed struct {
	t      *testing.T
	prefix string
}

func install(t *testing.T) installed {
	var binaries string
	for _, program := range []string{"zkfc", "haadmin", "journalnode", "zkserver"} {
		binaries = filepath.Dir(stock.Binary(t, program))
	}
	prefix := t.TempDir()
	cmd := exec.Command("scripts/stage", binaries, prefix, prefix)
	cmd.Dir = stock.Root(t)
	stock.MustRun(t, cmd)
	return installed{t, prefix}
}

func (i installed) path(name string) string { return filepath.Join(i.prefix, name) }

func (i installed) example(name string) string { return i.path("share/understudy/examples/" + name) }

// command runs with the installed programs and the sample configuration.
func (i installed) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command("env", append([]string{name}, args...)...)
	cmd.Env = []string{"PATH=" + i.path("bin") + ":" + os.Getenv("PATH"), "HOME=" + i.prefix, "HADOOP_CONF_DIR=" + i.example(""), "TERM=dumb"}
	return cmd
}

func (i installed) output(name string, args ...string) string {
	result := stock.Run(i.t, i.command(name, args...))
	return result.Stdout + result.Stderr
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	stock.Check(t, err)
	return string(text)
}

// matches returns the first group of each match, and fails if there is none.
func matches(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s in:\n%.2000s", pattern, text)
	}
	return found
}

func TestUnits(t *testing.T) {
	i := install(t)
	unit := func(program string) string { return i.path("lib/systemd/system/understudy-" + program + ".service") }
	stock.WriteFile(t, unit("strict"), read(t, unit("zkfc"))+read(t, i.example("zkfc-strict.conf")))
	for program, limit := range map[string]int{"zkfc": 85, "strict": 25, "journalnode": 25, "zkserver": 25} {
		// An unknown key is only a warning. The machine's own units may draw some too.
		verify := stock.Run(t, exec.Command("systemd-analyze", "verify", "--man=no", unit(program)))
		if verify.ExitCode != 0 || strings.Contains(verify.Stderr, "understudy-") {
			t.Errorf("%s: %+v", program, verify)
		}
		report := stock.MustRun(t, exec.Command("systemd-analyze", "security", "--offline=true", "--threshold="+strconv.Itoa(limit), unit(program)))
		t.Log(matches(t, `(Overall exposure.*\d)`, report)[0])
	}
}
