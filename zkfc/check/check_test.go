package check

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/zkfc/status"
	"understudy/zkfc/znodes"
)

// load reads a cluster whose ids need escaping, with more properties after its own.
func load(t *testing.T, properties string) *hdfsconf.Config {
	t.Helper()
	dir := t.TempDir()
	xml := `<configuration>
		<property name="dfs.nameservices" value="r&amp;d"/>
		<property name="dfs.ha.namenodes.r&amp;d" value="nn1,nn2"/>
		<property name="dfs.namenode.rpc-address.r&amp;d.nn1" value="127.0.0.1:1"/>
		<property name="dfs.namenode.rpc-address.r&amp;d.nn2" value="127.0.0.1:2"/>
		<property name="dfs.namenode.shared.edits.dir" value="qjournal://127.0.0.1:3/j"/>
		<property name="dfs.ha.automatic-failover.enabled" value="true"/>` + properties + `</configuration>`
	if err := os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte(xml), 0o600); err != nil {
		t.Fatal(err)
	}
	conf, err := hdfsconf.Load(hdfsconf.Options{Program: hdfsconf.HAAdmin, Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return conf
}

func set(pairs ...string) (xml string) {
	for pair := range slices.Chunk(pairs, 2) {
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pair[0], pair[1])
	}
	return xml
}

func (n *notes) codes() string {
	var codes []string
	for _, f := range n.findings {
		codes = append(codes, string(f.Code))
	}
	return strings.Join(codes, " ")
}

func checkFiles(t *testing.T, properties string) *notes {
	t.Helper()
	conf := load(t, properties)
	ns, err := conf.Nameservice("")
	if err != nil {
		t.Fatal(err)
	}
	security, err := conf.Security()
	if err != nil {
		t.Fatal(err)
	}
	n := newNotes()
	n.security(conf, security)
	n.settings(conf, []status.Options{{Nameservice: ns}})
	return n
}

func TestTheXMLClearsItsFindings(t *testing.T) {
	for properties, want := range map[string]string{
		"": "slow-promotion slow-clients",
		set("ha.zookeeper.session-timeout.ms.r&amp;d", "90000", "ha.health-monitor.rpc-timeout.ms", "2000"): "slow-detection hasty-timers slow-promotion slow-clients",
		set("ha.health-monitor.rpc-timeout.ms", "0", "ipc.client.rpc-timeout.ms", "0"):                      "slow-detection slow-promotion slow-clients",
		set(keyTailInProgress, "true", keyTailPeriod, "0ms", keyTailBackoff, "5m"):                          "slow-promotion slow-clients",
		set(keyTailInProgress, "true", keyTailPeriod, "0ms"):                                                "slow-clients",
		set(hdfsconf.KeyAuthentication, "kerberos"):                                                         "service-acls-off slow-promotion slow-clients",
	} {
		before := checkFiles(t, properties)
		if before.codes() != want {
			t.Errorf("with %s: found %q, want %q", properties, before.codes(), want)
		}
		if after := checkFiles(t, properties+XML(before.mends)); len(after.findings)+len(after.mends) > 0 {
			t.Errorf("after\n%sthere remain %+v", XML(before.mends), after.findings)
		}
	}
}

func TestEveryoneAnAdministrator(t *testing.T) {
	n := checkFiles(t, set(hdfsconf.KeyAuthentication, "kerberos", keyAuthorization, "true", hdfsconf.KeyAdministrators, "*"))
	if !strings.HasPrefix(n.codes(), "admins-everyone slow") {
		t.Errorf("found %q", n.codes())
	}
}

func TestAPromotionThatNeedsTheKDC(t *testing.T) {
	n := newNotes()
	n.tickets(&status.Status{JournalNodes: make([]status.JournalNode, 3), NameNodes: []status.NameNode{
		{ID: "nn1", Detail: &status.NameNodeDetail{KeepsTickets: true}}, {ID: "nn2", Detail: &status.NameNodeDetail{}}, {ID: "nn3"},
	}})
	if n.codes() != string(NeedsKDC) || n.findings[0].Subject != "nn2" {
		t.Errorf("found %+v", n.findings)
	}
}

