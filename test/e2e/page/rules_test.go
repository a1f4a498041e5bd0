package page_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"understudy/test/stock"
)

// rules are what deploy/ asks of Prometheus, and what the real daemons have given it.
type rules struct {
	root, promtool string
	alerts         []alert
	// queries are the alerts' and the dashboard's.
	queries []query
	scraped []sample
}

type alert struct {
	Alert, Expr string
	Annotations struct{ Summary, Runbook string }
}

// query is PromQL, and the text that shows its labels.
type query struct{ name, expr, legend string }

// decode reads YAML, and so JSON too.
func decode[T any](t *testing.T, path string) (value T) {
	data, err := os.ReadFile(path)
	stock.Check(t, err)
	stock.Check(t, yaml.Unmarshal(data, &value))
	return value
}

func loadRules(t *testing.T) *rules {
	r := &rules{root: stock.Root(t), promtool: findPromtool(t)}
	for _, group := range decode[struct{ Groups []struct{ Rules []alert } }](t, r.file("alerts.yml")).Groups {
		r.alerts = append(r.alerts, group.Rules...)
	}
	for _, a := range r.alerts {
		r.queries = append(r.queries, query{a.Alert, a.Expr, a.Annotations.Summary + a.Annotations.Runbook})
	}
	dashboard := decode[struct {
		Templating struct {
			List []struct{ Name, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct {
				Expr   string
				Legend string `yaml:"legendFormat"`
			}
		}
	}](t, filepath.Join(r.root, "deploy", "grafana", "understudy.json"))
	for _, variable := range dashboard.Templating.List {
		if m := regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`).FindStringSubmatch(variable.Query); m != nil {
			r.queries = append(r.queries, query{variable.Name, m[1], "{{" + m[2] + "}}"})
		}
	}
	variables := strings.NewReplacer("$nameservice", "stage", "$journal", "stage", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			r.queries = append(r.queries, query{panel.Title, variables.Replace(target.Expr), target.Legend})
		}
	}
	return r
}

func (r *rules) file(name string) string { return filepath.Join(r.root, "deploy", "prometheus", name) }

func (r *rules) try(t *testing.T, args ...string) error {
	if result := stock.Run(t, exec.Command(r.promtool, args...)); result.ExitCode != 0 {
		return fmt.Errorf("promtool %v:\n%s%s", args, result.Stdout, result.Stderr)
	}
	return nil
}

func (r *rules) check(t *testing.T, args ...string) {
	t.Helper()
	if err := r.try(t, args...); err != nil {
		t.Error(err)
	}
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "rules.yml")
	stock.WriteFile(t, path, content)
	return path
}

// awaitFiring waits for a scrape that, if it lasted 20 minutes, would fire just these alerts.
func (r *rules) awaitFiring(t *testing.T, targets []target, alerts ...string) {
	t.Helper()
	stock.Eventually(t, stock.Patience, fmt.Sprint("the alerts ", alerts), func() error {
		return r.judge(t, r.scrape(t, plain, "http", targets), alerts)
	})
}

func (r *rules) judge(t *testing.T, samples []sample, alerts []string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "rule_files: [%q]\ntests:\n- interval: 4m\n  input_series:\n", r.file("alerts.yml"))
	for _, s := range samples {
		// How full this machine's disk is, is not the product's doing.
		if !strings.HasPrefix(s.name, "go_") && !strings.HasPrefix(s.name, "journalnode_disk_") {
			fmt.Fprintf(&text, "  - {series: %q, values: %s+0x5}\n", s.series(), strconv.FormatFloat(s.value, 'f', -1, 64))
		}
	}
	text.WriteString("  promql_expr_test:\n  - expr: group by (alertname) (ALERTS{alertstate=\"firing\"})\n    eval_time: 20m\n    exp_samples:\n")
	for _, name := range alerts {
		fmt.Fprintf(&text, "    - {labels: '{alertname=%q}', value: 1}\n", name)
	}
	return r.try(t, "test", "rules", tempFile(t, text.String()))
}

func TestRules(t *testing.T) {
	r := loadRules(t)
	r.check(t, "check", "config", r.file("prometheus.yml"))
	r.check(t, "check", "rules", r.file("alerts.yml"))
	r.check(t, "test", "rules", r.file("alerts_test.yml"))

	// As recording rules, the dashboard's queries meet the real parser.
	recorded := "groups:\n- name: queries\n  rules:\n"
	for i, q := range r.queries {
		recorded += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, q.expr)
	}
	r.check(t, "check", "rules", tempFile(t, recorded))

	tests, err := os.ReadFile(r.file("alerts_test.yml"))
	stock.Check(t, err)
	for _, a := range r.alerts {
		if !strings.Contains(string(tests), `alertname="`+a.Alert+`"`) {
			t.Errorf("no test makes %s fire", a.Alert)
		}
		if err := r.follow(a.Annotations.Runbook); err != nil {
			t.Errorf("%s's runbook: %v", a.Alert, err)
		}
	}
}

func (r *rules) follow(link string) error {
	path, anchor, _ := strings.Cut(link, "#")
	page, err := os.ReadFile(filepath.Join(r.root, path))
	if err != nil || anchor == "" {
		return err
	}
	slug := strings.NewReplacer(" ", "-", "`", "")
	if !slices.ContainsFunc(strings.Split(string(page), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "#") && slug.Replace(strings.ToLower(strings.TrimLeft(line, "# "))) == anchor
	}) {
		return fmt.Errorf("%s has no heading for #%s", path, anchor)
	}
	return nil
}
