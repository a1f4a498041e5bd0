// Package securejournal_test puts our JournalNodes on a cluster with a real KDC, among Hadoop's own daemons.
package securejournal_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/test/certs"
	"understudy/test/cluster"
	"understudy/test/stock"
)

const keyProtection = "hadoop.rpc.protection"

// step runs one part of a story, whose later parts depend on it.
func step(t *testing.T, name string, run func()) {
	t.Helper()
	start := time.Now()
	run()
	t.Logf("%s: %v", name, time.Since(start).Round(100*time.Millisecond))
}

func finalized(t *testing.T, jn *cluster.JournalNode) []string {
	paths, err := filepath.Glob(filepath.Join(jn.EditsDir, cluster.Nameservice, "current", "edits_[0-9]*-*[0-9]"))
	stock.Check(t, err)
	return paths
}

// awaitCopies waits until jn has each segment that source has finalized.
func awaitCopies(t *testing.T, jn, source *cluster.JournalNode) {
	t.Helper()
	segments := finalized(t, source)
	if len(segments) == 0 {
		t.Fatalf("%s has no segment", source.Name)
	}
	for _, path := range segments {
		want, err := os.ReadFile(path)
		stock.Check(t, err)
		jn.Await("to have "+filepath.Base(path), func() error {
			got, err := os.ReadFile(strings.Replace(path, source.EditsDir, jn.EditsDir, 1))
			// A recovered copy keeps its padding.
			if err == nil && !bytes.Equal(bytes.TrimRight(got, "\xff"), bytes.TrimRight(want, "\xff")) {
				err = fmt.Errorf("it differs from %s's", source.Name)
			}
			return err
		})
	}
}

func awaitLog(t *testing.T, p *stock.Process, fragment string) {
	t.Helper()
	p.Await("to log "+fragment, func() error {
		if !strings.Contains(p.Log(), fragment) {
			return errors.New("it has not")
		}
		return nil
	})
}

func TestAmongHadoopsDaemons(t *testing.T) {
	// Hadoop's daemons allow every level, so the one that ours allows is the one agreed, in both directions.
	c := cluster.New(t, cluster.Options{
		JournalNodes: []cluster.Impl{cluster.Ours, cluster.Stock, cluster.Stock},
		Secure:       &cluster.Security{Protection: "privacy,integrity,authentication"},
		Conf: map[string]string{
			"dfs.ha.tail-edits.in-progress": "true", "dfs.ha.tail-edits.period": "200ms", "dfs.ha.log-roll.period": "-1",
			"dfs.journalnode.sync.interval": "500", "ipc.client.connect.max.retries": "0",
			"dfs.client.https.need-auth": "true", "hadoop.ssl.require.client.cert": "true",
		},
	})
	jn1, jn2, jn3 := c.JournalNodes[0], c.JournalNodes[1], c.JournalNodes[2]
	nn1, nn2 := c.NameNodes[0], c.NameNodes[1]
	client := c.Realm.CA.IssueFor(certs.Request{Name: "client", RSA: true})
	c.Realm.SSLClient["ssl.client.keystore.location"] = client.WriteKeyStore(filepath.Join(c.Dir, "client.p12"), certs.PKCS12).Path
	c.Realm.SSLClient["ssl.client.keystore.password"] = certs.Password
	c.Start()
	load := c.StartLoad()
	missASegment := func() {
		active := c.AwaitActive()
		active.RollEdits()
		load.AwaitWrites(5)
		active.RollEdits()
	}

	for _, level := range []string{"authentication", "integrity", "privacy"} {
		step(t, "a NameNode writes to ours, and ours syncs from Hadoop's, under "+level, func() {
			jn1.Stop()
			missASegment()
			jn1.Conf[keyProtection] = level
			jn1.Start()
			jn1.Rejoin()
			awaitCopies(t, jn1, jn2)
		})
	}

	// With third down, behind has to download the open segment from ahead.
	recoverFrom := func(behind, ahead, third *cluster.JournalNode, old, next *cluster.NameNode) {
		load.AwaitWrites(10)
		old.Kill()
		third.Kill()
		behind.Start()
		next.Transition(cluster.Active)
		load.AwaitWrites(10)
		awaitCopies(t, behind, ahead)
	}
	step(t, "ours recovers from Hadoop's", func() {
		jn1.Kill()
		recoverFrom(jn1, jn2, jn3, nn1, nn2)
		awaitLog(t, nn2.Process, "Using longest log: "+jn2.RPC)
	})
	jn3.Impl, jn3.Conf[keyProtection] = cluster.Ours, "privacy"
	step(t, "a NameNode tails from ours", func() {
		jn3.Start()
		jn3.Rejoin()
		jn2.Kill()
		missASegment()
		nn1.Start()
		awaitLog(t, nn1.Process, "https://"+jn1.HTTP+"/getJournal")
		web := newBrowser(t, c)
		web.tls.Certificates = []tls.Certificate{client.TLS()}
		jn1.Await("to serve edits by RPC", func() error {
			if _, page := web.get(cluster.Operator, "https://"+jn1.HTTP+"/metrics"); strings.Contains(page, `txns_served_total{journal="stage"} 0`) {
				return errors.New("it has served none")
			} else if !strings.Contains(page, "txns_served_total") {
				t.Fatal(page)
			}
			return nil
		})
	})
	step(t, "Hadoop's recovers and syncs from ours", func() {
		// From here on it believes ?user.name=, as on many clusters.
		jn2.Conf["hadoop.http.authentication.type"] = "simple"
		recoverFrom(jn2, jn1, jn3, nn2, nn1)
		awaitLog(t, jn2.Process, "from https://"+jn1.HTTP+"/getJournal")
		jn3.Start()
		jn3.Rejoin()
	})
	nn2.Start() // a join waits to hear from each NameNode

	wipe := func() {
		jn1.Stop()
		stock.Check(t, os.RemoveAll(jn1.EditsDir))
		jn1.Start()
	}
	join := func(cache string, args ...string) {
		cmd := jn1.Program("journalnode", append([]string{"join"}, args...)...)
		cmd.Env = append(cmd.Env, "KRB5CCNAME="+cache)
		if said := stock.MustRun(t, cmd); !strings.Contains(said, "is taking edits") {
			t.Fatal(said)
		}
		awaitCopies(t, jn1, jn3)
	}
	step(t, "a join beside Hadoop's takes a NameNode's ticket", func() {
		jn1.Conf["hadoop.http.authentication.type"] = "simple"
		wipe()
		refused := stock.Start(t, "join", filepath.Join(t.TempDir(), "join.log"), jn1.Program("journalnode", "join"))
		awaitLog(t, refused, "use `journalnode join --kinit`")
		refused.Stop()
		join(c.Realm.Cache("nn/localhost"), "--kinit")
		delete(jn1.Conf, "hadoop.http.authentication.type")
		jn1.Rejoin()
	})
	step(t, "a join among ours takes the keytab", func() {
		jn2.Stop()
		jn2.Impl = cluster.Ours
		jn2.Start()
		jn2.Rejoin()
		wipe()
		join(os.DevNull)
	})
	load.Verify()
	t.Logf("resident: %.1f MB", jn3.ResidentMB())
}
