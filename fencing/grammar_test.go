package fencing

import (
	"slices"
	"strings"
	"testing"
)

func TestGrammar(t *testing.T) {
	ssh := func(user string, port int) spec { return spec{kind: kindSSH, user: user, port: port} }
	sh := func(command string) spec { return spec{kind: kindShell, command: command} }
	for text, want := range map[string][]spec{
		"sshfence":            {ssh("", 22)},
		"sshfence(hdfs)":      {ssh("hdfs", 22)},
		"sshfence(:2222)":     {ssh("", 2222)},
		"sshfence(hdfs:2222)": {ssh("hdfs", 2222)},
		"\r\n\t sshfence \r\n\r\n  shell(/bin/true)\r\n  ": {ssh("", 22), sh("/bin/true")},
		"# first\nshell(a $(b) (c)) # second":              {sh("a $(b) (c)")},
		"org.apache.hadoop.ha.ShellCommandFencer(x)":       {sh("x")},
		"org.apache.hadoop.ha.SshFenceByTcpPort":           {ssh("", 22)},
	} {
		if got, err := parse(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %#v, %v; want %#v", text, got, err, want)
		}
	}
}

func TestBadGrammarIsExplainedWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "no fencing method",
		" # nothing\n":                "no fencing method",
		"shell":                       "needs a command",
		"shell()":                     "NAME(ARGUMENT)",
		"sshfence shell(x secret)":    "one on each line",
		"sshfence,shell(x secret)":    "one on each line",
		"sshfence\nshell(x secret#1)": "method 2: write NAME or NAME(ARGUMENT), one on each line (# starts a comment",
		"sshfence(hdfs:)":             "port",
		"sshfence(hdfs:0)":            "port",
		"sshfence(hdfs:65536)":        "port",
		"sshfence(hdfs:secret)":       "port",
		"com.example.Fencer(secret)":  "com.example.Fencer is neither",
		"powershell(secret)":          "powershell is neither",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := New(nameNode(t, "127.0.0.1:1", "bogus"), Options{}); err == nil || !strings.Contains(err.Error(), "dfs.ha.fencing.methods") {
		t.Errorf("got %v, want the key named", err)
	}
}

func TestNamesHideArguments(t *testing.T) {
	got, err := Describe("shell(ipmitool -P secret)\nshell(PASS=secret off)\nshell(/bin/true)\nsshfence(hdfs:22)\nsshfence(:23)")
	want := []string{"shell(ipmitool ...)", "shell(...)", "shell(/bin/true)", "sshfence(hdfs)", "sshfence(:23)"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func FuzzGrammar(f *testing.F) {
	f.Add("sshfence(hdfs:22) # a\r\nshell(a 'b,c' \"d\\\"\",e)")
	f.Fuzz(func(t *testing.T, text string) {
		specs, err := parse(text)
		if (err == nil) == (len(specs) == 0) {
			t.Fatalf("%d methods and error %v", len(specs), err)
		}
		for _, s := range specs {
			line := s.String()
			if s.kind == kindShell {
				line = "shell(" + s.command + ")"
				if command, _ := victimCommand(s.command, true); !strings.Contains(s.command, command) {
					t.Fatalf("%q is no part of %q", command, s.command)
				}
			}
			if again, err := parse(line); err != nil || !slices.Equal(again, []spec{s}) {
				t.Fatalf("%#v reads back from %q as %#v, %v", s, line, again, err)
			}
		}
	})
}
