package vfs

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ErrCrashed is what every call on a crashed Mem returns until Restart or
// PowerLoss, and what files opened before those return ever after.
var ErrCrashed = errors.New("simulated crash")

// Op names an I/O step for a Fault.
type Op string

// The steps of Mem.
const (
	OpOpen     Op = "open"
	OpRead     Op = "read"
	OpReadDir  Op = "readdir"
	OpStat     Op = "stat"
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpTruncate Op = "truncate"
	OpRename   Op = "rename"
	OpLink     Op = "link"
	OpRemove   Op = "remove"
	OpMkdir    Op = "mkdir"
	OpChmod    Op = "chmod"
	OpSyncDir  Op = "syncdir"
)

// Mutates reports whether the step changes what is on disk.
func (op Op) Mutates() bool { return op != OpOpen && op != OpRead && op != OpReadDir && op != OpStat }

// A Fault is asked before each step, and fails it by returning an error.
// ErrCrashed also fails every later step. A failed write may leave a prefix of
// its bytes behind. A Fault must not call the Mem.
type Fault func(op Op, name string) error

// FailAt returns a Fault that fails the nth mutating step from now, counting
// from 1, and no other.
func FailAt(n int, err error) Fault {
	return func(op Op, _ string) error {
		if op.Mutates() {
			if n--; n == 0 {
				return err
			}
		}
		return nil
	}
}

// Mem is an in-memory file system that knows what has been synced. Given the
// same seed and calls it behaves the same. Relative paths start at the root.
type Mem struct {
	mu       sync.Mutex
	rand     *rand.Rand
	root     *inode
	unsynced []dirChange // oldest first
	fault    Fault
	crashed  bool
	boot     int   // files opened in an earlier boot are dead
	capacity int64 // 0 means unlimited

	lossySync bool
}

type inode struct {
	mode fs.FileMode

	entries, syncedEntries map[string]*inode // directories

	data, syncedData []byte // files
	unsynced         []fileChange
	lost             bool // data has changes that are neither synced nor in unsynced
	lockedBy         *memFile
}

// A dirChange reaches the disk whole or not at all, and only after the changes
// that it builds on. A rename has two edits.
type dirChange []entryEdit

type entryEdit struct {
	dir      *inode
	name     string
	from, to *inode // nil means absent
}

// NewMem returns an empty file system.
func NewMem(seed uint64) *Mem {
	return &Mem{rand: rand.New(rand.NewPCG(seed, 0)), root: newDir(0o755)}
}

func newDir(perm fs.FileMode) *inode {
	return &inode{mode: fs.ModeDir | perm, entries: map[string]*inode{}, syncedEntries: map[string]*inode{}}
}

// SetFault installs a Fault; nil removes it.
func (m *Mem) SetFault(f Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = f
}

// SetCapacity makes files fail to grow, with ENOSPC, once their sizes add up to
// bytes. Zero lifts the limit.
func (m *Mem) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// Used returns the sum of the files' sizes.
func (m *Mem) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.root.used()
}

func (n *inode) used() int64 {
	sum := int64(len(n.data))
	for _, child := range n.entries {
		sum += child.used()
	}
	return sum
}

// Crashed reports whether a Fault has returned ErrCrashed since the last
// Restart or PowerLoss.
func (m *Mem) Crashed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.crashed
}

// Restart is kill -9: open files, locks and the Fault are gone. What was written
// stays visible, and what was unsynced stays at risk.
func (m *Mem) Restart() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.restart()
}

func (m *Mem) restart() {
	m.boot++
	m.crashed, m.fault = false, nil
}

// PowerLoss is Restart, but keeps only what was synced and a random share of
// the other directory changes, truncations and written sectors.
func (m *Mem) PowerLoss() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.restart()
	share := []float64{0, 0.5, 0.9, 1}[m.rand.IntN(4)]
	survives := func() bool { return m.rand.Float64() < share }
	for _, change := range m.unsynced {
		if change.applies() && survives() {
			change.persist()
		}
	}
	m.unsynced = nil
	m.root.revert(survives)
}

