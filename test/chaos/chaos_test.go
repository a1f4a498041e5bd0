//go:build soak && linux

package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"understudy/test/cluster"
	"understudy/test/stock"
)

var (
	seed   = flag.Uint64("seed", 0, "chooses the faults and their order; 0 takes the time")
	runs   = flag.Int("runs", 4, "how many clusters")
	rounds = flag.Int("rounds", 5, "how often each cluster meets each fault")
)

// chaos is one cluster and the means to disturb it.
type chaos struct {
	*cluster.Site
	t       *testing.T
	rng     *rand.Rand
	witness *witness
	// fill makes the disk of a node full, or frees it.
	fill map[string]func(bool)
}

// A fault strikes the active. All but a crash of everything must lead to a failover before they are undone.
type fault func(c *chaos, active *cluster.Controller)

var faults = map[string]fault{
	"kill -9": func(c *chaos, active *cluster.Controller) {
		active.NameNode.Kill()
		c.awaitSuccessor(active)
	},
	"kill -9, with a JournalNode and a ZooKeeper member": func(c *chaos, active *cluster.Controller) {
		c.JournalNodes[c.rng.IntN(3)].Kill()
		c.ZooKeeper.Members[c.rng.IntN(3)].Kill()
		active.NameNode.Kill()
		c.awaitSuccessor(active)
	},
	"kill -9 of the controller": func(c *chaos, active *cluster.Controller) {
		active.Kill()
		c.awaitSuccessor(active)
	},
	"pause of the controller": func(c *chaos, active *cluster.Controller) {
		active.Signal(syscall.SIGSTOP)
		c.awaitSuccessor(active)
		active.Signal(syscall.SIGCONT)
	},
	"SIGSTOP": func(c *chaos, active *cluster.Controller) {
		active.NameNode.Signal(syscall.SIGSTOP)
		c.awaitSuccessor(active)
		active.NameNode.Signal(syscall.SIGCONT)
	},
	"hang": func(c *chaos, active *cluster.Controller) {
		defer active.NameNode.Hang()()
		c.awaitSuccessor(active)
	},
	"host loss": func(c *chaos, active *cluster.Controller) {
		c.PowerOff(active.Host)
		c.awaitSuccessor(active)
	},
	"partition": func(c *chaos, active *cluster.Controller) {
		c.Net.CutOff(active.Host)
		c.awaitSuccessor(active)
	},
	"one-way partition": func(c *chaos, active *cluster.Controller) {
		outward := c.rng.IntN(2) == 0
		// Its controller loses ZooKeeper for certain, and each other NameNode perhaps.
		var others []stock.Host
		for _, member := range c.ZooKeeper.Members {
			others = append(others, member.Host)
		}
		for _, nn := range c.NameNodes {
			if nn != active.NameNode && c.rng.IntN(2) == 0 {
				others = append(others, nn.Host)
			}
		}
		for _, other := range others {
			if outward {
				c.Net.Drop(active.Host, other)
			} else {
				c.Net.Drop(other, active.Host)
			}
		}
		c.awaitSuccessor(active)
	},
	"full disks": func(c *chaos, active *cluster.Controller) {
		for _, node := range []string{fmt.Sprint("jn", 1+c.rng.IntN(3)), fmt.Sprint("zk", 1+c.rng.IntN(3)), active.NameNode.Name} {
			c.fill[node](true)
			defer c.fill[node](false)
		}
		c.awaitSuccessor(active)
		// A NameNode that has been short of space stays in safe mode until an operator acts.
		active.NameNode.Kill()
	},
	"crash of the whole cluster": func(c *chaos, _ *cluster.Controller) {
		c.KillAll(func(stock.Host) bool { return true })
	},
}

func (c *chaos) awaitSuccessor(old *cluster.Controller) {
	c.t.Helper()
	stock.Eventually(c.t, stock.Patience, "another NameNode to serve a write", func() (err error) {
		for _, nn := range c.NameNodes {
			if nn != old.NameNode {
				if err = nn.Write(); err == nil {
					break
				}
			}
		}
		return err
	})
}

