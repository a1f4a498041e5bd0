package hdfsconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDescribesNameNodes(t *testing.T) {
	ns := must(fixture(t, "federation", ZKFC).Nameservice("logs"))
	edits := SharedEdits{
		URI: "qjournal://j1.example;j2.example:1;j3.example/logs", JournalID: "logs",
		JournalNodes: []Address{{"j1.example", 8485}, {"j2.example", 1}, {"j3.example", 8485}},
	}
	nn1, nn2 := ns.NameNode("nn1"), ns.NameNode("nn2")
	equal(t, *nn1, NameNode{
		Nameservice: "logs", ID: "nn1",
		RPC: Address{"b.example", 9000}, Service: Address{"b-service.example", 9001}, Lifeline: Address{"b-service.example", 9002},
		HTTP: Address{"b.example", 9880}, ZKFC: Address{"b-service.example", 9019}, ZKFCBindHost: "0.0.0.0",
		AutomaticFailover: true, Fencing: Fencing{Methods: "shell(off nn1)", SSHConnectTimeout: 30 * time.Second},
		SharedEdits: edits, Config: nn1.Config,
	})
	equal(t, nn1.Health(), nn1.Lifeline)
	equal(t, []Address{nn2.Service, nn2.Health(), nn2.ZKFC}, []Address{{"c.example", 9000}, {"c.example", 9000}, {"c.example", 8019}})

	// A view of a view must not show one NameNode's settings as another's.
	raw := nn1.Config.ForNameNode("logs", "nn2").Raw()
	equal(t, []string{raw[KeyFencingMethods], raw[KeyZKFCPort], raw[KeyDefaultFS], raw["dfs.namenode.rpc-address.logs.nn1"]},
		[]string{"sshfence", "8019", "hdfs://c.example:9000", "b.${domain}:9000"})
}

func TestDescribesAController(t *testing.T) {
	ctl := must(fixture(t, "federation", ZKFC).Controller("logs", "nn3"))
	equal(t, string(ctl.ZooKeeper.Auth[0].Secret.Reveal()), "hdfs:"+password)
	equal(t, ctl.ZooKeeper, ZooKeeper{
		Servers:        []Address{{"zk1.example", 2181}, {"zk2.example", 2281}, {"2001:db8::3", 2181}},
		SessionTimeout: 5 * time.Second, Chroot: "/hadoop", ParentZnode: "/ha/logs", Znode: "/hadoop/ha/logs/logs",
		ACL:  []ZKACL{{31, "digest", "hdfs:aGFzaA=="}, {1, "world", "anyone"}},
		Auth: []ZKAuth{{"digest", ctl.ZooKeeper.Auth[0].Secret}},
	})
	equal(t, ctl.Health, HealthTimers{time.Second, 45 * time.Second, time.Second, 20 * time.Second})
	equal(t, ctl.Failover, FailoverTimers{time.Minute, 5 * time.Second, 20 * time.Second, 20 * time.Second})
	if shown := fmt.Sprintf("%v %+v %#v %s", ctl, ctl, ctl, must(json.Marshal(ctl))); strings.Contains(shown, password) {
		t.Errorf("printing a controller shows its secret: %s", shown)
	}
}

func TestAuthAndACLFromFiles(t *testing.T) {
	dir := writeFiles(t, "auth", "\ufeffdigest:a:b:c,\r\n digest:d:e\r\n", "acl", "\n")
	zk := must(fixture(t, "single", ZKFC, KeyZKAuth+"= @"+filepath.Join(dir, "auth"), KeyZKACL+"=@"+filepath.Join(dir, "acl")).Controller("", "nn1")).ZooKeeper
	equal(t, fmt.Sprintf("%s %s %s", zk.Auth[0].Scheme, zk.Auth[0].Secret.Reveal(), zk.Auth[1].Secret.Reveal()), "digest a:b:c d:e")
	equal(t, zk.ACL, []ZKACL{{31, "auth", ""}})
}

func TestBadValuesNameTheirKey(t *testing.T) {
	const rpc = KeyRPCAddress + ".prod.nn2"
	for setting, want := range map[string]string{
		rpc + "=b:80x":                       `"b:80x" is not a host:port`,
		rpc + "=b:65536":                     "is not a host:port",
		rpc + "=b ;rm:1":                     "is not a host:port",
		rpc + "=${env.POD}:1":                `"${env.POD}" cannot be expanded`,
		rpc + "=${env.DB_PASSWORD} ":         "",
		rpc + "=${env.DB_PASSWORD}:x":        "the value is not a host:port",
		rpc + "=hdfs://b.example:1/":         "",
		KeyLifelineAddress + ".prod.nn1=a":   "is not a host:port",
		KeyZKFCPort + ".prod=-1":             "is not a port number",
		KeyHealthTimeout + "=45s":            `"45s" is not a number of milliseconds`,
		KeyZKSessionTimeout + ".prod.nn1=0":  "must be more than 0",
		KeyZKQuorum + "= ":                   "not set",
		KeyZKQuorum + "=a:1;b:1":             "is not a host:port",
		KeyZKParentZnode + "=ha":             "is not a znode path",
		KeyZKACL + "=digest:" + password:     "entry 1 is not scheme:id:permissions",
		KeyZKACL + "=world:anyone:rwx":       "entry 1 is not scheme:id:permissions",
		KeyZKACL + "=sasl:hdfs:rwcda":        "admits only identified clients",
		KeyZKAuth + "=digest:a," + password:  "entry 2 is not scheme:secret",
		KeyZKAuth + "=@testdata/none":        "cannot read testdata/none",
		KeyZKAuth + "=digest:u:${env.PW}":    "an environment variable that is not set",
		KeyHTTPPolicy + "=TLS":               "is not HTTP_ONLY",
		KeySharedEdits + "=qjournal://a,b/j": "is not of the form",
		KeySharedEdits + "=qjournal://a;b":   "is not of the form",
		KeyNameNodes + ".prod=nn1":           "HA needs at least two",
		KeyNameNodes + ".prod=nn1,nn3":       `lists "nn3", but dfs.namenode.rpc-address.prod.nn3 is not set`,
		KeyNameservices + "=prod,test":       "there are several nameservices (prod, test); choose one with -ns",
	} {
		_, err := fixture(t, "single", ZKFC, setting, "DB_PASSWORD="+password).Controller("", "nn1")
		wantError(t, err, want)
		if key, _, _ := strings.Cut(setting, "="); want != "" {
			wantError(t, err, "-D: "+key+": ")
		}
	}

	dir := writeFiles(t, "hdfs-site.xml", site("<property>", "<name>n</name>", "<value>ten</value>", "</property>"))
	r := must(Load(Options{Dir: dir})).Reader()
	r.Int("n")
	e, _ := errors.AsType[*Error](r.Err())
	equal(t, e, &Error{Origin{filepath.Join(dir, "hdfs-site.xml"), 4}, "n", `"ten" is not a 32-bit whole number`})
}

