package admin

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"understudy/hdfsconf"
)

func TestCheckConfig(t *testing.T) {
	t.Chdir("../../hdfsconf/testdata")
	t.Setenv("HADOOP_CONF_DIR", "single")
	const methods = "-D dfs.ha.fencing.methods="
	for _, test := range []struct {
		options string
		code    int
		want    string
	}{
		{"", exitOK, "hdfs-site.xml:16  dfs.ha.fencing.methods = sshfence(hdfs), then shell(/usr/local/bin/power-off ...)\n"},
		{"", exitOK, "NameNode prod.nn2 at b.example:8020, controller at b.example:8019\n  hdfs-site.xml:7  dfs.namenode.rpc-address.prod.nn2 = b.example:8020\n"},
		{"", exitOK, "\n0 errors, 0 warnings\n"},
		{methods + "sshfence", exitOK, "warning: -D: dfs.ha.fencing.methods: sshfence cannot fence a host that is down"},
		{"-D dfs.ha.fencing.ssh.private-key-files=", exitOK, "sshfence has no key"},
		{methods + "shell(true) -D dfs.namenode.shared.edits.dir=file:///mnt/edits", exitOK, "no other guard against two writers"},
		{methods + "shell(PASSWORD=hunter2;off)", exitOK, "0 errors"},
		{methods + "sshell(hunter2)", exitBadConfig, "error: -D: dfs.ha.fencing.methods: "},
		{"-conf single/missing.xml", exitBadConfig, "error: single/missing.xml: no such file or directory\n1 error, 0 warnings\n"},
		{"-ns other", exitBadConfig, `there is no nameservice "other"`},
	} {
		code, stdout, stderr := haadmin(t, test.options+" -checkConfig")
		if code != test.code || !strings.Contains(stdout, test.want) || stderr != "" || strings.Contains(stdout, "hunter2") {
			t.Errorf("with %q: exit %d, want %d and %q:\n%s%s", test.options, code, test.code, test.want, stdout, stderr)
		}
		code, stdout, _ = haadmin(t, test.options+" -checkConfig -json")
		var report hdfsconf.Report
		if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != test.code || len(report.Errors) != test.code || strings.Contains(stdout, "null") {
			t.Errorf("with %q and -json: exit %d, %v:\n%s", test.options, code, err, stdout)
		}
	}
}

// TestCheckConfigJSONKeepsItsShape guards the field names that the manual promises.
func TestCheckConfigJSONKeepsItsShape(t *testing.T) {
	t.Chdir("../../hdfsconf/testdata")
	t.Setenv("HADOOP_CONF_DIR", "single")
	_, stdout, _ := haadmin(t, "-D dfs.ha.zkfc.port=x -checkConfig -json")
	compact := strings.Join(strings.Fields(stdout), "")
	for _, want := range []string{
		`{"files":["single/core-site.xml","single/hdfs-site.xml"],"nameservices":[{"id":"prod","namenodes":[{"id":"nn1","service":"a.example:8020","health":"a.example:8020","controller":`,
		`"settings":[{"name":"dfs.namenode.rpc-address","key":"dfs.namenode.rpc-address.prod.nn1","value":"a.example:8020","file":"single/hdfs-site.xml","line":6}`,
		`"journalnode":[{"name":`,
		`"errors":[{"file":"-D","key":"dfs.ha.zkfc.port","message":"\"x\"isnotaportnumber"}],"warnings":[]}`,
	} {
		if !strings.Contains(compact, want) {
			t.Errorf("%s is not in\n%s", want, stdout)
		}
	}
}

func TestTheManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../docs/haadmin.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range commands() {
		if !strings.Contains(string(manual), "| `"+cmd.name) {
			t.Errorf("docs/haadmin.md has no row for %s", cmd.name)
		}
	}
	if !slices.IsSortedFunc(commands(), func(a, b command) int { return strings.Compare(a.name, b.name) }) {
		t.Error("the commands are not in alphabetical order")
	}
}
