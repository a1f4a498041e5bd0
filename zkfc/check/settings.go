package check

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/hdfsconf"
	"understudy/zkfc/status"
)

const (
	keyTailInProgress = "dfs.ha.tail-edits.in-progress"
	keyTailPeriod     = "dfs.ha.tail-edits.period"
	keyTailBackoff    = "dfs.ha.tail-edits.period.backoff-max"

	// closeTailing leaves a promotion little to replay.
	closeTailing = 10 * time.Second
)

// bound is the range in which a setting counts as sound.
type bound struct {
	key string
	// standard is Hadoop's default, or the worst of its releases'.
	standard, least, most int64
	advised               int64
}

// clientBounds keep a Java client from sleeping, or waiting on a lost host, long after a failover has ended.
var clientBounds = []bound{
	{"ipc.client.rpc-timeout.ms", 0, 1, 60_000, 5000},
	{hdfsconf.KeyConnectTimeout, 20_000, 1, 5000, 1000},
	{"dfs.client.failover.sleep.base.millis", 500, 0, 200, 50},
	{"dfs.client.failover.sleep.max.millis", 15_000, 0, 2000, 500},
}

// With short sleeps, Hadoop's 15 attempts would be used up within seconds.
var clientAttempts = bound{"dfs.client.failover.max.attempts", 15, 100, math.MaxInt64, 400}

// timerBounds lie between a false failover in any long pause and minutes of outage. We advise Hadoop's defaults.
var timerBounds = []bound{
	{hdfsconf.KeyZKSessionTimeout, 10_000, 4000, 30_000, 10_000},
	{hdfsconf.KeyHealthTimeout, 45_000, 10_000, 120_000, 45_000},
	{hdfsconf.KeyHealthInterval, 1000, 0, 5000, 1000},
}

// read returns the setting's number, and the setting as a clause.
func (b bound) read(conf *hdfsconf.Config) (number int64, key, clause string) {
	r := conf.Reader()
	v := r.Value(b.key)
	if !v.Set || v.Origin.IsDefault() {
		return b.standard, b.key, b.key + " is not set"
	}
	return r.Int64(b.key), v.Key, describe(v)
}

func (b bound) holds(number int64) bool { return b.least <= number && number <= b.most }

func describe(v hdfsconf.Value) string { return fmt.Sprintf("%s is %s (%s)", v.Key, v, v.Origin) }

func (n *notes) settings(conf *hdfsconf.Config, nameservices []status.Options) {
	before, journalNodes := len(n.findings), false
	for _, options := range nameservices {
		for _, nn := range options.Nameservice.NameNodes {
			journalNodes = journalNodes || len(nn.SharedEdits.JournalNodes) > 0
			if nn.AutomaticFailover {
				n.timers(nn.Config)
			}
		}
	}
	if journalNodes {
		n.tailing(conf)
	}
	n.clients(conf)
	if len(n.findings) == before {
		n.pass("settings", "none slows a failover or its clients")
	}
}

func (n *notes) timers(conf *hdfsconf.Config) {
	for _, b := range timerBounds {
		number, key, clause := b.read(conf)
		if b.holds(number) || slices.ContainsFunc(n.mends, func(m Mend) bool { return m.Name == key }) {
			continue
		}
		// A timeout of 0 is none.
		code, effect := SlowDetection, ", so a fault goes unnoticed for long"
		if 0 < number && number < b.least {
			code, effect = HastyTimers, ", so a mere pause causes a failover, which can cost the active a restart"
		}
		n.find(code, status.Advice, key, clause+effect, "Apply the XML below, and restart the controllers")
		n.mend(code, Daemons, key, strconv.FormatInt(b.advised, 10))
	}
}

func (n *notes) tailing(conf *hdfsconf.Config) {
	r := conf.Reader()
	var clauses []string
	if !r.Bool(keyTailInProgress) {
		clauses = append(clauses, describe(r.Value(keyTailInProgress)))
		n.mend(SlowPromotion, Daemons, keyTailInProgress, "true")
	}
	for _, pause := range [][2]string{{keyTailPeriod, "100ms"}, {keyTailBackoff, "1s"}} {
		if r.Duration(pause[0], time.Second) > closeTailing {
			clauses = append(clauses, describe(r.Value(pause[0])))
			n.mend(SlowPromotion, Daemons, pause[0], pause[1])
		}
	}
	if len(clauses) > 0 {
		n.find(SlowPromotion, status.Advice, keyTailInProgress, "a standby stays far behind, and replays the difference while it is promoted: "+strings.Join(clauses, "; "),
			"On Hadoop 3.4 or later, apply the XML below, and restart the JournalNodes and then the NameNodes")
	}
}

func (n *notes) clients(conf *hdfsconf.Config) {
	var clauses []string
	for _, b := range clientBounds {
		if number, key, clause := b.read(conf); !b.holds(number) {
			clauses = append(clauses, clause)
			n.mend(SlowClients, Clients, key, strconv.FormatInt(b.advised, 10))
		}
	}
	if number, key, clause := clientAttempts.read(conf); !clientAttempts.holds(number) {
		if len(clauses) == 0 {
			clauses = append(clauses, clause)
		}
		n.mend(SlowClients, Clients, key, strconv.FormatInt(clientAttempts.advised, 10))
	}
	if len(clauses) > 0 {
		n.find(SlowClients, status.Advice, "clients", "Java clients with these files follow a failover late, or give up on it: "+strings.Join(clauses, "; "),
			"Give clients, and not the daemons, the XML below. Keep ipc.client.rpc-timeout.ms above your slowest call")
	}
}
