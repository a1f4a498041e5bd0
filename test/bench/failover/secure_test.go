//go:build bench && linux

package failover_test

import (
	"fmt"
	"strconv"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestSecure(t *testing.T) {
	const name = "kill -9, shell fencer, Kerberos with privacy and TLS"
	got, idle := results{}, map[cluster.Impl]idleCost{}
	for _, impl := range makers {
		t.Run(string(impl), func(t *testing.T) {
			options := stack(impl, false)
			options.Secure = &cluster.Security{ZooKeeper: true}
			r := newRig(t, cluster.Wide, options)
			got.add(name, impl, r.measure(trials, kill, stallLimit))
			idle[impl] = r.idleCost(impl)
		})
	}
	if t.Failed() || len(got[name]) < 2 {
		return
	}

	var writes, stalls, other stock.Table
	got.report(&writes, &stalls, name, 4)
	show(&writes, &stalls)
	ours, theirs := got[name][cluster.Ours], got[name][cluster.Stock]
	other.Lower("kill -9 until promotion begins", "ms", 1000*ours.begin(), 1000*theirs.begin(), 4)
	verdict := "none: met"
	if ours.kdcRequests() > 0 {
		verdict = "none: MISSED"
	}
	other.Row(fmt.Sprintf("KDC requests of controllers and JournalNodes in %d failovers", trials), strconv.Itoa(ours.kdcRequests()), strconv.Itoa(theirs.kdcRequests()), "", verdict)
	other.Lower("haadmin -getAllServiceState", "ms", idle[cluster.Ours].haadminMillis, idle[cluster.Stock].haadminMillis, 30)
	other.Under("zkfc, resident", "MB", idle[cluster.Ours].residentMB, idle[cluster.Stock].residentMB, 25)
	fmt.Println(&other)
}

func (r *rig) kdcRequests() int {
	if r.Realm == nil {
		return 0
	}
	return r.Realm.DaemonRequests()
}

func (all samples) kdcRequests() (sum int) {
	for _, s := range all {
		sum += s.kdcRequests
	}
	return sum
}