func TestZnodes(t *testing.T) {
	const all, read = 31, 1
	world, sasl := hdfsconf.ZKACL{Perms: all, Scheme: "world", ID: "anyone"}, hdfsconf.ZKACL{Perms: all, Scheme: "sasl", ID: "nn"}
	readable, creator := hdfsconf.ZKACL{Perms: read, Scheme: "world", ID: "anyone"}, hdfsconf.ZKACL{Perms: all, Scheme: "auth"}
	digest := hdfsconf.ZKACL{Perms: all, Scheme: "digest", ID: "hdfs:SECRETHASH="}
	type acl = []hdfsconf.ZKACL
	for i, c := range []struct {
		configured, parent, child acl
		secure                    bool
		want                      string
	}{
		{acl{world}, acl{world}, acl{world}, false, ""},
		{acl{world}, acl{world}, acl{world}, true, "znode-open"},
		{acl{sasl, readable}, acl{digest}, acl{readable, sasl}, true, ""},
		{acl{sasl}, acl{world}, acl{sasl}, true, "znode-open"},
		{acl{digest}, acl{world}, acl{world}, false, "znode-acl-differs"},
		{acl{creator}, acl{digest}, acl{digest}, false, ""},
		{acl{creator}, acl{digest}, acl{world}, false, "znode-acl-differs"},
	} {
		e := &status.Election{Contact: status.Contact{Address: "/ha/ns", Reach: status.Up}, Guards: []znodes.Guard{
			{Path: "/ha/ns", ACL: znodes.DescribeACL(c.child)}, {Path: "/ha", ACL: znodes.DescribeACL(c.parent)},
		}}
		n := newNotes()
		n.znodes(&status.Status{Election: e}, hdfsconf.ZooKeeper{ACL: c.configured}, c.secure)
		if n.codes() != c.want || strings.Contains(fmt.Sprint(n), "SECRETHASH") {
			t.Errorf("case %d: got %+v, want %q", i, n, c.want)
		}
	}
}

func TestStorage(t *testing.T) {
	now, conf := time.Now(), load(t, set(keyCheckpointPeriod, "30m"))
	for i, c := range []struct {
		active    status.NameNodeDetail
		age       time.Duration
		disk      status.Disk
		want      string
		standbyDN int64
	}{
		{age: 59 * time.Minute, disk: status.Disk{FreeBytes: 60 * gib, TotalBytes: 8000 * gib}},
		{age: 61 * time.Minute, disk: status.Disk{FreeBytes: 4 * gib, TotalBytes: 100 * gib}, want: "checkpoint-stale journal-disk-low"},
		{active: status.NameNodeDetail{SinceCheckpoint: 2_500_000}, disk: status.Disk{FreeBytes: gib / 2, TotalBytes: gib}, want: "checkpoint-stale journal-disk-low"},
		{active: status.NameNodeDetail{LiveDataNodes: 5, Upgrade: true}, standbyDN: 4, disk: status.Disk{FreeBytes: gib, TotalBytes: gib}, want: "upgrade-under-way datanodes-differ"},
	} {
		c.active.Checkpoint = now.Add(-c.age)
		s := &status.Status{At: now, JournalNodes: []status.JournalNode{{Disk: &c.disk}}, NameNodes: []status.NameNode{
			{ID: "nn1", Role: status.Active, Detail: &c.active},
			{ID: "nn2", Role: status.Standby, Detail: &status.NameNodeDetail{LiveDataNodes: c.standbyDN}},
		}}
		n := newNotes()
		n.nameNodes(conf, s)
		if n.journalDisks(s); n.codes() != c.want {
			t.Errorf("case %d: found %q, want %q", i, n.codes(), c.want)
		}
	}
}

func TestTheRunbookHasEveryCodeAndNoOther(t *testing.T) {
	page, err := os.ReadFile("../../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	var explained []status.Code
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| .+ \\| .+ \\|$").FindAllStringSubmatch(string(page), -1) {
		explained = append(explained, status.Code(row[1]))
	}
	codes := slices.Concat(status.Codes, Codes)
	slices.Sort(codes)
	if slices.Sort(explained); !slices.Equal(explained, codes) {
		t.Errorf("it has rows for\n%v\nbut the codes are\n%v", explained, codes)
	}
}
