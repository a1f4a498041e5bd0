package tree

import (
	"hash/maphash"
	"iter"
)

// index leads from a path's hash to the nodes that may have that path. It holds
// no paths, which is why it is not a map. It is in shards so that growing stalls
// a write for only a sliver of the tree.
type index struct {
	seed   maphash.Seed
	shards [64]shard
}

// shard is a table with linear probing. It always has a free entry, if it has any.
type shard struct {
	entries []entry
	used    int
}

type entry struct {
	hash uint32
	id   nodeID // 0 if the entry is free
}

func (x *index) locate(path []byte) (*shard, uint32) {
	hash := maphash.Bytes(x.seed, path)
	return &x.shards[hash>>32%uint64(len(x.shards))], uint32(hash)
}

func (s *shard) home(hash uint32) int { return int(uint64(hash) * uint64(len(s.entries)) >> 32) }

func (s *shard) next(i int) int {
	if i++; i < len(s.entries) {
		return i
	}
	return 0
}

// candidates yields the ids whose paths hash as path does.
func (x *index) candidates(path []byte) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		s, hash := x.locate(path)
		for i := s.home(hash); s.used > 0 && s.entries[i].id != 0; i = s.next(i) {
			if s.entries[i].hash == hash && !yield(s.entries[i].id) {
				return
			}
		}
	}
}

func (x *index) add(path []byte, id nodeID) {
	s, hash := x.locate(path)
	if s.used++; s.used > len(s.entries)*5/6 {
		s.refit()
	}
	s.put(entry{hash, id})
}

func (s *shard) put(e entry) {
	i := s.home(e.hash)
	for s.entries[i].id != 0 {
		i = s.next(i)
	}
	s.entries[i] = e
}

const spareEntries = 8

func (s *shard) refit() {
	old := s.entries
	s.entries = make([]entry, s.used*8/5+spareEntries)
	for _, e := range old {
		if e.id != 0 {
			s.put(e)
		}
	}
}

func (x *index) remove(path []byte, id nodeID) {
	s, hash := x.locate(path)
	hole := s.home(hash)
	for s.entries[hole].id != id {
		hole = s.next(hole)
	}
	// Each later entry of the run moves back, unless that would put it before its home.
	for i := s.next(hole); s.entries[i].id != 0; i = s.next(i) {
		home := s.home(s.entries[i].hash)
		if stays := hole < home && home <= i || i < hole && (hole < home || home <= i); !stays {
			s.entries[hole], hole = s.entries[i], i
		}
	}
	s.entries[hole] = entry{}
	if s.used--; len(s.entries) > 4*(s.used+spareEntries) {
		s.refit()
	}
}

func (x *index) renumber(renamed []nodeID) {
	for _, s := range &x.shards {
		for i, e := range s.entries {
			s.entries[i].id = renamed[e.id]
		}
	}
}
