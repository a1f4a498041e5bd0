package journal

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// collector reads a node's figures when Prometheus asks for them.
type collector struct{ node *Node }

// Describe sends nothing, since journals come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, j := range c.node.all() {
		collectJournal(metricSink{out, prometheus.Labels{"journal": strings.ToValidUTF8(j.ID(), "?")}}, j)
	}
	metricSink{out: out}.gauge("rpc_connections", "Open RPC connections.", int64(c.node.rpc.Connections()))
	if c.node.certificates != nil {
		metricSink{out: out}.gauge("certificate_expiry_timestamp_seconds", "When the HTTPS certificate, or the first of its issuers, ends.",
			c.node.certificates.Expiries()[0].Certificate.NotAfter.Unix())
	}
	for method, count := range c.node.calls.snapshot() {
		m := metricSink{out, prometheus.Labels{"method": method}}
		m.counter("rpc_calls_total", "RPCs served.", count.calls)
		m.counter("rpc_failures_total", "RPCs answered with an exception.", count.failures)
		m.send("rpc_seconds_total", "Time spent serving RPCs.", prometheus.CounterValue, count.took.Seconds())
	}
}

func collectJournal(m metricSink, j *served) {
	s := j.Status()
	m.flag("formatted", "1 if the journal is formatted and loaded.", s.Formatted)
	m.flag("faulted", "1 while a storage error keeps the journal out of service.", s.Fault != nil)
	m.flag("writing", "1 if a segment is open; otherwise the node takes no edits until the next roll.", s.Writing)
	m.gauge("promised_epoch", "The epoch below which writers are refused.", s.Promised)
	m.gauge("writer_epoch", "The epoch of the last writer to start a segment.", s.WriterEpoch)
	m.gauge("last_written_txid", "The highest txid held.", s.Highest)
	m.gauge("lag_txns", "Committed txids that this node is behind.", s.Lag())
	m.gauge("last_write_timestamp_seconds", "When the last batch arrived, or 0.", max(0, s.LastWrite.Unix()))
	m.gauge("segments", "Segments held.", int64(s.Segments))
	m.gauge("damaged_segments", "Finalized segments that are damaged and not yet mended.", int64(s.Damaged))
	m.gauge("last_scrub_timestamp_seconds", "When the last full scrub ended, or 0.", j.scrubbed.Load())
	m.gauge("cache_bytes", "Memory held by the edit cache.", s.CacheBytes)
	if free, total, err := j.diskSpace(); err == nil {
		m.gauge("disk_free_bytes", "Space that is left for the journal on its file system.", free)
		m.gauge("disk_total_bytes", "The size of the journal's file system.", total)
	}
	m.counter("batches_written_total", "Batches written.", s.Batches)
	m.counter("lagging_batches_total", "Batches that were committed before they arrived.", s.LaggingBatches)
	m.counter("txns_written_total", "Ops written.", s.Txns)
	m.counter("bytes_written_total", "Bytes of ops written.", s.Bytes)
	m.counter("txns_served_total", "Ops served from the edit cache.", s.TxnsServed)
	m.counter("bytes_served_total", "Bytes served from the edit cache.", s.BytesServed)
	m.counter("cache_misses_total", "Requests for ops that the edit cache does not hold.", s.CacheMisses)
	m.counter("segments_synced_total", "Missed segments fetched from other members.", s.SegmentsSynced)
	m.counter("segments_mended_total", "Damaged segments replaced from other members.", s.SegmentsMended)
	m.counter("torn_tails_total", "Torn tails cut off in-progress segments.", s.TornTails)
	m.counter("storage_errors_total", "Calls that failed in the file system.", s.StorageErrors)

	syncs := j.syncs.snapshot()
	buckets := map[float64]uint64{}
	var below uint64
	for i, count := range syncs.total {
		below += count
		if end := bucketEnd(i); end&(end-1) == 0 && end >= 1<<6 && end <= 1<<24 {
			buckets[float64(end)/1e6] = below
		}
	}
	m.out <- prometheus.MustNewConstHistogram(m.describe("sync_seconds", "Time to write and sync a batch."), below, syncs.sum.Seconds(), buckets)
}

type metricSink struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m metricSink) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("journalnode_"+name, help, nil, m.labels)
}

func (m metricSink) send(name, help string, kind prometheus.ValueType, value float64) {
	m.out <- prometheus.MustNewConstMetric(m.describe(name, help), kind, value)
}

func (m metricSink) gauge(name, help string, value int64) {
	m.send(name, help, prometheus.GaugeValue, float64(value))
}

func (m metricSink) counter(name, help string, value int64) {
	m.send(name, help, prometheus.CounterValue, float64(value))
}

func (m metricSink) flag(name, help string, set bool) { m.gauge(name, help, zeroOrOne(set)) }

func zeroOrOne(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
