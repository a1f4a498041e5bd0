package history

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

const (
	// Node has a child for each entry, named by its ID.
	Node = "UnderstudyHistory"
	// DefaultSize and MaxSize count entries. The names of MaxSize fit well within one ZooKeeper reply.
	DefaultSize = 500
	MaxSize     = 10_000

	// giveWay keeps the old active's entries from queueing, in ZooKeeper, ahead of its successor's writes.
	giveWay      = 250 * time.Millisecond
	writeTimeout = 5 * time.Second
	// inFlight is how many entries are asked for at once.
	inFlight = 32
)

// Log reads the history and adds to it. It is safe for concurrent use.
type Log struct {
	zookeeper *znodes.Shared
	size      int
	log       *zap.Logger
	added     chan struct{}
	// writer and count make IDs unique, and order the entries of one instant.
	writer string

	mu    sync.Mutex
	count int
	// pending entries wait for ZooKeeper, oldest first.
	pending []Entry
	// known holds, by ID, the stored entries that we have read or written. They never change.
	known map[string]Entry
}

// NewLog returns a log that keeps the last size entries. It does no I/O.
func NewLog(zookeeper *znodes.Shared, size int, log *zap.Logger) *Log {
	return &Log{zookeeper: zookeeper, size: size, log: log, added: make(chan struct{}, 1), writer: rand.Text()[:6], known: map[string]Entry{}}
}

// Add completes an entry and queues it for Run. It never blocks.
func (l *Log) Add(e Entry) Entry {
	if e.At.IsZero() {
		e.At = time.Now()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Format, e.At = Format, e.At.UTC()
	l.count++
	// The ID is chosen here, not by ZooKeeper, so that a write whose reply was lost can be repeated.
	e.ID = fmt.Sprintf("%s-%s-%06d", e.At.Format("20060102T150405.000000000Z"), l.writer, l.count)
	l.pending = last(append(l.pending, e), l.size)
	select {
	case l.added <- struct{}{}:
	default:
	}
	return e
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// Run stores what is added until ctx ends, and then makes one last try.
func (l *Log) Run(ctx context.Context) {
	var retry <-chan time.Time
	for failing := false; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
			continue
		case <-l.added:
		case <-retry:
		}
		if e, ok := l.next(); ok && (e.Kind == core.Released || e.Kind == core.Demoted) {
			time.Sleep(min(giveWay, time.Until(e.At.Add(giveWay))))
		}
		err := l.Flush(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.log.Warn("cannot store the history, and will keep trying", zap.Error(err))
		}
		if retry, failing = nil, err != nil; failing {
			retry = time.After(time.Second)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := l.Flush(ctx); err != nil {
		l.log.Warn("the last entries of the history are in this log only", zap.Error(err))
	}
}

func (l *Log) next() (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		return Entry{}, false
	}
	return l.pending[0], true
}

// Flush stores the pending entries, and deletes the oldest beyond the log's size.
func (l *Log) Flush(ctx context.Context) error {
	if _, ok := l.next(); !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := znodes.With(ctx, l.zookeeper, func(s *znodes.Session) (struct{}, error) {
		for e, ok := l.next(); ok; e, ok = l.next() {
			data, err := json.Marshal(e)
			if err == nil {
				err = s.Add(Node, e.ID, data)
			}
			if err != nil {
				return struct{}{}, err
			}
			l.mu.Lock()
			l.known[e.ID] = e
			l.pending = slices.DeleteFunc(l.pending, func(p Entry) bool { return p.ID == e.ID })
			l.mu.Unlock()
		}
		return struct{}{}, l.trim(s)
	})
	return err
}

func (l *Log) trim(s *znodes.Session) error {
	ids, err := l.list(s)
	if err != nil {
		return err
	}
	for _, id := range ids[:max(0, len(ids)-l.size)] {
		if err := s.Remove(Node + "/" + id); err != nil {
			return err
		}
	}
	return nil
}

// list returns the stored IDs in order, and forgets the entries that have gone.
func (l *Log) list(s *znodes.Session) ([]string, error) {
	l.mu.Lock()
	before := slices.Collect(maps.Keys(l.known))
	l.mu.Unlock()
	if err := s.Sync(); err != nil {
		return nil, err
	}
	ids, err := s.List(Node)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range before {
		if _, stored := slices.BinarySearch(ids, id); !stored {
			delete(l.known, id)
		}
	}
	return ids, nil
}

// Read returns the last n entries, or all if n is 0. Without ZooKeeper it
// returns those that this Log has seen, and says so.
func (l *Log) Read(ctx context.Context, n int) Listing {
	if n <= 0 {
		n = MaxSize
	}
	var listing Listing
	if _, err := znodes.With(ctx, l.zookeeper, func(s *znodes.Session) (struct{}, error) { return struct{}{}, l.fetch(s, n) }); err != nil {
		listing.Incomplete = err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	listing.Entries = Merge(n, slices.Collect(maps.Values(l.known)), l.pending)
	return listing
}

// fetch makes the last n stored entries known.
func (l *Log) fetch(s *znodes.Session, n int) error {
	ids, err := l.list(s)
	if err != nil {
		return err
	}
	var reads errgroup.Group
	reads.SetLimit(inFlight)
	for _, id := range last(ids, n) {
		l.mu.Lock()
		_, known := l.known[id]
		l.mu.Unlock()
		if known {
			continue
		}
		reads.Go(func() error {
			data, err := s.Get(Node + "/" + id)
			if err != nil || data == nil {
				return err
			}
			e := decode(id, data)
			l.mu.Lock()
			defer l.mu.Unlock()
			l.known[id] = e
			return nil
		})
	}
	return reads.Wait()
}

// decode shows a damaged entry as one, so that it hides neither itself nor the rest.
func decode(id string, data []byte) (e Entry) {
	if err := json.Unmarshal(data, &e); err != nil || e.Kind == "" {
		e = Entry{Kind: "unreadable", Summary: fmt.Sprintf("the znode %s/%s is not an entry", Node, id)}
	}
	e.ID = id
	return e
}

// Merge returns the last n of all the entries, once each and oldest first. It is never nil.
func Merge(n int, lists ...[]Entry) []Entry {
	all := append([]Entry{}, slices.Concat(lists...)...)
	slices.SortFunc(all, func(a, b Entry) int { return strings.Compare(a.ID, b.ID) })
	return last(slices.CompactFunc(all, func(a, b Entry) bool { return a.ID == b.ID }), n)
}
