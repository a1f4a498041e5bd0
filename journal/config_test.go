package journal

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/test/stock"
)

func readConfig(t *testing.T, settings ...string) (Config, error) {
	return ReadConfig(loadConf(t, settings...))
}

func loadConf(t *testing.T, settings ...string) *hdfsconf.Config {
	options := hdfsconf.Options{Program: hdfsconf.JournalNode, Dir: t.TempDir()}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		options.Defines = append(options.Defines, hdfsconf.Define{Key: key, Value: value})
	}
	conf, err := hdfsconf.Load(options)
	stock.Check(t, err)
	return conf
}

func TestDefaultsAreHadoops(t *testing.T) {
	c, err := readConfig(t)
	stock.Check(t, err)
	equal(t, fmt.Sprintln(c.RPC, c.HTTP, c.EditsDir, c.Perm, c.CacheBytes, c.ServeBandwidth, c.Sync, c.SyncInterval, c.AutoJoin, c.Warnings),
		"0.0.0.0:8485 0.0.0.0:8480 /tmp/hadoop/dfs/journalnode -rwx------ 0 52428800 true 2m0s false []\n")
	equal(t, c.NewEpochTimeout, 2*time.Minute)
}

func TestFederation(t *testing.T) {
	c, err := readConfig(t,
		"dfs.nameservices=a,b", "dfs.ha.namenodes.a=n1", "dfs.namenode.rpc-address.a.n1=nn:8020",
		"dfs.namenode.shared.edits.dir.a.n1=qjournal://x:1;y;z:3/ja", "dfs.namenode.shared.edits.dir.b=qjournal://x:1/jb",
		"dfs.journalnode.edits.dir=/all", "dfs.journalnode.edits.dir.b= /b/ ", "dfs.journalnode.edits.dir.perm=u=rwx,g=rx",
		"dfs.journalnode.rpc-bind-host=::", "dfs.ha.tail-edits.in-progress=true", "dfs.image.transfer.bandwidthPerSec=2M")
	stock.Check(t, err)
	equal(t, fmt.Sprint(c.Quorums), "[{ja a [x:1 y:8485 z:3] false [nn:8020]} {jb b [x:1] false []}]")
	equal(t, fmt.Sprintln(c.RPC, c.CacheBytes>>20, c.ServeBandwidth), "[::]:8485 32 2097152\n")
	equal(t, c.Perm, fs.FileMode(0o750))
	for _, want := range [][3]string{{"ja", "", "/all/ja"}, {"jb", "", "/b/jb"}, {"new", "b", "/b/new"}, {"new", "", "/all/new"}} {
		q, _ := c.quorum(want[0], want[1])
		equal(t, c.root(q), want[2])
	}
}

func TestMistakesNameTheirKey(t *testing.T) {
	for _, setting := range []string{
		"dfs.journalnode.edits.dir=file:///data", "dfs.journalnode.edits.dir.ns=relative", "dfs.journalnode.edits.dir.perm=500",
		"dfs.journalnode.edits.dir.perm=rwx", "dfs.journalnode.rpc-address=host:port", "dfs.journalnode.sync.interval=0",
		"dfs.journalnode.edit-cache-size.bytes=lots", "dfs.journalnode.edit-cache-size.fraction=2", "dfs.image.transfer.bandwidthPerSec=99999e",
		"ipc.maximum.data.length=-1",
	} {
		key, _, _ := strings.Cut(setting, "=")
		_, err := readConfig(t, setting, "dfs.ha.tail-edits.in-progress=true")
		contains(t, fmt.Sprint(err), key)
	}
}

func TestCommandLine(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	for args, want := range map[string]string{
		"":                           "say start, join or dump",
		"format":                     `unknown command "format"`,
		"start now":                  "bad argument now",
		"start --scrub-interval 1ms": "give 1s or more",
		"join":                       "has no qjournal:// URI",
		"-D dfs.namenode.shared.edits.dir=qjournal://localhost:1/a join b": "ends in /b",
		"start -D hadoop.security.authentication=kerberos":                 "dfs.journalnode.k",
		"dump " + t.TempDir(): "holds no journal",
	} {
		contains(t, fmt.Sprint(newCommand().run(strings.Fields(args))), want)
	}
}
