package page

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// sink writes the metrics of one scrape.
type sink struct {
	out chan<- prometheus.Metric
	// labels alternate names and values.
	labels []string
	// sent drops a repeated series, such as a server listed twice, which would fail the whole scrape.
	sent map[string]bool
}

// with adds labels, as names and values in turn.
func (s sink) with(labels ...string) sink {
	s.labels = slices.Concat(s.labels, labels)
	return s
}

func (s sink) send(name, help string, kind prometheus.ValueType, value float64) {
	labels, series := prometheus.Labels{}, name
	for pair := range slices.Chunk(s.labels, 2) {
		labels[pair[0]] = strings.ToValidUTF8(pair[1], "?")
		series += "\xff" + labels[pair[0]]
	}
	if !s.sent[series] {
		s.sent[series] = true
		s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("zkfc_"+name, help, nil, labels), kind, value)
	}
}

func (s sink) gauge(name, help string, value float64) {
	s.send(name, help, prometheus.GaugeValue, value)
}

func (s sink) flag(name, help string, set bool) {
	s.gauge(name, help, map[bool]float64{true: 1}[set])
}

// timestamp sends nothing for the zero time.
func (s sink) timestamp(name, help string, t time.Time) {
	if !t.IsZero() {
		s.gauge(name+"_timestamp_seconds", help, float64(t.UnixMilli())/1000)
	}
}

func counters[K ~string](s sink, name, help, label string, counts map[K]int64) {
	for key, count := range counts {
		s.with(label, string(key)).send(name+"_total", help, prometheus.CounterValue, float64(count))
	}
}

// oneOf sends a series for each option, which is 1 for the chosen one.
func oneOf[K ~string](s sink, name, help, label string, chosen K, options ...K) {
	for _, option := range options {
		s.with(label, string(option)).flag(name, help, option == chosen)
	}
}
