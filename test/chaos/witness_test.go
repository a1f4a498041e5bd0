//go:build soak && linux

package chaos_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"understudy/internal/proc"
	"understudy/test/cluster"
	"understudy/test/stock"
)

// noticing is how much later than a controller the witness may see one death.
const noticing = 100 * time.Millisecond

// witness judges the controllers without taking their word for anything. It has
// the NameNodes' own logs, the kernel's news of their deaths, the shell fencer's
// diary, and what the NameNodes answered to a reader.
type witness struct {
	t      *testing.T
	site   *cluster.Site
	lethal bool
	dir    string
	ctx    context.Context
	stop   context.CancelFunc
	wg     sync.WaitGroup

	mu     sync.Mutex
	deaths map[string][]time.Time
	// reads holds the start of each read that a NameNode served.
	reads map[string][]time.Time
}

// powerSwitch stands for IPMI: it needs no network, and returns once the NameNode is gone.
const powerSwitch = `pid=$(cat "$1/$target_namenodeid.pid")
ours() { grep -qsF "$2/$target_namenodeid/" "/proc/$pid/cmdline"; }
if ours "$@"; then kill -9 "$pid" || true; fi
while ours "$@"; do sleep 0.01; done
`

func newWitness(t *testing.T, site *cluster.Site, lethal bool) *witness {
	w := &witness{t: t, site: site, lethal: lethal, dir: t.TempDir(), deaths: map[string][]time.Time{}, reads: map[string][]time.Time{}}
	w.ctx, w.stop = context.WithCancel(context.Background())
	t.Cleanup(func() { w.stop(); w.wg.Wait() })

	script := `echo "$target_namenodeid $(date +%s%N)" >> "$1/diary"`
	methods := fmt.Sprintf("shell(sh %s/fence %[1]s %s)", w.dir, site.Dir)
	if lethal {
		script, methods = powerSwitch, site.SSHFence+"\n"+methods
	}
	stock.WriteFile(t, filepath.Join(w.dir, "fence"), script)
	site.Conf["dfs.ha.fencing.methods"] = methods
	for _, nn := range site.NameNodes {
		nn.OnLaunch = func() { w.watch(nn) }
	}
	return w
}

func (w *witness) note(list map[string][]time.Time, name string, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	list[name] = append(list[name], at)
}

func (w *witness) watch(nn *cluster.NameNode) {
	stock.WriteFile(w.t, filepath.Join(w.dir, nn.Name+".pid"), strconv.Itoa(nn.PID()))
	process, err := proc.Open(nn.PID())
	stock.Check(w.t, err)
	w.wg.Go(func() {
		defer process.Close()
		if process.WaitDead(w.ctx) == nil {
			w.note(w.deaths, nn.Name, time.Now())
		}
	})
}

// start sets a reader on each NameNode. No partition parts it from them.
func (w *witness) start() {
	if !w.lethal {
		return
	}
	for _, nn := range w.site.NameNodes {
		w.wg.Go(func() {
			for ; w.ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				client, err := nn.Client(time.Second)
				for ; err == nil && w.ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
					began := time.Now()
					if _, err = client.Stat("/"); err == nil {
						w.note(w.reads, nn.Name, began)
					}
				}
				if client != nil {
					_ = client.Close()
				}
			}
		})
	}
}

type tally struct{ failovers, reads int }

type promotion struct {
	nn string
	at time.Time
}

func between(times []time.Time, from, to time.Time) bool {
	return slices.ContainsFunc(times, func(at time.Time) bool { return !at.Before(from) && !at.After(to) })
}

// judge ends the watch, and returns what it saw and what was wrong.
func (w *witness) judge() (result tally, wrongs []string) {
	w.stop()
	w.wg.Wait()
	var promotions []promotion
	// ends holds each moment at which a NameNode stepped down, or the fencer was run on it.
	ends := map[string][]time.Time{}
	for _, nn := range w.site.NameNodes {
		for _, at := range nn.Promotions() {
			promotions = append(promotions, promotion{nn.Name, at})
		}
		ends[nn.Name] = nn.LogTimes("Starting services required for standby state")
	}
	diary, _ := os.ReadFile(filepath.Join(w.dir, "diary"))
	for line := range strings.Lines(string(diary)) {
		var name string
		var nanos int64
		_, err := fmt.Sscan(line, &name, &nanos)
		stock.Check(w.t, err)
		ends[name] = append(ends[name], time.Unix(0, nanos).Truncate(time.Millisecond))
	}
	slices.SortFunc(promotions, func(a, b promotion) int { return a.at.Compare(b.at) })

	for i, next := range promotions[1:] {
		old := promotions[i]
		if old.nn == next.nn {
			continue
		}
		result.failovers++
		if !between(ends[old.nn], old.at, next.at) && !between(w.deaths[old.nn], old.at, next.at.Add(noticing)) {
			wrongs = append(wrongs, fmt.Sprintf("%s was promoted at %v, and %s had not stepped down, died or been fenced since %v", next.nn, next.at, old.nn, old.at))
		}
	}

	// A read may wait out its own NameNode's promotion. It may not start after
	// another's and be served, unless its own comes within the reader's timeout.
	for name, reads := range w.reads {
		result.reads += len(reads)
		for _, began := range reads {
			i, _ := slices.BinarySearchFunc(promotions, began, func(p promotion, at time.Time) int { return p.at.Add(time.Millisecond).Compare(at) })
			own := func(p promotion) bool { return p.nn == name && p.at.Before(began.Add(time.Second)) }
			if !slices.ContainsFunc(promotions[i-1:], own) {
				wrongs = append(wrongs, fmt.Sprintf("%s served a read at %v, after %s's promotion at %v", name, began, promotions[i-1].nn, promotions[i-1].at))
				break
			}
		}
	}
	return result, wrongs
}
