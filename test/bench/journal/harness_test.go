//go:build bench

// Package journal_test times our JournalNode beside Hadoop's.
package journal_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

var quick = flag.Bool("quick", false, "take a fifth of the samples, for tuning: the JVMs are then not fully warm")

// scaled returns n, or a fifth of it in a quick run.
func scaled(n int) int {
	if *quick {
		return max(1, n/5)
	}
	return n
}

// rival is one kind of quorum. All run side by side and take turns, so that a
// change in the machine's mood falls on each alike.
type rival struct {
	name string
	*cluster.Cluster
	members []*cluster.JournalNode
}

// startRivals starts three JournalNodes of ours, and three of Hadoop's in each
// of its sync modes. Ours come first.
func startRivals(t *testing.T) []rival {
	start := func(name string, impl cluster.Impl, dsync bool) rival {
		c := cluster.New(t, cluster.Options{JournalNodes: impl.Times(3), Benchmark: true})
		for _, jn := range c.JournalNodes {
			jn.Conf["dfs.namenode.edits.noeditlogchannelflush"] = fmt.Sprint(dsync)
		}
		c.StartJournalNodes()
		return rival{name, c, c.JournalNodes}
	}
	return []rival{start("ours", cluster.Ours, false), start("fdatasync", cluster.Stock, false), start("O_DSYNC", cluster.Stock, true)}
}

// startSecureRivals is startRivals under privacy. They share one realm, so that one writer can call them all.
func startSecureRivals(t *testing.T) []rival {
	c := cluster.New(t, cluster.Options{
		JournalNodes: append(cluster.Ours.Times(3), cluster.Stock.Times(6)...), Benchmark: true, Secure: &cluster.Security{},
		Conf: map[string]string{"dfs.journalnode.enable.sync": "false"},
	})
	all := c.JournalNodes
	for _, jn := range all[6:] {
		jn.Conf["dfs.namenode.edits.noeditlogchannelflush"] = "true"
	}
	c.StartJournalNodes()
	return []rival{{"ours", c, all[:3]}, {"fdatasync", c, all[3:6]}, {"O_DSYNC", c, all[6:]}}
}

// uri names a journal on the rival's first few JournalNodes.
func (r rival) uri(members int) string {
	var addrs []string
	for _, jn := range r.members[:members] {
		addrs = append(addrs, jn.RPC)
	}
	return journalURI(addrs)
}

func journalURI(addrs []string) string {
	return fmt.Sprintf("qjournal://%s/bench%d", strings.Join(addrs, ";"), len(addrs))
}

// writer drives testdata/Writer.java.
type writer struct {
	t       *testing.T
	in      io.Writer
	answers *bufio.Reader
}

func startWriter(t *testing.T, c *cluster.Cluster) *writer {
	path := stock.Compile(t, stock.Hadoop(t), "testdata/Writer.java").With(c.ConfDir())
	// A young generation that is seldom collected keeps the client's pauses out of the tail.
	flags := []string{"-Djava.net.preferIPv4Stack=true", "-XX:+UseSerialGC", "-Xms512m", "-Xmn256m", "-XX:+AlwaysPreTouch"}
	if c.Realm != nil {
		flags = append(flags, c.Realm.JavaFlag())
	}
	cmd := stock.Java(path, flags, "org.apache.hadoop.hdfs.server.namenode.Writer")
	in, err := cmd.StdinPipe()
	stock.Check(t, err)
	answers, out, err := os.Pipe()
	stock.Check(t, err)
	defer out.Close()
	t.Cleanup(func() { answers.Close() })
	cmd.Stdout = out
	stock.Start(t, "writer", filepath.Join(t.TempDir(), "writer.log"), cmd)
	return &writer{t, in, bufio.NewReader(answers)}
}

func (w *writer) ask(command string) []int {
	w.t.Helper()
	_, err := fmt.Fprintln(w.in, command)
	stock.Check(w.t, err)
	line, err := w.answers.ReadString('\n')
	stock.Check(w.t, err)
	var numbers []int
	for word := range strings.FieldsSeq(line) {
		n, err := strconv.Atoi(word)
		stock.Check(w.t, err)
		numbers = append(numbers, n)
	}
	return numbers
}

// write leaves a new segment open, and returns a batch's size and each commit's time.
func (w *writer) write(uri string, batches, ops int) (bytes int, commits []time.Duration) {
	answer := w.ask(fmt.Sprint("write ", uri, " ", batches, " ", ops))
	for _, nanos := range answer[1:] {
		commits = append(commits, time.Duration(nanos))
	}
	return answer[0], commits
}

func (w *writer) finalize(uri string) { w.ask("finalize " + uri) }

func (w *writer) recover(uri string) time.Duration { return time.Duration(w.ask("recover " + uri)[0]) }

// settle lets one turn's stragglers and write-back end before the next is timed.
func settle() {
	time.Sleep(50 * time.Millisecond)
	syscall.Sync()
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