func (n *inode) revert(survives func() bool) {
	if !n.mode.IsDir() {
		n.revertFile(survives)
		return
	}
	n.entries = maps.Clone(n.syncedEntries)
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		n.entries[name].revert(survives)
	}
}

func (c dirChange) applies() bool {
	return !slices.ContainsFunc(c, func(e entryEdit) bool { return e.dir.syncedEntries[e.name] != e.from })
}

func (c dirChange) persist() {
	for _, e := range c {
		setEntry(e.dir.syncedEntries, e.name, e.to)
	}
}

func setEntry(entries map[string]*inode, name string, n *inode) {
	if n == nil {
		delete(entries, name)
	} else {
		entries[name] = n
	}
}

func (m *Mem) change(edits ...entryEdit) {
	for _, e := range edits {
		setEntry(e.dir.entries, e.name, e.to)
	}
	m.unsynced = append(m.unsynced, edits)
}

func pathError(op Op, name string, err error) error {
	return &fs.PathError{Op: string(op), Path: name, Err: err}
}

// step gives the Fault its turn.
func (m *Mem) step(op Op, name string) error {
	if m.crashed {
		return pathError(op, name, ErrCrashed)
	}
	if m.fault != nil {
		if err := m.fault(op, name); err != nil {
			m.crashed = errors.Is(err, ErrCrashed)
			return pathError(op, name, err)
		}
	}
	return nil
}

// resolve finds name's entry, whose from is nil if only the last element is
// missing.
func (m *Mem) resolve(op Op, name string) (entryEdit, error) {
	e := entryEdit{from: m.root}
	for part := range strings.SplitSeq(filepath.Clean(name), "/") {
		switch {
		case part == "" || part == ".":
		case e.from == nil:
			return e, pathError(op, name, syscall.ENOENT)
		case !e.from.mode.IsDir():
			return e, pathError(op, name, syscall.ENOTDIR)
		default:
			e = entryEdit{dir: e.from, name: part, from: e.from.entries[part]}
		}
	}
	return e, nil
}

// existing takes a step on a name that must exist.
func (m *Mem) existing(op Op, name string) (entryEdit, error) {
	if err := m.step(op, name); err != nil {
		return entryEdit{}, err
	}
	e, err := m.resolve(op, name)
	if err == nil && e.from == nil {
		err = pathError(op, name, syscall.ENOENT)
	}
	return e, err
}

// add gives n a name that must be free.
func (m *Mem) add(op Op, name string, n *inode) error {
	e, err := m.resolve(op, name)
	if err != nil {
		return err
	}
	if e.from != nil {
		return pathError(op, name, syscall.EEXIST)
	}
	e.to = n
	m.change(e)
	return nil
}

// OpenFile implements FS.
func (m *Mem) OpenFile(name string, flag int, perm fs.FileMode) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, err := m.open(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (m *Mem) open(name string, flag int, perm fs.FileMode) (*memFile, error) {
	op := OpOpen
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		op = OpCreate
	}
	if err := m.step(op, name); err != nil {
		return nil, err
	}
	e, err := m.resolve(op, name)
	n := e.from
	switch {
	case err != nil:
		return nil, err
	case n == nil && flag&os.O_CREATE == 0:
		return nil, pathError(op, name, syscall.ENOENT)
	case n == nil:
		n = &inode{mode: perm}
		e.to = n
		m.change(e)
	case flag&os.O_EXCL != 0:
		return nil, pathError(op, name, syscall.EEXIST)
	case n.mode.IsDir():
		return nil, pathError(op, name, syscall.EISDIR)
	case flag&os.O_TRUNC != 0:
		n.change(fileChange{truncate: true})
	}
	return &memFile{m: m, inode: n, name: name, boot: m.boot, writable: flag&(os.O_WRONLY|os.O_RDWR) != 0}, nil
}

