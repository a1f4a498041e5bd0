package deploy_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"understudy/test/stock"
	"understudy/zkserver/config"
)

// settings returns a daemon's flags.
func (i installed) settings(program string) []string {
	_, help, _ := strings.Cut(i.output(program, "start", "--help"), map[string]string{"zkfc": "\nSettings", "journalnode": "\nSettings", "zkserver": "Usage"}[program])
	return matches(i.t, `(?m)^ +(--[\w-]+)`, help)
}

func TestSampleConfigurations(t *testing.T) {
	i := install(t)
	for _, dir := range []string{i.example(""), i.path("share/understudy/kubernetes/conf")} {
		if out := i.output("HADOOP_CONF_DIR="+dir, "haadmin", "-checkConfig"); !strings.Contains(out, "\n0 errors, 0 warnings") {
			t.Errorf("%s: %s", dir, out)
		}
		data := t.TempDir()
		stock.WriteFile(t, filepath.Join(data, "myid"), "1")
		path := filepath.Join(data, "zoo.cfg")
		stock.WriteFile(t, path, regexp.MustCompile(`(?m)^dataDir=.*`).ReplaceAllLiteralString(read(t, filepath.Join(dir, "zoo.cfg")), "dataDir="+data))
		if cfg, err := config.Load(path, nil); err != nil {
			t.Errorf("%s: %v", dir, err)
		} else if len(cfg.Warnings) > 0 {
			t.Errorf("%s: %v", dir, cfg.Warnings)
		}
	}
}

// TestSampleSettings has each program read understudy.yaml as it is, and with every setting switched on.
func TestSampleSettings(t *testing.T) {
	i := install(t)
	sample := read(t, i.example("understudy.yaml"))
	all := regexp.MustCompile(`(?m)^( +)#(\S|  )`).ReplaceAllString(sample, "$1$2")
	reference := read(t, i.path("share/doc/understudy/docs/settings.md"))
	for _, program := range []string{"zkfc", "journalnode", "zkserver"} {
		section := matches(t, `(?m)^`+program+`:\n((?:(?: .*)?\n)*)`, all)[0]
		for _, flag := range slices.DeleteFunc(i.settings(program), func(flag string) bool { return flag == "--settings" }) {
			if !strings.Contains("\n"+section, "\n  "+flag[2:]+":") {
				t.Errorf("understudy.yaml lacks %s's %s", program, flag)
			}
			if !strings.Contains(reference, "`"+flag[2:]+"`") {
				t.Errorf("settings.md lacks %s's %s", program, flag)
			}
		}
	}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		stock.WriteFile(t, i.example(name), regexp.MustCompile(`host(\d)`).ReplaceAllString(read(t, i.example(name)), "127.0.0.$1"))
	}
	// The log level is checked once all else has been read, so a bad one stops each program just before it acts.
	for _, text := range []string{sample, all} {
		stock.WriteFile(t, i.example("understudy.yaml"), text)
		for _, line := range []string{"zkfc start", "journalnode start", "zkserver start", "haadmin -D dfs.ha.automatic-failover.enabled=false -failover nn1 nn2"} {
			args := append(strings.Fields(line), "--settings="+i.example("understudy.yaml"), "--log-level=stop")
			if out := i.output(args[0], args[1:]...); !strings.Contains(out, `log-level "stop"`) {
				t.Errorf("%s: %s", line, out)
			}
		}
	}
}
