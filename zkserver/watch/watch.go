// Package watch keeps track of which connection watches which path, and
// decides who hears of a change. A Table is not safe for concurrent use.
package watch

import (
	"iter"
	"math/bits"
	"strings"

	"understudy/zkserver/wire"
)

// Kind is a set of the ways to watch a path.
type Kind uint8

// The kinds of watch. Data and Children fire once.
const (
	Data Kind = 1 << iota
	Children
	Persistent
	Recursive
	Any = Data | Children | Persistent | Recursive
)

// entryBytes is roughly what a watch costs beside its path.
const entryBytes = 128

// Watcher is one connection's side of a Table.
type Watcher[T any] struct {
	Owner T
	paths map[string]struct{}
	bytes int
	heard uint64 // the last change that reached it
}

// Bytes estimates the memory that the watcher's watches take.
func (w *Watcher[T]) Bytes() int { return w.bytes }

// Table holds every watch on a server. The zero value is empty.
type Table[T any] struct {
	byPath    map[string]map[*Watcher[T]]Kind
	count     int
	bytes     int
	recursive int
	changes   uint64
}

// Len returns the number of watches.
func (t *Table[T]) Len() int { return t.count }

// Bytes estimates the memory that all the watches take.
func (t *Table[T]) Bytes() int { return t.bytes }

// Paths yields each pair of a path and one who watches it in any of the given ways.
func (t *Table[T]) Paths(kinds Kind) iter.Seq2[string, *Watcher[T]] {
	return func(yield func(string, *Watcher[T]) bool) {
		for path, watchers := range t.byPath {
			for w, kind := range watchers {
				if kind&kinds != 0 && !yield(path, w) {
					return
				}
			}
		}
	}
}

// Add sets a watch. Setting it again changes nothing.
func (t *Table[T]) Add(w *Watcher[T], path string, kind Kind) {
	old := t.byPath[path][w]
	t.set(w, path, old, old|kind)
}

// Has reports whether w watches path in any of the given ways.
func (t *Table[T]) Has(w *Watcher[T], path string, kinds Kind) bool {
	return t.byPath[path][w]&kinds != 0
}

// Remove cancels w's watches of the given kinds on path.
func (t *Table[T]) Remove(w *Watcher[T], path string, kinds Kind) {
	old := t.byPath[path][w]
	t.set(w, path, old, old&^kinds)
}

// Drop cancels all of w's watches.
func (t *Table[T]) Drop(w *Watcher[T]) {
	for path := range w.paths {
		t.Remove(w, path, Any)
	}
}

// Fire calls notify once for each watcher of a change, and uses up one-shot watches.
func (t *Table[T]) Fire(event wire.EventType, path string, notify func(T)) {
	if t.count == 0 {
		return
	}
	t.changes++
	kinds := Data | Persistent | Recursive
	switch event {
	case wire.NodeDeleted:
		kinds = Any
	case wire.NodeChildrenChanged:
		kinds = Children | Persistent
	}
	t.fireAt(path, kinds, notify)
	for t.recursive > 0 && kinds&Recursive != 0 && len(path) > 1 {
		path = path[:max(strings.LastIndexByte(path, '/'), 1)]
		t.fireAt(path, Recursive, notify)
	}
}

func (t *Table[T]) fireAt(path string, kinds Kind, notify func(T)) {
	for w, has := range t.byPath[path] {
		if has&kinds == 0 {
			continue
		}
		t.set(w, path, has, has&^(kinds&(Data|Children)))
		if w.heard != t.changes {
			w.heard = t.changes
			notify(w.Owner)
		}
	}
}

func (t *Table[T]) set(w *Watcher[T], path string, old, now Kind) {
	if old == now {
		return
	}
	t.count += bits.OnesCount8(uint8(now)) - bits.OnesCount8(uint8(old))
	t.recursive += int(now/Recursive) - int(old/Recursive)
	watchers, size := t.byPath[path], len(path)+entryBytes
	if now == 0 {
		if delete(watchers, w); len(watchers) == 0 {
			delete(t.byPath, path)
		}
		delete(w.paths, path)
		w.bytes -= size
		t.bytes -= size
		return
	}
	if watchers == nil {
		if t.byPath == nil {
			t.byPath = make(map[string]map[*Watcher[T]]Kind)
		}
		watchers = make(map[*Watcher[T]]Kind)
		t.byPath[path] = watchers
	}
	watchers[w] = now
	if old == 0 {
		if w.paths == nil {
			w.paths = make(map[string]struct{})
		}
		w.paths[path] = struct{}{}
		w.bytes += size
		t.bytes += size
	}
}
