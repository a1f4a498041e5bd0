package hdfsconf

import (
	"encoding/json"
	"strings"
	"testing"
)

func acceptFencing(*NameNode) (string, []string, error) { return "fencing", nil, nil }

func TestCheckFindsEachMistakeOnce(t *testing.T) {
	const nn1, nn2 = KeyRPCAddress + ".prod.nn1", KeyRPCAddress + ".prod.nn2"
	for settings, want := range map[string]string{
		"unrelated.key=1": "",
		nn2 + "=A.example:9000|" + KeyHTTPAddress + ".prod.nn2=a.example:1": "error: dfs.ha.zkfc.port: prod.nn1's controller and prod.nn2's controller would both listen on a.example:8019",
		KeyServiceAddress + ".prod.nn1=a.example":                           "error: -D: dfs.namenode.servicerpc-address.prod.nn1: prod.nn1's rpc-address and prod.nn1's servicerpc-address would both",
		nn1 + "=name_node:8020":                                             "error: -D: " + nn1 + ": Hadoop refuses a host name with _",
		KeyFencingMethods + ".prod.nn2= ":                                   "error: -D: dfs.ha.fencing.methods.prod.nn2: not set for prod.nn2",
		KeyZKParentZnode + ".prod.nn2=/other":                               "error: -D: ha.zookeeper.parent-znode.prod.nn2: differs between nn1 and nn2",
		KeySharedEdits + ".prod.nn2=file:///e":                              "error: -D: dfs.namenode.shared.edits.dir.prod.nn2: differs between",
		KeyNameNodeID + "=nn3":                                              `error: -D: dfs.ha.namenode.id: "nn3" is not listed`,
		KeyNameserviceID + "=test":                                          `error: -D: dfs.nameservice.id: "test" is not listed`,
		KeyJournalEditsDir + ".prod=edits":                                  "is not an absolute path",
		KeyHealthInterval + "=1s":                                           "error: -D: " + KeyHealthInterval,
		KeyAuthentication + "=kerberso":                                     "error: -D: " + KeyAuthentication,

		nn1 + "=0.0.0.0:8020":                      "warning: -D: " + nn1 + ": other hosts cannot reach",
		KeyAutomaticFailover + "=yes":              `warning: -D: dfs.ha.automatic-failover.enabled: "yes" is neither true nor false, so it counts as false`,
		KeyFencingMethods + "=shell(${env.FENCE})": "is not expanded here",
		KeyZKQuorum + "=a,b":                       "warning: -D: ha.zookeeper.quorum: names fewer than three",
		KeyZKQuorum + "=a,b,c,d":                   "survive no more failures than 3",
		KeyZKQuorum + "=a,b,c,a:2181":              "lists the ZooKeeper server a:2181 twice",
		KeyJournalEditsDir + "=/tmp/j":             "which a reboot may empty",
		KeyDefaultFS + "=hdfs://prod:9000":         "refuse a port on a nameservice",
		KeyDefaultFS + "=hdfs://a.example":         "names one NameNode",
		KeyNameservices + "=prod,plain":            "warning: dfs.ha.namenodes.plain: not set",
		KeyRPCProtection + "=privacy":              "has no effect without Kerberos",
		KeyRPCAddress + ".prod.nn3=c":              "prod.nn3 is not a listed",
		KeyAutomaticFailover + ".prod.nn1=false":   "takes a nameservice's suffix but not a NameNode's",
		KeyHealthTimeout + ".prod=1":               "takes no suffix",
		"dfs.ha.fencing.method=x":                  "did you mean dfs.ha.fencing.methods?",
		"dfs.namenode.rpc_adress.prod.nn1=x":       "did you mean " + nn1 + "?",
		"hadoop.security.authorisation=true":       "did you mean hadoop.security.authorization?",
		"ha.zookeeper.quorum\u00a0=x":              "did you mean ha.zookeeper.quorum?",
	} {
		report := fixture(t, "single", HAAdmin, strings.Split(settings, "|")...).Check("", acceptFencing)
		var got []string
		for _, e := range report.Errors {
			got = append(got, "error: "+e.Error())
		}
		for _, w := range report.Warnings {
			got = append(got, "warning: "+w.Error())
		}
		if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0], want) {
			t.Errorf("with %s: got %q, want %q", settings, got, want)
		}
	}
}

func TestReportHoldsNoSecret(t *testing.T) {
	conf := fixture(t, "federation", HAAdmin, "IPMI_PASSWORD="+password, "my.secret="+password,
		KeyFencingMethods+"=shell(${env.IPMI_PASSWORD})", KeySSHKeyFiles+"=${my.secret}")
	report := conf.Check("", func(nn *NameNode) (string, []string, error) { return nn.Fencing.Methods, nil, nil })
	equal(t, len(report.Nameservices[1].NameNodes), 3)
	if text := string(must(json.Marshal(report))); strings.Contains(text, password) || strings.Contains(text, "aGFzaA") {
		t.Errorf("the report holds a secret: %s", text)
	}
}
