package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// flagVariables are in the order in which they reach the JVM: the last wins.
var flagVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "SERVER_JVMFLAGS", "JVMFLAGS", "_JAVA_OPTIONS"}

// envScripts are sourced by zkServer.sh, in this order.
var envScripts = []string{"zookeeper-env.sh", "java.env"}

const scriptTimeout = 30 * time.Second

// jvmFlags returns the -D settings in variables, once the scripts that zkServer.sh sources have run.
func jvmFlags(variables []string, cfgDir string, environ []string) (map[string]string, error) {
	scripts, err := findScripts(getenv(environ, "ZOOCFGDIR"), cfgDir)
	if err != nil {
		return nil, err
	}
	var words string
	if len(scripts) == 0 {
		for _, name := range variables {
			words += " " + getenv(environ, name)
		}
	} else if words, err = source(scripts, variables, environ); err != nil {
		return nil, err
	}

	flags := map[string]string{}
	for word := range strings.FieldsSeq(words) {
		word = strings.Trim(word, `"'`)
		if strings.HasPrefix(word, "@") || strings.HasPrefix(word, "-XX:VMOptionsFile=") {
			return nil, fmt.Errorf("%s: %s may hold security settings, and zkserver does not read it; move its -D settings to SERVER_JVMFLAGS", flagsOrigin, word)
		}
		if def, ok := strings.CutPrefix(word, "-D"); ok {
			key, value, _ := strings.Cut(def, "=")
			flags[key] = strings.Trim(value, `"'`)
		}
	}
	return flags, nil
}

// findScripts looks in $ZOOCFGDIR, as zkServer.sh does, and beside zoo.cfg.
func findScripts(dirs ...string) ([]string, error) {
	var scripts []string
	for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" }) {
		for _, name := range envScripts {
			path, err := filepath.Abs(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || slices.Contains(scripts, path) {
				continue
			} else if err != nil {
				return nil, err
			}
			scripts = append(scripts, path)
		}
	}
	return scripts, nil
}

// source has bash run the scripts, since only a shell knows what they mean. A
// script that cannot be read to its end is an error: it may hide a security setting.
func source(scripts, variables, environ []string) (string, error) {
	const finished = "\x00"
	program := `exec 3>&1 1>&2
for script; do
	"$BASH" -n "$script" || exit
	. "$script" 3>&-
done
printf '%s \0' "$` + strings.Join(variables, " $") + `" >&3`

	ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-c", program, "bash"}, scripts...)...)
	cmd.Env = append(slices.Clone(environ), "ZOOCFGDIR="+filepath.Dir(scripts[0]))
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if words, ok := strings.CutSuffix(string(out), finished); ok {
		return words, nil
	}
	if err == nil {
		err = errors.New("it exited early")
	}
	// Bash's second line quotes the script, which may hold passwords.
	complaint, _, _ := strings.Cut(stderr.String(), "\n")
	return "", fmt.Errorf("%s: bash could not run it to find the JVM flags: %w. %s", strings.Join(scripts, " and "), err, complaint)
}

func getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