func TestContactIgnoresMistakesElsewhere(t *testing.T) {
	conf := fixture(t, "single", HAAdmin, KeySharedEdits+"=qjournal://", KeyHTTPAddress+"=${env.POD}:1", KeyRPCAddress+".prod.nn2=:")
	equal(t, must(conf.Contact("prod", "nn1")).Service, Address{"a.example", 8020})
	_, err := conf.Contact("prod", "nn9")
	wantError(t, err, `there is no NameNode "nn9", only nn1, nn2`)
}

func TestSharedEditsNeedNoOtherKey(t *testing.T) {
	conf := must(Load(Options{Dir: t.TempDir(), Defines: []Define{
		{KeySharedEdits, "qjournal://a/bare"}, {KeySharedEdits + ".x", "qjournal://a/x"},
		{KeyNameNodes + ".y", "nn1,nn2"}, {KeySharedEdits + ".y.nn1", "qjournal://a/y"},
	}}))
	for nameservice, want := range map[string]string{"": "bare", "x": "x", "y": "y", "z": "bare"} {
		equal(t, must(conf.SharedEdits(nameservice)).JournalID, want)
	}
}

func TestFloat(t *testing.T) {
	for text, want := range map[string]float64{"0.5f": 0.5, " 1e-1 ": 0.1, "2": 2, "half": -1, "inf": -1, "1_0": -1, "": -1} {
		r := fixture(t, "single", JournalNode, "f="+text).Reader()
		if got := r.Float("f"); (r.Err() != nil) != (want < 0) || want >= 0 && got != want {
			t.Errorf("%q reads as %v, %v", text, got, r.Err())
		}
	}
}

func TestFindsTheLocalNameNode(t *testing.T) {
	for _, test := range []struct{ host, setting, want string }{
		{"a", "", "users.nn1"},
		{"d", "", "logs.nn3"},
		{"b", "", "several NameNodes are on this host (users.nn2 on b.example; logs.nn1 on b.example); choose one with dfs.nameservice.id and"},
		{"b", KeyNameserviceID + "=logs", "logs.nn1"},
		{"b", KeyNameNodeID + "=nn2", "users.nn2"},
		{"z", KeyNameserviceID + "=logs " + KeyNameNodeID + "=nn2", "logs.nn2"},
		{"z", "", "no NameNode is on this host (users.nn1 on a.example; users.nn2 on b.example; logs.nn1 on b.example; logs.nn2 on c.example, which does not resolve"},
	} {
		conf := fixture(t, "federation", ZKFC, strings.Fields(test.setting)...)
		ns, id, err := conf.localNameNode(func(host string) (bool, error) {
			if host == "c.example" {
				return false, errors.New("no such host")
			}
			return host == test.host+".example", nil
		})
		if ns+"."+id != test.want {
			wantError(t, err, test.want)
		}
	}

	conf := fixture(t, "single", ZKFC, KeyRPCAddress+".prod.nn1=192.0.2.1", KeyRPCAddress+".prod.nn2=127.0.0.2")
	_, id, err := conf.LocalNameNode(t.Context())
	wantError(t, err, "")
	equal(t, id, "nn2")
}

func TestAdministrators(t *testing.T) {
	me := must(user.Current()).Username
	group := strings.TrimSpace(string(must(exec.Command("id", "-gn").Output())))
	for _, test := range []struct {
		list, user string
		want       bool
	}{
		{"", me, false},
		{"*", "anyone", true},
		{"alice *", "anyone", true},
		{"alice,bob ops", "bob", true},
		{"alice,bob ops", "ops", false},
		{" alice", "alice", false},
		{" ops," + group, me, true},
		{" " + group, must(user.Current()).Uid, false},
		{" " + group, "--help", false},
		{" ops", "carol", true},
	} {
		list := must(fixture(t, "single", ZKFC, KeyAdministrators+"="+test.list, keyStaticGroups+"=dr.who=;carol=ops").Controller("", "nn1")).Administrators
		if got := list.Allows(t.Context(), test.user); got != test.want {
			t.Errorf("%q admits %s: %v", test.list, test.user, got)
		}
	}
}