func TestChaos(t *testing.T) {
	if *seed == 0 {
		*seed = uint64(time.Now().Unix())
	}
	t.Logf("seed %d", *seed)
	struck := map[string]int{}
	var failovers, writes, reads int
	for run := range *runs {
		// Even runs have only fencers that really kill. Every second pair has three NameNodes.
		lethal, nameNodes := run%2 == 0, 2+run/2%2
		t.Run(fmt.Sprintf("%d-NameNodes-lethal-%v", nameNodes, lethal), func(t *testing.T) {
			c := newChaos(t, rand.New(rand.NewPCG(*seed, uint64(run))), nameNodes, lethal)
			load := c.StartLoad()
			deck := slices.Repeat(slices.Sorted(maps.Keys(faults)), *rounds)
			c.rng.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			for _, name := range deck {
				load.AwaitWrites(5 + c.rng.IntN(20))
				active, _ := c.Pair()
				began := time.Now()
				faults[name](c, active)
				failedOver := time.Now()
				c.heal()
				struck[name]++
				t.Logf("%s %s (%s): %.1f s, healed in %.1f s, %d writes intact", began.UTC().Format(time.TimeOnly), name, active.NameNode.Name,
					failedOver.Sub(began).Seconds(), time.Since(failedOver).Seconds(), load.Verify())
			}
			seen, wrongs := c.witness.judge()
			for _, wrong := range wrongs {
				t.Error(wrong)
			}
			failovers, reads, writes = failovers+seen.failovers, reads+seen.reads, writes+load.Verify()
		})
	}
	for _, name := range slices.Sorted(maps.Keys(struck)) {
		t.Logf("%3d x %s", struck[name], name)
	}
	t.Logf("%d failovers, %d acknowledged writes and %d outside reads checked", failovers, writes, reads)
	if !t.Failed() && failovers < *runs**rounds*(len(faults)-1) {
		t.Error("some faults led to no failover")
	}
}

// A fencer that lies lets a second NameNode serve, and the witness must say so.
func TestChaosWitness(t *testing.T) {
	c := newChaos(t, nil, 2, true)
	stock.WriteFile(t, filepath.Join(c.witness.dir, "fence"), "true")
	old, next := c.Pair()
	old.Kill()
	c.Net.Drop(next.Host, old.Host)
	c.awaitSuccessor(old)
	time.Sleep(time.Second)
	_, wrongs := c.witness.judge()
	cluster.Contains(t, strings.Join(wrongs, "\n"), "had not stepped down", "served a read")
}

func newChaos(t *testing.T, rng *rand.Rand, nameNodes int, lethal bool) *chaos {
	options := cluster.Stack(cluster.Ours, nameNodes)
	// Short timers make for more failovers, and harder ones.
	options.ZooKeeper.Tick = 250 * time.Millisecond
	options.ZooKeeper.Settings = []string{"preAllocSize=64"}
	options.Conf = map[string]string{
		"ha.zookeeper.session-timeout.ms":                      "2000",
		"ha.health-monitor.rpc-timeout.ms":                     "1500",
		"ha.health-monitor.check-interval.ms":                  "200",
		"ha.health-monitor.connect-retry-interval.ms":          "200",
		"ha.failover-controller.graceful-fence.rpc-timeout.ms": "1000",
		"dfs.ha.fencing.ssh.connect-timeout":                   "1500",
		"dfs.ha.zkfc.nn.http.timeout.ms":                       "0",
		"dfs.namenode.resource.du.reserved":                    "2000000",
		"dfs.ha.tail-edits.period":                             "2s",
	}
	c := &chaos{Site: cluster.NewSite(t, cluster.Wide, options), t: t, rng: rng, fill: map[string]func(bool){}}
	for _, nn := range c.NameNodes {
		c.fill[nn.Name] = stock.Disk(t, nn.NameDir, 256)
	}
	for _, jn := range c.JournalNodes {
		c.fill[jn.Name] = stock.Disk(t, jn.EditsDir, 256)
	}
	for _, member := range c.ZooKeeper.Members {
		c.fill[fmt.Sprint("zk", member.ID)] = stock.Disk(t, filepath.Join(member.DataDir, "version-2"), 64)
	}
	c.witness = newWitness(t, c.Site, lethal)
	c.Start()
	c.witness.start()
	return c
}

// heal undoes the fault, and requires one active NameNode.
func (c *chaos) heal() {
	c.t.Helper()
	c.Restore()
	c.AwaitSettled()
	c.ZooKeeper.Await()
}