// Lock implements FS.
func (m *Mem) Lock(name string) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, err := m.open(name, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if holder := f.inode.lockedBy; holder != nil && holder.boot == m.boot && !holder.closed {
		return nil, pathError("lock", name, ErrLocked)
	}
	f.inode.lockedBy = f
	return f, nil
}

// Rename implements FS.
func (m *Mem) Rename(oldname, newname string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	src, err := m.existing(OpRename, oldname)
	if err != nil {
		return err
	}
	dst, err := m.resolve(OpRename, newname)
	switch {
	case err != nil:
		return err
	case dst.from != nil && dst.from.mode.IsDir():
		return pathError(OpRename, newname, syscall.EEXIST)
	case dst.from == src.from:
		return nil
	case dst.from != nil && src.from.mode.IsDir():
		return pathError(OpRename, newname, syscall.ENOTDIR)
	}
	dst.to = src.from
	m.change(src, dst)
	return nil
}

// Link implements FS.
func (m *Mem) Link(oldname, newname string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	src, err := m.existing(OpLink, oldname)
	if err != nil {
		return err
	}
	if src.from.mode.IsDir() {
		return pathError(OpLink, oldname, syscall.EPERM)
	}
	return m.add(OpLink, newname, src.from)
}

// Remove implements FS.
func (m *Mem) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.existing(OpRemove, name)
	if err != nil {
		return err
	}
	if len(e.from.entries) > 0 || e.dir == nil {
		return pathError(OpRemove, name, syscall.ENOTEMPTY)
	}
	m.change(e)
	return nil
}

// Mkdir implements FS.
func (m *Mem) Mkdir(name string, perm fs.FileMode) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.step(OpMkdir, name); err != nil {
		return err
	}
	return m.add(OpMkdir, name, newDir(perm))
}

// ReadDir implements FS.
func (m *Mem) ReadDir(name string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.existing(OpReadDir, name)
	if err != nil {
		return nil, err
	}
	if !e.from.mode.IsDir() {
		return nil, pathError(OpReadDir, name, syscall.ENOTDIR)
	}
	return slices.Sorted(maps.Keys(e.from.entries)), nil
}

// Stat implements FS. Modification times are zero.
func (m *Mem) Stat(name string) (fs.FileInfo, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.existing(OpStat, name)
	if err != nil {
		return nil, err
	}
	return memInfo{e.name, int64(len(e.from.data)), e.from.mode}, nil
}

// Chmod implements FS. Modes are recorded, not enforced.
func (m *Mem) Chmod(name string, perm fs.FileMode) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.existing(OpChmod, name)
	if err == nil {
		e.from.mode = e.from.mode.Type() | perm
	}
	return err
}

// SyncDir implements FS.
func (m *Mem) SyncDir(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.existing(OpSyncDir, name)
	if err != nil {
		return err
	}
	// A rename drags along the earlier changes of its other directory.
	dirs := []*inode{e.from}
	var due, rest []dirChange
	for _, c := range slices.Backward(m.unsynced) {
		if slices.ContainsFunc(c, func(e entryEdit) bool { return slices.Contains(dirs, e.dir) }) {
			due = append(due, c)
			dirs = append(dirs, c[0].dir, c[len(c)-1].dir)
		} else {
			rest = append(rest, c)
		}
	}
	for _, c := range slices.Backward(due) {
		c.persist()
	}
	slices.Reverse(rest)
	m.unsynced = rest
	return nil
}

type memInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i memInfo) Name() string       { return i.name }
func (i memInfo) Size() int64        { return i.size }
func (i memInfo) Mode() fs.FileMode  { return i.mode }
func (i memInfo) ModTime() time.Time { return time.Time{} }
func (i memInfo) IsDir() bool        { return i.mode.IsDir() }
func (i memInfo) Sys() any           { return nil }
