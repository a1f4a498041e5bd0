package deploy_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"understudy/test/stock"
)

// bash presses tab at the end of line.
func (i installed) bash(line string) []string {
	const script = `read -ra COMP_WORDS <<<"$2."; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		COMP_WORDS[COMP_CWORD]=${COMP_WORDS[COMP_CWORD]%.}
		. "$1/$COMP_WORDS"
		$(complete -p $COMP_WORDS | sed -E 's/.*-F ([^ ]+).*/\1/')
		echo "${COMPREPLY[*]}"`
	return strings.Fields(stock.MustRun(i.t, i.command("bash", "-c", script, "-", i.path("share/bash-completion/completions"), line)))
}

// source returns the Go files that match a pattern, without tests.
func source(t *testing.T, pattern string) (text string) {
	paths, err := filepath.Glob(filepath.Join(stock.Root(t), pattern))
	stock.Check(t, err)
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			text += read(t, path)
		}
	}
	return text
}

// Completion reads the programs' help, so this takes the commands from their source.
func TestCompletionHasEveryCommand(t *testing.T) {
	i := install(t)
	commands := matches(t, `name: +"(-\w+)"`, source(t, "zkfc/admin/*.go"))
	for line, wants := range map[string][]string{
		"haadmin ":                           append(commands, "-ns", "-conf", "-help"),
		"haadmin -ns prod -help ":            commands,
		"haadmin -ns ":                       {"prod"},
		"haadmin -failover ":                 {"nn1", "nn2", "--forcefence"},
		"haadmin -status ":                   {"-json", "-watch"},
		"zkfc ":                              {"start", "-formatZK", "-D"},
		"zkfc -formatZK ":                    {"-force", "-nonInteractive"},
		"zkfc start ":                        i.settings("zkfc"),
		"journalnode ":                       matches(t, `case "(\w+)":`, source(t, "journal/main.go")),
		"journalnode join ":                  {"--member", "--no-roll"},
		"journalnode -conf extra.xml start ": i.settings("journalnode"),
		"zkserver ":                          slices.DeleteFunc(matches(t, `case "(\w+)"`, source(t, "cmd/zkserver/*.go")), func(name string) bool { return name == "help" }),
		"zkserver start ":                    i.settings("zkserver"),
		"zkserver status ":                   {"-json", "-server"},
		"zkserver cli ":                      matches(t, `(?:onPath\(|local\(|name: )"(\w+)"`, source(t, "zkserver/cli/commands.go")),
		"zkserver cli create ":               {"-e", "-s"},
	} {
		offered := i.bash(line)
		for _, want := range wants {
			if !slices.Contains(offered, want) {
				t.Errorf("%q offers %v, without %s", line, offered, want)
			}
		}
	}
	if got := i.bash("haadmin -transitionToO"); !slices.Equal(got, []string{"-transitionToObserver"}) {
		t.Errorf("a prefix gives %v", got)
	}

	// An unknown last flag stops each command before it acts; the error names the first that is unknown.
	for _, command := range commands {
		for _, word := range i.bash("haadmin " + command + " -") {
			if out := i.output("haadmin", command, word, "1", "--unheard-of"); strings.Contains(out, "unknown flag") && !strings.Contains(out, "unheard-of") {
				t.Errorf("haadmin %s offers %s, and then says: %s", command, word, out)
			}
		}
	}
}

func TestCompletionInZsh(t *testing.T) {
	i := install(t)
	const script = `zmodload zsh/zpty; zpty shell zsh -fi
		zpty -w shell "fpath+=($1); autoload compinit; compinit -u; haadmin() { print got:\${*}:end }"
		zpty -w shell $'haadmin -getAllS\t'
		zpty -r shell out '*got:-*:end*'; print -r -- $out`
	if out := i.output("timeout", "60", "zsh", "-fc", script, "-", i.path("share/zsh/site-functions")); !strings.Contains(out, "got:-getAllServiceState:end") {
		t.Errorf("tab gave %q", out)
	}
}
