package page_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"understudy/test/stock"
	"understudy/zkfc/status"
)

type target struct{ job, address string }

type sample struct {
	name   string
	labels map[string]string
	value  float64
}

func (s sample) series() string {
	var pairs []string
	for name, value := range s.labels {
		pairs = append(pairs, fmt.Sprintf("%s=%q", name, value))
	}
	return s.name + "{" + strings.Join(pairs, ",") + "}"
}

var (
	sampleLine = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? (\S+)$`)
	matcher    = regexp.MustCompile(`(\w+)(=~|!=|=)("(?:[^"\\]|\\.)*")`)
	grouping   = regexp.MustCompile(`\b(?:by|on|ignoring) \(([^)]*)\)`)
	selector   = regexp.MustCompile(`\b([a-z]\w*)(\{[^}]*\}|\()?`)
	legend     = regexp.MustCompile(`(?:\$labels\.|\{\{)(\w+)`)
	operators  = []string{"and", "or", "unless", "sum", "max", "min"}
)

// scrape adds the labels that Prometheus would, and remembers what it saw.
func (r *rules) scrape(t *testing.T, client *http.Client, scheme string, targets []target) (samples []sample) {
	t.Helper()
	for i, target := range targets {
		body := expect(t, client, scheme+"://"+target.address+"/metrics", http.StatusOK)
		if i == 0 {
			lint := exec.Command(r.promtool, "check", "metrics")
			lint.Stdin = strings.NewReader(body)
			stock.MustRun(t, lint)
		}
		for _, line := range sampleLine.FindAllStringSubmatch(body+"up 1\n", -1) {
			value, err := strconv.ParseFloat(line[3], 64)
			stock.Check(t, err)
			s := sample{line[1], map[string]string{"job": target.job, "instance": target.address}, value}
			for _, m := range matcher.FindAllStringSubmatch(line[2], -1) {
				s.labels[m[1]], err = strconv.Unquote(m[3])
				stock.Check(t, err)
			}
			samples = append(samples, s)
		}
	}
	r.scraped = append(r.scraped, samples...)
	return samples
}

// expectRealMetrics requires each metric, label and value that a query names to have been scraped.
func (r *rules) expectRealMetrics(t *testing.T) {
	values := map[string]map[string][]string{} // by metric and label
	for _, s := range r.scraped {
		if values[s.name] == nil {
			values[s.name] = map[string][]string{}
		}
		for label, value := range s.labels {
			values[s.name][label] = append(values[s.name][label], value)
		}
	}
	// One run does not meet every severity.
	if finding := values["zkfc_finding"]; finding["severity"] != nil {
		for _, severity := range status.Severities {
			finding["severity"] = append(finding["severity"], string(severity))
		}
	}

	for _, q := range r.queries {
		known := map[string][]string{}
		for _, s := range selector.FindAllStringSubmatch(grouping.ReplaceAllString(q.expr, ""), -1) {
			if s[2] == "(" || slices.Contains(operators, s[1]) {
				continue
			}
			if values[s[1]] == nil {
				t.Errorf("%s: no daemon has the metric %s", q.name, s[1])
			}
			maps.Copy(known, values[s[1]])
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				for value := range strings.SplitSeq(strings.Trim(m[3], `"`), "|") {
					if !slices.Contains(values[s[1]][m[1]], value) {
						t.Errorf("%s: %s never has %s=%q", q.name, s[1], m[1], value)
					}
				}
			}
		}
		for _, m := range slices.Concat(grouping.FindAllStringSubmatch(q.expr, -1), legend.FindAllStringSubmatch(q.legend, -1)) {
			for label := range strings.SplitSeq(m[1], ", ") {
				if known[label] == nil {
					t.Errorf("%s: none of its metrics has the label %s", q.name, label)
				}
			}
		}
	}

	manual, err := os.ReadFile(filepath.Join(r.root, "docs", "monitoring.md"))
	stock.Check(t, err)
	for name := range values {
		if short, ours := strings.CutPrefix(name, "zkfc_"); ours && !regexp.MustCompile("`"+short+"[`{]").Match(manual) {
			t.Errorf("docs/monitoring.md leaves out %s", name)
		}
	}
}
