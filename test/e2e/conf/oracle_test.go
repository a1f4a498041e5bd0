// Package conf compares hdfsconf with Hadoop's own Configuration class.
package conf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/test/stock"
)

type question struct {
	Dir          string   `json:"dir"`
	Args         []string `json:"args"`
	Keys         []string `json:"keys"`
	WithDefaults bool     `json:"withDefaults"`
}

type answer struct {
	Error             string
	Rest              []string
	Written, Defaults map[string]string
	Values            map[string]readings
	Views             map[string]map[string]string
}

// readings are one value through each typed getter.
type readings struct{ Text, Int, Long, Nanos, Bool, List string }

const failed = "(error)"

// world is the environment that both sides run in.
type world map[string]string

func (w world) oracle(t *testing.T, args ...string) *exec.Cmd {
	path := stock.Compile(t, stock.Hadoop(t), "testdata/Oracle.java")
	cmd := stock.Java(path, slices.Concat(stock.QuickStart, strings.Fields(w["HADOOP_OPTS"])), "Oracle", args...)
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	for name, value := range w {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// load reads q's files as we do, and returns the arguments left over.
func (w world) load(q question) (*hdfsconf.Config, []string, error) {
	opts := hdfsconf.Options{Dir: q.Dir, LookupEnv: func(name string) (string, bool) {
		value, ok := w[name]
		return value, ok
	}}
	rest, err := opts.Parse(q.Args)
	if err != nil {
		return nil, nil, err
	}
	conf, err := hdfsconf.Load(opts)
	return conf, rest, err
}

// ask puts all the questions to one JVM, adding every key that we see.
func (w world) ask(t *testing.T, questions []question) []answer {
	t.Helper()
	var in bytes.Buffer
	for i := range questions {
		q := &questions[i]
		q.Args, q.Keys = append([]string{}, q.Args...), append([]string{}, q.Keys...)
		if conf, _, err := w.load(*q); err == nil {
			q.Keys = slices.AppendSeq(q.Keys, maps.Keys(conf.Raw()))
		}
		stock.Check(t, json.NewEncoder(&in).Encode(q))
	}
	cmd := w.oracle(t)
	cmd.Stdin = &in
	out := json.NewDecoder(strings.NewReader(stock.MustRun(t, cmd)))
	answers := make([]answer, len(questions))
	for i := range answers {
		stock.Check(t, out.Decode(&answers[i]))
	}
	return answers
}

// differences lists each way in which we read q's files otherwise than Hadoop did.
func (w world) differences(q question, want answer) (diffs []string) {
	differ := func(what, ours, theirs string) {
		if ours != theirs {
			diffs = append(diffs, fmt.Sprintf("%s: ours %q, Hadoop's %q", what, ours, theirs))
		}
	}
	conf, rest, err := w.load(q)
	if (err != nil) != (want.Error != "") {
		return []string{fmt.Sprintf("our error: %v; Hadoop's: %s", err, want.Error)}
	}
	if err != nil {
		return nil
	}
	differ("remaining arguments", strings.Join(rest, " "), strings.Join(want.Rest, " "))
	raw := conf.Raw()
	for key, theirs := range want.Written {
		if newerDefault(key) {
			continue
		}
		ours, ok := raw[key]
		if !ok {
			ours = "(unset)"
		}
		differ("raw "+key, ours, theirs)
	}
	for _, key := range q.Keys {
		_, isDefault := want.Defaults[key]
		if isDefault && !hasDefault(key) || newerDefault(key) {
			continue // we carry only the defaults that we need
		}
		theirs, ok := want.Values[key]
		differ(key+" is set", strconv.FormatBool(conf.Has(key)), strconv.FormatBool(ok))
		if ok {
			ours := read(conf, key)
			if def, _ := emptyConf().Get(key); def.Text == "true" && !slices.Contains([]string{"true", "false"}, strings.ToLower(theirs.List)) {
				ours.Bool = theirs.Bool // the oracle's fallback is always false
			}
			differ(key, fmt.Sprintf("%+v", ours), fmt.Sprintf("%+v", theirs))
		}
		for name, view := range want.Views {
			ns, id, _ := strings.Cut(name, "/")
			differ(name+" sees "+key, text(conf.ForNameNode(ns, id), key), view[key])
		}
	}
	for name, view := range want.Views {
		nameservice, id, _ := strings.Cut(name, "/")
		if ns, err := conf.Nameservice(nameservice); err == nil {
			nn := ns.NameNode(id)
			differ(name+" service address", strings.TrimSuffix(nn.Service.String(), ":8020"), strings.TrimSuffix(strings.TrimSpace(view["(service)"]), ":8020"))
			differ(name+" lifeline address", nn.Lifeline.String(), strings.TrimSpace(view["(lifeline)"]))
		}
	}
	slices.Sort(diffs)
	return diffs
}

var emptyConf = sync.OnceValue(func() *hdfsconf.Config {
	conf, _, err := world{}.load(question{Dir: "testdata"})
	if err != nil {
		panic(err)
	}
	return conf
})

// newerDefault reports whether our default, which is Hadoop 3.4's, is not that of the release under test.
func newerDefault(key string) bool {
	return stock.HadoopSeries() == "3.3" && slices.Contains([]string{
		"ipc.client.rpc-timeout.ms", "dfs.ha.zkfc.client.ssl.enabled", "dfs.journalnode.handler.count",
		"dfs.journalnode.edit-cache-size.fraction", "dfs.namenode.edits.qjournals.resolution-enabled",
	}, key)
}

func hasDefault(key string) bool { return emptyConf().Has(key) }

func text(conf *hdfsconf.Config, key string) string {
	v, err := conf.Get(key)
	if err != nil {
		return failed
	}
	return v.Text
}

func read(conf *hdfsconf.Config, key string) readings {
	attempt := func(get func(*hdfsconf.Reader) string) string {
		r := conf.Reader()
		if got := get(r); r.Err() == nil {
			return got
		}
		return failed
	}
	return readings{
		Text:  text(conf, key),
		Int:   attempt(func(r *hdfsconf.Reader) string { return strconv.Itoa(r.Int(key)) }),
		Long:  attempt(func(r *hdfsconf.Reader) string { return strconv.FormatInt(r.Int64(key), 10) }),
		Nanos: attempt(func(r *hdfsconf.Reader) string { return strconv.FormatInt(int64(r.Duration(key, time.Second)), 10) }),
		Bool:  attempt(func(r *hdfsconf.Reader) string { return strconv.FormatBool(r.Bool(key)) }),
		List:  attempt(func(r *hdfsconf.Reader) string { return strings.Join(r.List(key), "|") }),
	}
}
