package vfs

import (
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// sectorSize is the unit in which unsynced writes survive a power loss or not.
const sectorSize = 512

// A fileChange writes data at off, or sets the size to off.
type fileChange struct {
	off      int64
	data     []byte
	truncate bool
}

func (c fileChange) applyTo(b []byte) []byte {
	end := int(c.off) + len(c.data)
	if end > len(b) {
		b = append(b, make([]byte, end-len(b))...)
	}
	if c.truncate {
		return b[:end]
	}
	copy(b[c.off:], c.data)
	return b
}

func (n *inode) change(c fileChange) {
	n.data = c.applyTo(n.data)
	n.unsynced = append(n.unsynced, c)
}

func (n *inode) revertFile(survives func() bool) {
	if len(n.unsynced) == 0 && !n.lost {
		return
	}
	n.lost = false
	for _, c := range n.unsynced {
		if c.truncate && survives() {
			n.syncedData = c.applyTo(n.syncedData)
		}
		for len(c.data) > 0 {
			size := min(len(c.data), sectorSize-int(c.off%sectorSize))
			if survives() {
				n.syncedData = fileChange{off: c.off, data: c.data[:size]}.applyTo(n.syncedData)
			}
			c.off, c.data = c.off+int64(size), c.data[size:]
		}
	}
	n.data, n.unsynced = append(n.data[:0], n.syncedData...), nil
}

type memFile struct {
	m        *Mem
	inode    *inode
	name     string
	boot     int
	writable bool
	closed   bool
}

func (f *memFile) usable(op Op) error {
	switch {
	case f.boot != f.m.boot || f.m.crashed:
		return pathError(op, f.name, ErrCrashed)
	case f.closed:
		return pathError(op, f.name, fs.ErrClosed)
	case !f.writable && (op == OpWrite || op == OpTruncate):
		return pathError(op, f.name, syscall.EBADF)
	}
	return nil
}

func (f *memFile) step(op Op) error {
	if err := f.usable(op); err != nil {
		return err
	}
	return f.m.step(op, f.name)
}

// fits reports whether the disk has room for the file to reach size.
func (f *memFile) fits(size int64) bool {
	growth := size - int64(len(f.inode.data))
	return f.m.capacity == 0 || growth <= 0 || f.m.root.used()+growth <= f.m.capacity
}

func (f *memFile) ReadAt(p []byte, off int64) (int, error) {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if err := f.step(OpRead); err != nil {
		return 0, err
	}
	n := copy(p, f.inode.data[min(off, int64(len(f.inode.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memFile) WriteAt(p []byte, off int64) (int, error) {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if err := f.usable(OpWrite); err != nil || len(p) == 0 {
		return 0, err
	}
	err := f.m.step(OpWrite, f.name)
	if err != nil {
		p = p[:f.m.rand.IntN(len(p))]
	}
	if !f.fits(off + int64(len(p))) {
		room := int64(len(f.inode.data)) + max(0, f.m.capacity-f.m.root.used()) - off
		p = p[:max(0, room)]
		if err == nil {
			err = pathError(OpWrite, f.name, syscall.ENOSPC)
		}
	}
	if len(p) > 0 {
		f.inode.change(fileChange{off: off, data: slices.Clone(p)})
	}
	return len(p), err
}

func (f *memFile) Truncate(size int64) error {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if err := f.step(OpTruncate); err != nil {
		return err
	}
	if !f.fits(size) {
		return pathError(OpTruncate, f.name, syscall.ENOSPC)
	}
	f.inode.change(fileChange{off: size, truncate: true})
	return nil
}

func (f *memFile) Sync() error {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if err := f.step(OpSync); err != nil {
		if f.m.lossySync && f.usable(OpSync) == nil {
			f.inode.unsynced, f.inode.lost = nil, true
		}
		return err
	}
	for _, c := range f.inode.unsynced {
		f.inode.syncedData = c.applyTo(f.inode.syncedData)
	}
	f.inode.unsynced = f.inode.unsynced[:0]
	return nil
}

func (f *memFile) Size() (int64, error) {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if err := f.step(OpStat); err != nil {
		return 0, err
	}
	return int64(len(f.inode.data)), nil
}

func (f *memFile) Close() error {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if f.closed {
		return pathError("close", f.name, fs.ErrClosed)
	}
	f.closed = true
	return nil
}
