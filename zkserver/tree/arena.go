package tree

import (
	"encoding/binary"
	"slices"
)

// nodeID numbers nodes in order of birth, hence parents first. 0 is no node.
type nodeID uint32

const (
	idBytes    = 4
	granule    = 8
	maxPacked  = 1024
	slabBytes  = 16 << 10
	slabSlots  = slabBytes / granule
	largeClass = maxPacked/granule + 1
	// maxSlabs keeps a class's slots, and the one after its last, within 32 bits.
	maxSlabs = 1<<32/slabSlots - 1
	// overread is how many bytes after any record can be loaded.
	overread = 8
)

// arena holds a record of bytes for each node. Records of one size class lie
// side by side with no gaps: the last one moves into a slot that falls free.
// So memory follows the data, and the garbage collector has nothing to scan.
type arena struct {
	// These give each id's place. Class 0 means that the node is gone.
	class []uint8
	slot  []uint32
	// isParent spares most nodes a look in Tree.families.
	isParent []bool

	// A slot starts with its record's id. One of largeClass is a slab to itself.
	classes [largeClass + 1]sizeClass
}

type sizeClass struct {
	slabs [][]byte
	end   uint32 // the slot after the last
}

type place struct {
	class uint8
	slot  uint32 // slab*slabSlots + offset/granule; in largeClass, the slab
}

func (a *arena) place(id nodeID) place { return place{a.class[id], a.slot[id]} }

func (a *arena) has(id nodeID) bool { return a.class[id] != 0 }

// nextID is the id that newID will return.
func (a *arena) nextID() nodeID { return nodeID(len(a.class)) }

func (a *arena) newID() nodeID {
	a.class, a.slot, a.isParent = append(a.class, 0), append(a.slot, 0), append(a.isParent, false)
	return a.nextID() - 1
}

// at returns the slab from a place on.
func (a *arena) at(p place) []byte {
	slabs := a.classes[p.class].slabs
	if p.class == largeClass {
		return slabs[p.slot]
	}
	return slabs[p.slot/slabSlots][p.slot%slabSlots*granule:]
}

// record starts with id's record, and holds until the next vacate.
func (a *arena) record(id nodeID) []byte { return a.at(a.place(id))[idBytes:] }

// resize returns room for id's record. If that is somewhere else, the old place
// stays intact, to copy from, until the caller passes it to vacate.
func (a *arena) resize(id nodeID, size int) (record []byte, old place) {
	size += idBytes
	class := uint8(min((size+granule-1)/granule, largeClass))
	if old = a.place(id); old.class == class {
		if slab := a.at(old); class != largeClass || size+overread <= len(slab) && size > len(slab)/2 {
			return slab[idBytes:], place{}
		}
	}
	c := &a.classes[class]
	a.class[id], a.slot[id] = class, c.end
	if class == largeClass {
		slab := slices.Grow([]byte(nil), size+overread)
		c.slabs, c.end = append(c.slabs, slab[:cap(slab)]), c.end+1
	} else {
		if int(c.end/slabSlots) == len(c.slabs) {
			if len(c.slabs) == maxSlabs {
				panic("the tree holds 32 GiB of nodes of one size, which is its limit")
			}
			c.slabs = append(c.slabs, make([]byte, slabBytes))
		}
		if c.end%slabSlots == lastSlot(class) {
			c.end += slabSlots - lastSlot(class)
		} else {
			c.end += uint32(class)
		}
	}
	a.label(id)
	return a.record(id), old
}

// lastSlot is that of a class's first slab.
func lastSlot(class uint8) uint32 {
	step := uint32(class)
	return (slabBytes-overread)/granule/step*step - step
}

func (a *arena) label(id nodeID) { binary.LittleEndian.PutUint32(a.at(a.place(id)), uint32(id)) }

// vacate frees a place, which may move any other record. The zero place is none.
func (a *arena) vacate(p place) {
	if p.class == 0 {
		return
	}
	c := &a.classes[p.class]
	switch {
	case p.class == largeClass:
		c.end--
	case c.end%slabSlots == 0:
		c.end -= slabSlots - lastSlot(p.class)
	default:
		c.end -= uint32(p.class)
	}
	last := a.at(place{p.class, c.end})
	if p.slot != c.end {
		a.slot[binary.LittleEndian.Uint32(last)] = p.slot
	}
	keep := int(c.end)
	if p.class == largeClass {
		c.slabs[p.slot] = last
	} else {
		copy(a.at(p), last[:int(p.class)*granule])
		keep = int(c.end/slabSlots) + 2 // a spare, lest one record's coming and going cost a slab each time
	}
	if keep < len(c.slabs) {
		c.slabs = slices.Delete(c.slabs, keep, len(c.slabs))
	}
}

func (a *arena) remove(id nodeID) {
	p := a.place(id)
	a.class[id] = 0
	a.vacate(p)
}

// renumber closes the gaps among the ids, keeping their order. It returns each old id's new one, or 0.
func (a *arena) renumber(count int) []nodeID {
	class, slot, isParent := a.class, a.slot, a.isParent
	a.class, a.slot, a.isParent = make([]uint8, 1, 2*count), make([]uint32, 1, 2*count), make([]bool, 1, 2*count)
	renamed := make([]nodeID, len(class))
	for old := range class {
		if class[old] != 0 {
			id := a.newID()
			renamed[old], a.class[id], a.slot[id], a.isParent[id] = id, class[old], slot[old], isParent[old]
			a.label(id)
		}
	}
	return renamed
}
