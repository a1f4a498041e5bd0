package haadmin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

const (
	fails      = 255
	failsFence = "-D dfs.ha.fencing.methods=shell(false) "
)

func TestManualFailover(t *testing.T) {
	fenceLog := filepath.Join(t.TempDir(), "fenced")
	b := newBench(t, cluster.Options{NameNodes: 3}, func(c *cluster.Cluster) {
		c.Conf["dfs.ha.fencing.methods"] = `shell(echo "target=$target_namenodeid source=$source_namenodeid" >> ` + fenceLog + ")"
		c.NameNodes[2].Conf["dfs.ha.nn.not-become-active-in-safemode"] = "true"
	})
	fenced := func() string {
		text, _ := os.ReadFile(fenceLog)
		stock.WriteFile(t, fenceLog, "")
		return string(text)
	}
	nn1, nn2, nn3 := b.NameNodes[0], b.NameNodes[1], b.NameNodes[2]
	load := b.StartLoad()
	notAnObserver := "transitionToObserver failed! "
	if stock.HadoopSeries() == "3.3" {
		notAnObserver = "Cannot transition from 'active' to 'observer'"
	}

	compareHelp(b)
	compareBadCommandLines(b)
	b.compare(
		step{args: "-getAllServiceState", before: "aso"},
		step{args: "-getAllServiceState extra"},
		step{args: byName(nn2) + "-D dfs.ha.namenodes.stage=nn3,nn2 -getAllServiceState"},
		step{args: "-D dfs.ha.namenodes.stage=nn1,nn9,nn2 -getAllServiceState", exit: fails, stderr: "Illegal argument: "},
		step{args: "-getServiceState nn1"},
		step{args: "-getServiceState -- nn2"},
		step{args: "-getServiceState nn3", user: "nobody"},
		step{args: "-D dfs.ha.namenodes.stage=nn1,nn2 -getServiceState nn3"},
		step{args: "-D dfs.nameservices=stage,other -ns stage -getAllServiceState"},
		step{args: "-D " + nn1.Key("dfs.namenode.servicerpc-address") + "=" + nn2.RPC + " -getServiceState nn1"},
		step{args: "-D " + nn1.Key("dfs.namenode.lifeline.rpc-address") + "=" + nn2.RPC + " -getServiceState nn1"},
		step{args: "-fs hdfs://stage -jt local -libjars testdata/Tools.java -files testdata/Tools.java -archives testdata/Tools.java -getServiceState nn1"},
		step{args: "-checkHealth nn2"},
		step{args: "-checkHealth nn2", user: "nobody", exit: fails, stderr: "Operation failed: "},

		step{args: "-transitionToActive nn1"},
		step{args: "-transitionToActive nn2", exit: fails, stderr: "transitionToActive: Node nn1 is already active"},
		step{args: "-transitionToStandby nn1", user: "nobody", exit: fails, stderr: "Operation failed: "},
		step{args: "-transitionToStandby --forcemanual nn1", stdin: "maybe\nN\n", exit: fails, stderr: " (Y or N) "},
		step{args: "-transitionToObserver nn1", exit: fails, stderr: notAnObserver},
		step{args: "-failover nn1 nn3", exit: fails, stderr: "Failover failed: "},
		step{args: "-failover nn1 nn1", exit: fails, stderr: "Failover failed: "},
		step{args: "-failover nn2 nn1", exit: fails, stderr: "Failover failed: "},
		step{args: "-failover nn1 nn2", user: "nobody", exit: fails, stderr: "Failover failed: "},
		step{args: "-D dfs.ha.fencing.methods=nonsense -failover nn1 nn2", exit: fails, stderr: "Illegal argument: failover requires a fencer"},
		step{args: "-transitionToStandby nn3", before: "aso", after: "ass"},
		step{args: "-transitionToObserver nn2", before: "ass", after: "aos"},
		step{args: "-transitionToStandby nn1 -forcemanual", stdin: "YES\n", before: "ass", after: "sss"},
		step{args: "-transitionToActive nn2", before: "sso", after: "sao"},
		step{args: "-transitionToActive nn3", before: "sso", exit: fails, stderr: "Operation failed: "},
		step{args: "-failover nn1 nn2", before: "ass", after: "sas"},
		step{args: "-failover --forcemanual nn2 nn3", stdin: "y\n", before: "sas", after: "ssa"},
		step{args: failsFence + "-failover nn1 nn2", before: "ass", after: "sas"},
		step{args: failsFence + "-failover --forcefence nn1 nn2", before: "ass", after: "sss", exit: fails, stderr: "Failover failed: "},
	)
	b.same("fences nobody while all step down", "", fenced())

	// Hadoop's runs the fencer on the NameNode that it is about to promote.
	forced := step{args: "-failover nn1 nn2 -forcefence", before: "ass", after: "sas"}
	theirs := b.check(cluster.Stock, forced)
	b.same("fences, in Hadoop", "target=nn2 source=\ntarget= source=nn1\n", fenced())
	b.same(forced.args, theirs, b.check(cluster.Ours, forced))
	b.same("fences the old active alone", "target=nn1 source=nn1\n", fenced())

	// Hadoop's would leave two active, and at the end of its input would ask for ever.
	b.check(cluster.Ours, step{args: "-failover nn1 nn3", exit: fails, stderr: "nn2 is active"})
	b.check(cluster.Ours, step{args: "-transitionToStandby --forcemanual nn2", exit: fails, stderr: "Aborted"})

	b.setRoles("ass")
	b.safeMode(nn2, "enter")
	b.safeMode(nn3, "enter")
	b.compare(
		step{args: "-checkHealth nn3", exit: fails, stderr: "Health check failed: "},
		step{args: "-failover --forceactive nn1 nn3", exit: fails, stderr: "Failover failed: "},
		step{args: "-failover nn1 nn2", exit: fails, stderr: "is not ready to become active"},
		step{args: "-failover --forceactive nn1 nn2", before: "ass", after: "sas"},
	)
	b.safeMode(nn2, "leave")
	b.safeMode(nn3, "leave")

	b.setRoles("ass")
	load.AwaitWrites(5)
	nn1.Kill()
	b.compare(
		step{args: "-getAllServiceState"},
		step{args: "-getServiceState nn1", exit: fails, stderr: "Operation failed: "},
		step{args: "-checkHealth nn1", exit: fails, stderr: "Operation failed: "},
		step{args: "-transitionToStandby nn1", exit: fails, stderr: "Operation failed: "},
		step{args: "-transitionToActive nn2", exit: fails},
		step{args: "-failover nn2 nn1", exit: fails, stderr: "Failover failed: "},
		step{args: failsFence + "-failover nn1 nn2", exit: fails, stderr: "Failover failed: "},
		step{args: "-transitionToActive --forceactive nn2", before: "-ss", after: "-as"},
		step{args: "-failover nn2 nn3", before: "-as", after: "-sa"},
		step{args: "-failover nn1 nn2", before: "-ss", after: "-as"},
	)
	load.AwaitWrites(5)
	t.Logf("all %d acknowledged writes survive", load.Verify())
}

