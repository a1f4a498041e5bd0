package store

import (
	"slices"
	"sort"

	"understudy/journal/segment"
)

const (
	chunkBytes = 64 << 10
	// A reply ends at the first chunk that takes it past this size.
	maxReplyBytes = 8 << 20
)

// cache holds an unbroken run of the newest ops, all of one layout.
type cache struct {
	capacity int64
	size     int64 // the chunks' capacities
	layout   int32
	chunks   []chunk
	next     int64 // the txid after the last
}

// A chunk holds whole ops. Its bytes never change, so readers copy them unlocked.
type chunk struct {
	first int64
	ops   []byte
}

func (c *cache) reset() { c.chunks, c.size = nil, 0 }

// add takes a batch that [segment.CheckBatch] has passed.
func (c *cache) add(b Batch, layout int32) {
	if c.capacity == 0 {
		return
	}
	if b.First != c.next || layout != c.layout {
		c.reset()
	}
	c.layout, c.next = layout, b.First
	for records := b.Records; len(records) > 0; {
		size := int(segment.OpSize(records))
		if n := len(c.chunks); n == 0 || size > cap(c.chunks[n-1].ops)-len(c.chunks[n-1].ops) {
			room := max(size, int(min(chunkBytes, c.capacity/8)))
			c.chunks = append(c.chunks, chunk{c.next, make([]byte, 0, room)})
			c.size += int64(room)
		}
		last := &c.chunks[len(c.chunks)-1]
		last.ops = append(last.ops, records[:size]...)
		records = records[size:]
		c.next++
	}
	for c.size > c.capacity {
		c.size -= int64(cap(c.chunks[0].ops))
		c.chunks[0] = chunk{}
		c.chunks = c.chunks[1:]
	}
}

// A run is a snapshot of some of the cache.
type run struct {
	layout int32
	chunks []chunk
}

// from returns a run whose first chunk holds txid, which must be cached.
func (c *cache) from(txid int64) run {
	first := sort.Search(len(c.chunks), func(i int) bool { return c.chunks[i].first > txid }) - 1
	end := first + 1
	for size := 0; end < len(c.chunks) && size < maxReplyBytes; end++ {
		size += len(c.chunks[end].ops)
	}
	return run{c.layout, slices.Clone(c.chunks[first:end])}
}

// encode returns a header and up to maxCount ops from since on, or nothing.
func (r run) encode(since int64, maxCount int) (count int, editLog []byte) {
	parts := [][]byte{segment.AppendHeader(nil, r.layout)}
	for _, c := range r.chunks {
		ops := c.ops
		for txid := c.first; txid < since; txid++ {
			ops = ops[segment.OpSize(ops):]
		}
		size := 0
		for ; size < len(ops) && count < maxCount; count++ {
			size += int(segment.OpSize(ops[size:]))
		}
		parts = append(parts, ops[:size])
	}
	if count == 0 {
		return 0, nil
	}
	return count, slices.Concat(parts...)
}
