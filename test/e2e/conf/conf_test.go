package conf

import (
	"cmp"
	"encoding/xml"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/hdfsconf"
	"understudy/test/stock"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestGeneratedFiles")
	seeds     = flag.Uint64("seeds", 400, "how many configurations TestGeneratedFiles compares")
)

func TestGeneratedFiles(t *testing.T) {
	root := t.TempDir()
	var questions []question
	for i := range *seeds {
		questions = append(questions, generate(t, filepath.Join(root, fmt.Sprint(*firstSeed+i)), *firstSeed+i))
	}
	refused, views, failures := 0, 0, 0
	for i, want := range generatedWorld.ask(t, questions) {
		if want.Error != "" {
			refused++
		}
		views += len(want.Views)
		if diffs := generatedWorld.differences(questions[i], want); len(diffs) > 0 {
			t.Errorf("-seed %d -seeds 1, arguments %q:\n%s", *firstSeed+uint64(i), questions[i].Args, strings.Join(diffs[:min(len(diffs), 5)], "\n"))
			if failures++; failures == 20 {
				t.FailNow()
			}
		}
	}
	t.Logf("%d configurations, %d refused by both, %d NameNode views", len(questions), refused, views)
	if n := len(questions); n >= 100 && (refused < n/20 || refused > n/2 || views < n) {
		t.Errorf("the generator has lost its balance of good and broken files")
	}
}

func TestDefaultsAreHadoops(t *testing.T) {
	questions := []question{{Dir: t.TempDir(), WithDefaults: true}}
	want := world{}.ask(t, questions)[0]
	for _, diff := range (world{}).differences(questions[0], want) {
		t.Error(diff)
	}
	if len(want.Defaults) < 500 {
		t.Fatalf("Hadoop listed only %d defaults", len(want.Defaults))
	}

	// Each of our defaults overrides core-site.xml exactly if Hadoop's does.
	site := func(keys map[string]string) string {
		var text strings.Builder
		for key := range keys {
			text.WriteString("<property><name>")
			stock.Check(t, xml.EscapeText(&text, []byte(key)))
			text.WriteString("</name><value>site</value></property>\n")
		}
		return "<configuration>" + text.String() + "</configuration>"
	}
	questions = []question{{Dir: t.TempDir()}}
	stock.WriteFile(t, filepath.Join(questions[0].Dir, "core-site.xml"), site(emptyConf().Raw()))
	for _, diff := range (world{}).differences(questions[0], world{}.ask(t, questions)[0]) {
		t.Error(diff)
	}

	// None of Hadoop's own keys is taken for a misspelling.
	dir := t.TempDir()
	stock.WriteFile(t, filepath.Join(dir, "hdfs-site.xml"), site(want.Defaults))
	conf, _, err := world{}.load(question{Dir: dir})
	stock.Check(t, err)
	for _, warning := range conf.Check("", nil).Warnings {
		if strings.Contains(warning.Message, "did you mean") || strings.HasPrefix(warning.Message, "ignored") {
			t.Error(warning)
		}
	}
}

func TestDeprecatedKeysAreHadoops(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(stock.MustRun(t, world{}.oracle(t, "deprecated"))), "\n")
	if len(lines) < 40 {
		t.Fatalf("Hadoop listed only %q", lines)
	}
	for _, line := range lines {
		old, current, _ := strings.Cut(line, "\t")
		conf, err := hdfsconf.Load(hdfsconf.Options{Dir: "testdata", Defines: []hdfsconf.Define{{Key: old, Value: "set"}}})
		stock.Check(t, err)
		if got := text(conf, strings.TrimSpace(current)); got != "set" {
			t.Errorf("setting %s leaves %s at %q", old, current, got)
		}
	}
}

// compareSets compares each folder under root. A file "env" in one holds
// NAME=VALUE lines, and the set is then compared with and without them.
func compareSets(t *testing.T, root string) {
	root, err := filepath.Abs(root)
	stock.Check(t, err)
	sites, err := filepath.Glob(filepath.Join(root, "*", "hdfs-site.xml"))
	if err != nil || len(sites) == 0 {
		t.Fatalf("no folder in %s holds an hdfs-site.xml", root)
	}
	compare := func(w world, questions []question) {
		for i, want := range w.ask(t, questions) {
			t.Run(filepath.Base(questions[i].Dir), func(t *testing.T) {
				for _, diff := range w.differences(questions[i], want) {
					t.Error(diff)
				}
				if _, _, err := w.load(questions[i]); err != nil {
					t.Logf("refused: %v", err)
				} else {
					t.Logf("%d keys, %d NameNodes", len(want.Written), len(want.Views))
				}
			})
		}
	}
	var questions []question
	for _, site := range sites {
		q := question{Dir: filepath.Dir(site), Keys: suffixedKeys}
		questions = append(questions, q)
		if env, err := os.ReadFile(filepath.Join(q.Dir, "env")); err == nil {
			w := world{}
			for line := range strings.Lines(string(env)) {
				if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
					w[name] = value
				}
			}
			compare(w, []question{q})
		}
	}
	compare(world{}, questions)
}

// TestConfigurationSets reads the sets in CONFIGS, or else our own fixtures.
func TestConfigurationSets(t *testing.T) {
	compareSets(t, cmp.Or(os.Getenv("CONFIGS"), filepath.Join(stock.Root(t), "hdfsconf", "testdata")))
}