// compareHelp compares the synopses. The explanations are our own.
func compareHelp(b *bench) {
	theirs, _, _ := strings.Cut(b.check(cluster.Stock, step{args: "-help"}), "\n\n")
	ours := b.check(cluster.Ours, step{args: "-help"})
	lines := strings.Split(theirs, "\n")
	if len(lines) < 9 {
		b.t.Fatalf("Hadoop's usage is only %q", theirs)
	}
	for i, line := range lines {
		var found bool
		if _, ours, found = strings.Cut(ours, line+"\n"); !found {
			b.t.Fatalf("our usage lacks %q, or has it out of order", line)
		}
		if i == 0 {
			continue
		}
		name := strings.Trim(strings.Fields(line)[0], "[]")
		for _, s := range []step{{args: "-help " + name}, {args: "-help " + name[1:]}} {
			theirs, _, _ := strings.Cut(b.check(cluster.Stock, s), ": ")
			ours, _, _ := strings.Cut(b.check(cluster.Ours, s), ": ")
			b.same(s.args, theirs, ours)
		}
	}
}

func compareBadCommandLines(b *bench) {
	for args, stderr := range map[string]string{
		"":                                       "Usage: haadmin [-ns <nameserviceId>]",
		"-ns":                                    "Missing nameservice ID",
		"-ns stage":                              "Missing command",
		"getServiceState nn1":                    "Bad command 'getServiceState'",
		"-getservicestate nn1":                   "getservicestate: Unknown command",
		"-help nothing":                          "-nothing: Unknown command",
		"-help a b":                              "[-help <command>]",
		"-getServiceState":                       "getServiceState: incorrect number of arguments",
		"-checkHealth nn1 nn2":                   "checkHealth: incorrect number of arguments",
		"-transitionToActive":                    "transitionToActive: incorrect number of arguments",
		"-transitionToObserver":                  "transitionToObserver: incorrect number of arguments",
		"-transitionToStandby --forceactive nn1": "transitionToStandby: incorrect arguments",
		"-getAllServiceState -x":                 "getAllServiceState: incorrect arguments",
		"-failover nn1":                          "failover: incorrect ",
		"-failover --force nn1 nn2":              "failover: incorrect arguments",
		"-failover nn9 nn2":                      "Illegal argument: ",
		"-getServiceState nn9":                   "Illegal argument: ",
		"-ns other -getServiceState nn1":         "Illegal argument: ",
		"-ns other -getAllServiceState":          "",
		"-D dfs.nameservices=stage,other -getServiceState nn1": "-ns",
		"-D dfs.nameservices= -getAllServiceState":             "",
	} {
		b.compare(step{args: args, exit: fails, stderr: stderr})
	}
	broken := filepath.Join(b.t.TempDir(), "broken.xml")
	stock.WriteFile(b.t, broken, "<configuration><property>")
	b.compare(
		step{args: "-conf " + broken + " -getServiceState nn1", exit: 1, stderr: "broken.xml"},
		step{args: "-D ha.failover-controller.cli-check.rpc-timeout.ms=20s -getServiceState nn1", exit: 1, stderr: "20s"},
	)
}
