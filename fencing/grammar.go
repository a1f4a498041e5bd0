package fencing

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const defaultSSHPort = 22

type kind int

const (
	kindShell kind = iota + 1
	kindSSH
)

var kinds = map[string]kind{
	"shell":    kindShell,
	"sshfence": kindSSH,
	"org.apache.hadoop.ha.ShellCommandFencer": kindShell,
	"org.apache.hadoop.ha.SshFenceByTcpPort":  kindSSH,
}

// spec is one parsed line.
type spec struct {
	kind    kind
	command string // shell
	user    string // sshfence; empty for our own
	port    int    // sshfence
}

// String shows only the program of a command: arguments and variables may be passwords.
func (s spec) String() string {
	words := strings.Fields(s.command)
	switch {
	case s.kind == kindSSH && s.port != defaultSSHPort:
		return fmt.Sprintf("sshfence(%s:%d)", s.user, s.port)
	case s.kind == kindSSH && s.user != "":
		return "sshfence(" + s.user + ")"
	case s.kind == kindSSH:
		return "sshfence"
	case len(words) == 0 || strings.ContainsAny(words[0], `='"`):
		return "shell(...)"
	case len(words) > 1:
		return "shell(" + words[0] + " ...)"
	}
	return "shell(" + words[0] + ")"
}

var methodLine = regexp.MustCompile(`^([a-zA-Z0-9.$]+)(?:\((.+)\))?$`)

// Describe checks a value of dfs.ha.fencing.methods, and names its methods as
// [Method.String] does.
func Describe(methods string) ([]string, error) {
	specs, err := parse(methods)
	var names []string
	for _, spec := range specs {
		names = append(names, spec.String())
	}
	return names, err
}

// parse reads one method from each line. Its errors never quote a line, which
// may hold a password.
func parse(methods string) ([]spec, error) {
	var specs []spec
	for line := range strings.Lines(methods) {
		text, _, commented := strings.Cut(line, "#")
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		spec, err := parseMethod(text)
		if err != nil {
			if commented && !strings.HasSuffix(text, ")") && strings.Contains(text, "(") {
				err = fmt.Errorf("%w (# starts a comment even inside parentheses)", err)
			}
			return nil, fmt.Errorf("method %d: %w", len(specs)+1, err)
		}
		specs = append(specs, spec)
	}
	if len(specs) == 0 {
		return nil, errors.New("no fencing method is configured: list sshfence or shell(COMMAND), one on each line")
	}
	return specs, nil
}

func parseMethod(text string) (spec, error) {
	match := methodLine.FindStringSubmatch(text)
	if match == nil {
		return spec{}, errors.New("write NAME or NAME(ARGUMENT), one on each line")
	}
	name, arg := match[1], match[2]
	switch kinds[name] {
	case kindShell:
		if arg == "" {
			return spec{}, errors.New("shell needs a command: shell(COMMAND)")
		}
		return spec{kind: kindShell, command: arg}, nil
	case kindSSH:
		return parseSSH(arg)
	}
	return spec{}, fmt.Errorf("%.100s is neither shell nor sshfence; a Java class or PowerShell script must be run through shell(COMMAND)", name)
}

func parseSSH(arg string) (spec, error) {
	user, portText, hasPort := strings.Cut(arg, ":")
	if !hasPort {
		return spec{kind: kindSSH, user: user, port: defaultSSHPort}, nil
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return spec{}, errors.New("sshfence takes ([USER][:PORT]), with a port from 1 to 65535")
	}
	return spec{kind: kindSSH, user: user, port: int(port)}, nil
}
