package watch

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"understudy/zkserver/wire"
)

type plainWatch struct {
	owner int
	path  string
	kind  Kind
}

func (w plainWatch) hears(event wire.EventType, path string) bool {
	switch w.kind {
	case Data:
		return w.path == path && event != wire.NodeChildrenChanged
	case Children:
		return w.path == path && (event == wire.NodeChildrenChanged || event == wire.NodeDeleted)
	case Persistent:
		return w.path == path
	}
	return event != wire.NodeChildrenChanged && (w.path == "/" || strings.HasPrefix(path+"/", w.path+"/"))
}

func TestTableMatchesAPlainList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table Table[int]
		watchers := []*Watcher[int]{{Owner: 0}, {Owner: 1}, {Owner: 2}}
		plain := map[plainWatch]bool{}
		paths := rapid.SampledFrom([]string{"/", "/a", "/ab", "/a/b", "/a/b/c"})
		draw := func(t *rapid.T) plainWatch {
			return plainWatch{rapid.IntRange(0, 2).Draw(t, "owner"), paths.Draw(t, "path"), 1 << rapid.IntRange(0, 3).Draw(t, "kind")}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				w := draw(t)
				table.Add(watchers[w.owner], w.path, w.kind)
				plain[w] = true
			},
			"remove": func(t *rapid.T) {
				w := draw(t)
				if table.Has(watchers[w.owner], w.path, w.kind) != plain[w] {
					t.Fatalf("Has(%v) is wrong", w)
				}
				table.Remove(watchers[w.owner], w.path, w.kind)
				delete(plain, w)
			},
			"fire": func(t *rapid.T) {
				event, path := wire.EventType(rapid.IntRange(1, 4).Draw(t, "event")), paths.Draw(t, "path")
				var got, want []int
				table.Fire(event, path, func(owner int) { got = append(got, owner) })
				for w := range plain {
					if w.hears(event, path) {
						want, plain[w] = append(want, w.owner), w.kind >= Persistent
						if !plain[w] {
							delete(plain, w)
						}
					}
				}
				slices.Sort(got)
				if slices.Sort(want); !slices.Equal(got, slices.Compact(want)) {
					t.Fatalf("%v heard it, want %v", got, want)
				}
			},
			"": func(t *rapid.T) {
				if table.Len() != len(plain) {
					t.Fatalf("%d watches, want %d", table.Len(), len(plain))
				}
			},
		})
		for _, w := range watchers {
			if table.Drop(w); w.Bytes() != 0 {
				t.Fatalf("a dropped watcher still counts %d bytes", w.Bytes())
			}
		}
		if table.Len() != 0 || table.Bytes() != 0 || len(table.byPath) != 0 || table.recursive != 0 {
			t.Fatalf("left over: %+v", table)
		}
	})
}
