package tree

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"understudy/zkserver/wire"
)

func TestNumbersRoundTrip(t *testing.T) {
	for shift := range 64 {
		for _, v := range []int64{1 << shift, 1<<shift - 1, -1 << shift} {
			b := bytes.Repeat([]byte{0xff}, 2*maxNumberBytes)
			wrote := putNumber(b, v)
			copy(b[wrote:], "whatever follows")
			if got, read := number(b); got != v || read != wrote {
				t.Errorf("%#x in %d bytes came back as %#x in %d", v, wrote, got, read)
			}
		}
	}
}

// A slot that wrapped round would overwrite another node, and then its snapshot.
func TestAFullSizeClassStopsTheMember(t *testing.T) {
	var a arena
	a.classes[1] = sizeClass{slabs: make([][]byte, maxSlabs), end: maxSlabs * slabSlots}
	defer func() {
		if reason := fmt.Sprint(recover()); !strings.Contains(reason, "32 GiB") {
			t.Errorf("one more record gave %s", reason)
		}
	}()
	a.resize(a.newID(), 1)
}

// Records move between size classes, the index grows and shrinks, and ids are
// taken back, while a map says what should be there.
func TestChurnAgainstAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l := newLeader(t, Options{})
	model, born := map[string]string{}, map[string]int{}
	const parents = 5
	for i := range parents {
		l.expect(wire.OK, create(fmt.Sprint("/", i), strings.Repeat("p", i*500), 0))
	}
	var open *Snapshot
	var then string
	for step := range 60_000 {
		path := fmt.Sprintf("/%d/%d", random.IntN(parents), random.IntN(600))
		if strings.HasSuffix(path, "7") {
			path += strings.Repeat("long", 50)
		}
		data := strings.Repeat(string(rune('a'+step%26)), random.IntN([]int{20, 1100, 5000}[step%3]))
		_, exists := model[path]
		switch growing := step/10_000%2 == 0; {
		case !exists && (growing || step%20 == 0):
			l.expect(wire.OK, create(path, data, []wire.CreateMode{wire.Persistent, wire.Ephemeral, wire.Container}[random.IntN(3)]))
			model[path], born[path] = data, step
		case !exists:
		case growing && step%4 != 0:
			l.expect(wire.OK, set(path, data, -1))
			model[path] = data
		default:
			l.expect(wire.OK, remove(path, -1))
			delete(model, path)
		}
		if step%5000 != 4999 {
			continue
		}

		for path, want := range model {
			if n := l.node(path); n == nil || string(n.Data()) != want || n.Path() != path {
				t.Fatalf("step %d: %s is %+v", step, path, n)
			}
		}
		want := slices.SortedFunc(maps.Keys(model), func(a, b string) int { return born[a] - born[b] })
		want = slices.DeleteFunc(want, func(path string) bool { return !strings.HasPrefix(path, "/3/") })
		got := wire.NewDecoder(l.node("/3").AppendChildren(nil)).Strings()
		if l.tree.Len() != len(model)+parents+4 || "/3/"+strings.Join(got, "/3/") != strings.Join(want, "") {
			t.Fatalf("step %d: %d nodes for %d; /3 has %v, want %v", step, l.tree.Len(), len(model), got, want)
		}
		sameTree(t, load(t, save(t, l.tree.Snapshot()), l.tree.zxid), describe(l.tree))
		if open != nil {
			sameTree(t, load(t, save(t, open), open.Zxid()), then)
			open = nil
		} else if step < 30_000 {
			open, then = l.tree.Snapshot(), describe(l.tree)
		}
	}
	slabs := 0
	for _, class := range l.tree.arena.classes {
		slabs += len(class.slabs)
	}
	if ids := int(l.tree.arena.nextID()); ids > 4*l.tree.Len()+64 || slabs > l.tree.Len()+2*largeClass {
		t.Errorf("%d ids and %d slabs are kept for %d nodes", ids, slabs, l.tree.Len())
	}
}
