package config

import (
	"crypto"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const ensembleCfg = `tickTime=2000
initLimit=10
syncLimit=5
dataDir=DIR
clientPort=2181
server.1=zk1.example:2888:3888
server.2=zk2.example:2888:3888
server.3=[2001:db8::3]:2888:3888:observer;2182
`

// files maps names to contents, in which DIR stands for their folder.
type files map[string]string

func (f files) write(t testing.TB) (zooCfg string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "zoo.cfg")
}

func mustLoad(t *testing.T, path string, environ ...string) *Config {
	t.Helper()
	c, err := Load(path, environ)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestStockDefaults(t *testing.T) {
	path := files{"zoo.cfg": "dataDir=/none\nclientPort=2181"}.write(t)
	want := &Config{
		Path: path, ID: 1, DataDir: "/none", DataLogDir: "/none", ClientAddr: ":2181",
		TickTime: 3 * time.Second, MinSessionTimeout: 6 * time.Second, MaxSessionTimeout: time.Minute, CnxTimeout: 5 * time.Second,
		MaxClientCnxns: 60, GlobalOutstandingLimit: 1000, MaxBuffer: 1048575,
		SnapCount: 100000, SnapSizeLimit: 4 << 30, PreAllocSize: 64 << 20, ForceSync: true, CommitLogCount: 500, SnapRetainCount: 3,
		AutocreateDataDir: true, AutocreateDB: true, StandaloneEnabled: true, LeaderServes: true,
		ContainerCheckInterval: time.Minute, ContainerMaxPerMinute: 10000,
		Whitelist: []string{}, AdminAddr: ":8080", AdminCommandURL: "/commands",
	}
	want.DigestHash, want.Properties = crypto.SHA1, map[string]string{"zookeeper.dataDir": "/none", "zookeeper.clientPort": "2181"}
	got := mustLoad(t, path)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if !got.Standalone() || !got.Allows("srvr") || got.Allows("mntr") || got.Allows("isro") {
		t.Error("by default a server is standalone and answers srvr alone")
	}
	if d := Default("/none"); d.ClientAddr != "127.0.0.1:2181" || d.AdminAddr != "" {
		t.Errorf("with no file the server listens on %q and %q", d.ClientAddr, d.AdminAddr)
	}
}

func TestKeys(t *testing.T) {
	for line, holds := range map[string]func(*Config) bool{
		"autopurge.snapRetainCount=1": func(c *Config) bool { return c.SnapRetainCount == 3 },
		"autopurge.purgeInterval=2":   func(c *Config) bool { return c.PurgeInterval == 2*time.Hour },
		"minSessionTimeout=-1\nmaxSessionTimeout=9000": func(c *Config) bool {
			return c.MinSessionTimeout == 4*time.Second && c.MaxSessionTimeout == 9*time.Second
		},
		"forceSync=no":          func(c *Config) bool { return !c.ForceSync },
		"forceSync=false":       func(c *Config) bool { return c.ForceSync },
		"skipACL=yes":           func(c *Config) bool { return c.SkipACL },
		"skipACL=true":          func(c *Config) bool { return !c.SkipACL },
		"reconfigEnabled=TRUE":  func(c *Config) bool { return c.ReconfigEnabled },
		"clientPortAddress=::1": func(c *Config) bool { return c.ClientAddr == "[::1]:2181" },
		"4lw.commands.whitelist=stat, \\\r\n  mntr": func(c *Config) bool { return c.Allows("mntr") && c.Allows("stat") && !c.Allows("dump") },
		"dataLogDir=/logs/${unexpanded}":            func(c *Config) bool { return c.DataLogDir == "/logs/${unexpanded}" },
		"sslQuorum=false":                           func(c *Config) bool { return len(c.Members.Servers) == 3 },
		"jute.maxbuffer=9": func(c *Config) bool {
			return c.MaxBuffer == 1048575 && strings.Contains(c.Warnings[0], "-Djute.maxbuffer")
		},
		"tikTime=hunter2": func(c *Config) bool { return strings.HasSuffix(c.Warnings[0], "no effect: tikTime") },
		"metricsProvider.className=org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider": func(c *Config) bool { return c.MetricsAddr == ":7000" },
	} {
		if c := mustLoad(t, files{"zoo.cfg": ensembleCfg + line, "myid": "1"}.write(t)); !holds(c) {
			t.Errorf("%q gives %+v", line, c)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	path := files{"zoo.cfg": ensembleCfg, "myid": "3\n"}.write(t)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	clean := strings.Replace(string(text), "clientPort=2181\n", "", 1)
	var want *Config
	for _, save := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		func(s string) string { return strings.ReplaceAll(strings.ReplaceAll(s, "=", " = "), "\n", " \t\n\n  ") },
		func(s string) string { return strings.TrimSpace(strings.ReplaceAll(s, "=", ": ")) },
		func(s string) string {
			wide := []byte{0xff, 0xfe}
			for _, unit := range utf16.Encode([]rune(s)) {
				wide = append(wide, byte(unit), byte(unit>>8))
			}
			return string(wide)
		},
	} {
		for name, text := range map[string]string{path: clean, filepath.Join(filepath.Dir(path), "myid"): "3\n"} {
			if err := os.WriteFile(name, []byte(save(text)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := mustLoad(t, path); want == nil {
			want = got
		} else if !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", save(clean), got)
		}
	}
	if want.ID != 3 || want.ClientAddr != ":2182" || want.TickTime != 2*time.Second || want.Members.Voters() != 2 {
		t.Errorf("the clean file gives %+v", want)
	}
}

func TestRefusals(t *testing.T) {
	with := func(line string) files { return files{"zoo.cfg": ensembleCfg + line, "myid": "1"} }
	for want, f := range map[string]files{
		"dataDir is not set":                       {"zoo.cfg": "clientPort=1"},
		"clientPort is not set":                    {"zoo.cfg": "dataDir=DIR"},
		"myid is missing":                          {"zoo.cfg": ensembleCfg},
		`myid holds "one"`:                         {"zoo.cfg": ensembleCfg, "myid": "one"},
		"has no server.7 line":                     {"zoo.cfg": ensembleCfg, "myid": "7"},
		"but server.3 gives 0.0.0.0:2182":          {"zoo.cfg": ensembleCfg, "myid": "3"},
		"a comment needs a line of its own":        with("tickTime=2000 # ms"),
		"dataDir has quotes or a comment":          with("dataDir=/data # big disk"),
		"dataLogDir has quotes or a comment":       with(`dataLogDir="/logs"`),
		"whitelist has quotes or a comment":        with("4lw.commands.whitelist=stat # never dump"),
		"ends in a comment":                        with("server.4=a:1:2 # new"),
		`tickTime="0" is not a whole number`:       with("tickTime=0"),
		"needs initLimit and syncLimit":            with("syncLimit=0"),
		"is above maxSessionTimeout":               with("minSessionTimeout=50000"),
		`reconfigEnabled="yes" is not one of`:      with("reconfigEnabled=yes"),
		"is not HOST:QUORUMPORT:ELECTIONPORT":      with("server.4=a:2888"),
		"above 65535":                              with("server.4=a:2888:70000"),
		"servers 2 and 4 both use":                 with("server.4=zk2.example:2888:3889"),
		"server 1 is listed twice":                 with("server.01=a:1:2"),
		"several addresses":                        with("server.4=a:1:2|b:1:2"),
		"hierarchical quorums":                     with("group.1=1:2"),
		"both dynamicConfigFile and server lines":  with("dynamicConfigFile=DIR/d"),
		"over 1 MiB":                               with(strings.Repeat("#\n", 1<<20)),
		"does not belong in a dynamic":             {"zoo.cfg": "dataDir=DIR\ndynamicConfigFile=DIR/d", "d": "tickTime=1"},
		"java.env: bash could not run it":          {"zoo.cfg": ensembleCfg, "java.env": `JVMFLAGS="-Dzookeeper.ssl`},
		"exited early":                             {"zoo.cfg": ensembleCfg, "java.env": "exit 0\nJVMFLAGS=-Dzookeeper.sslQuorum=true"},
		"@flags.txt may hold security settings":    {"zoo.cfg": ensembleCfg, "java.env": "JVMFLAGS=@flags.txt"},
		"-Dzookeeper.snapCount=\"many\" is not a ": {"zoo.cfg": ensembleCfg, "java.env": "JVMFLAGS=-Dzookeeper.snapCount=many"},
	} {
		if _, err := Load(f.write(t), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestFlagPrecedence(t *testing.T) {
	c := mustLoad(t, files{
		"zoo.cfg":  ensembleCfg + "snapCount=1111",
		"myid":     "1",
		"java.env": "echo noise\nif true; then JVMFLAGS=\"$JVMFLAGS -Djute.maxbuffer=0x400000\"; fi\nfalse",
	}.write(t),
		"SERVER_JVMFLAGS=-Dzookeeper.snapCount=2222 -Dzookeeper.maxCnxns=1 -Dzookeeper.tickTime=7 -Dzookeeper.DigestAuthenticationProvider.superDigest=super:AA==",
		"JVMFLAGS=-Dzookeeper.maxCnxns=2 -Dreadonlymode.enabled=true")
	if c.SnapCount != 1111 || c.MaxCnxns != 2 || c.TickTime != 2*time.Second || c.MaxBuffer != 4<<20 || c.SuperDigest != "super:AA==" || !c.Allows("isro") {
		t.Errorf("got %+v", c)
	}
}

func TestOneServerLine(t *testing.T) {
	const cfg = "dataDir=DIR\ninitLimit=1\nsyncLimit=1\nserver.1=a:1:2;2199\n"
	if c := mustLoad(t, files{"zoo.cfg": cfg}.write(t)); !c.Standalone() || c.ClientAddr != ":2199" {
		t.Errorf("got %+v", c)
	}
	if mustLoad(t, files{"zoo.cfg": cfg + "standaloneEnabled=false", "myid": "1"}.write(t)).Standalone() {
		t.Error("standaloneEnabled=false was ignored")
	}
}

func TestSaveMembership(t *testing.T) {
	path := files{"zoo.cfg": "# mine\ndataLogDir=/l\\u00f6g s\n" + ensembleCfg, "myid": "1"}.write(t)
	c := mustLoad(t, path)
	m := c.Members
	for version, line := range []string{"server.4=d:1:2;d:3", "server.1=zk1.example:2888:3888;2191"} {
		s, err := ParseServer(line)
		if err != nil {
			t.Fatal(err)
		}
		m = m.With(s).Without(2)
		m.Version = 0x1000000a0 + int64(version)
		if err := c.SaveMembership(m); err != nil {
			t.Fatal(err)
		}
	}
	const want = "server.1=zk1.example:2888:3888:participant;0.0.0.0:2191\n" +
		"server.3=[2001:db8::3]:2888:3888:observer;0.0.0.0:2182\nserver.4=d:1:2:participant;d:3\nversion=1000000a1"
	if got := mustLoad(t, path); got.Members.String() != want || got.ClientAddr != ":2191" || got.DataLogDir != "/lög s" {
		t.Errorf("got %+v", got)
	}
	if back, err := ParseMembership(want); err != nil || !reflect.DeepEqual(back, m) {
		t.Errorf("parsed back as %v, %v", back, err)
	}
	if original, _ := os.ReadFile(path + ".bak"); !strings.HasPrefix(string(original), "# mine") {
		t.Errorf("the backup holds %q", original)
	}
}

func FuzzServerLine(f *testing.F) {
	for line := range strings.Lines(ensembleCfg) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		s, err := ParseServer(line)
		if err != nil {
			return
		}
		m, err := ParseMembership(Membership{Servers: []Server{s}}.String())
		if err != nil || len(m.Servers) != 1 || m.Servers[0] != s {
			t.Fatalf("%+v came back as %+v, %v", s, m, err)
		}
	})
}

func FuzzZooCfg(f *testing.F) {
	f.Add(ensembleCfg)
	f.Add("a\\\n b:\\u0041\r=\n!x")
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseProperties([]byte(text))
		if err != nil {
			return
		}
		s := newSettings("zoo.cfg", values, values)
		c := s.config()
		s.accessControl(c) // the rest of security opens the files that the text names
		s.requiredSchemes(c)
		s.refuseTheRest()
		if len(s.errs) == 0 && (c.TickTime <= 0 || c.MinSessionTimeout < 0 || c.MinSessionTimeout > c.MaxSessionTimeout || c.PurgeInterval < 0) {
			t.Fatalf("accepted %+v", c)
		}
		_, _ = ParseMembership(text)
	})
}
