package journal

import (
	"maps"
	"math/bits"
	"sync"
	"time"
)

// A histogram counts durations in microseconds, eight buckets to each doubling.
type histogram [8 * 30]uint64

func bucketOf(micros uint64) int {
	shift := max(bits.Len64(micros)-4, 0)
	return min(8*shift+int(micros>>shift), len(histogram{})-1)
}

// bucketEnd returns the least duration above bucket i, in microseconds.
func bucketEnd(i int) uint64 {
	shift := max(i/8-1, 0)
	return uint64(i-8*shift+1) << shift
}

func (h *histogram) count() (n uint64) {
	for _, c := range h {
		n += c
	}
	return n
}

// percentile is at most an eighth too high.
func (h *histogram) percentile(p uint64) (micros uint64) {
	rank := (h.count()*p + 99) / 100
	for i, seen := 0, uint64(0); seen < rank; i++ {
		seen, micros = seen+h[i], bucketEnd(i)-1
	}
	return micros
}

// Hadoop reports percentiles for the last whole window of each of these lengths.
var windows = [...]time.Duration{time.Minute, 5 * time.Minute, time.Hour}

// latencies records how long a journal's batches take.
type latencies struct {
	mu sync.Mutex
	latencySnapshot
	number  [len(windows)]int64     // of the present window
	atStart [len(windows)]histogram // total when it began
}

type latencySnapshot struct {
	total histogram
	sum   time.Duration
	last  [len(windows)]histogram
}

func (l *latencies) add(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total[bucketOf(uint64(d.Microseconds()))]++
	l.sum += d
}

// roll closes the windows that have ended.
func (l *latencies) roll(uptime time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for w, length := range windows {
		if number := int64(uptime / length); number != l.number[w] {
			for i, c := range l.total {
				l.last[w][i] = c - l.atStart[w][i]
			}
			l.number[w], l.atStart[w] = number, l.total
		}
	}
}

func (l *latencies) snapshot() latencySnapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latencySnapshot
}

// callStats counts the RPCs served, by method.
type callStats struct {
	mu       sync.Mutex
	byMethod map[string]callCount
}

type callCount struct {
	calls, failures int64
	took            time.Duration
}

func (c callCount) meanMillis() float64 { return c.took.Seconds() * 1000 / float64(max(c.calls, 1)) }

func (s *callStats) add(method string, took time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byMethod == nil {
		s.byMethod = map[string]callCount{}
	}
	c := s.byMethod[method]
	c.calls++
	c.took += took
	if err != nil {
		c.failures++
	}
	s.byMethod[method] = c
}

func (s *callStats) snapshot() map[string]callCount {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.byMethod)
}
