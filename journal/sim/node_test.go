package sim

import (
	"context"
	"errors"
	"fmt"
	"io"

	"understudy/internal/vfs"
	"understudy/journal/store"
)

const root = "/edits/sim"

var (
	identity       = store.Identity{Layout: -67, NamespaceID: 42, ClusterID: "CID-sim", CTime: 1}
	errUnreachable = errors.New("unreachable")
)

// node is one JournalNode. It is also the catchup.Member that the others see.
type node struct {
	world   *world
	id      int
	disk    *vfs.Mem
	journal *store.Journal
	fault   vfs.Fault // armed for a step to come
	cutOff  bool
	told    int64 // the highest promise that it has let anyone rely on
	owed    int64 // the highest epoch won with its promise, even one from before a wipe
}

func (n *node) String() string { return fmt.Sprint("jn", n.id) }

func (n *node) newDisk() {
	n.disk, n.told = vfs.NewMem(n.world.rand.Uint64()), 0
	n.disk.SetLossySync(true)
	n.boot()
}

func (n *node) boot() {
	n.fault = nil
	n.disk.SetFault(func(op vfs.Op, name string) error {
		if err := n.world.ioStep(op); err != nil || n.fault == nil {
			return err
		}
		return n.fault(op, name)
	})
	n.journal = store.New(n.disk, "sim", root, store.Options{CacheBytes: 16 << 10, PadBytes: 4096})
}

func (n *node) restart(powerLoss bool) {
	n.world.tracef("%v restarts, power loss %v", n, powerLoss)
	if powerLoss {
		n.disk.PowerLoss()
	} else {
		n.disk.Restart()
	}
	n.boot()
	if j := n.world.join; j != nil && j.node == n {
		j.Join = nil // the join's process went too
	}
}

func (n *node) up() error {
	if n.cutOff || n.disk.Crashed() {
		return errUnreachable
	}
	return nil
}

func (n *node) Identity(context.Context) (store.Identity, error) {
	if err := n.up(); err != nil {
		return store.Identity{}, err
	}
	return n.journal.Identity()
}

func (n *node) Promised(context.Context) (int64, error) {
	if err := n.up(); err != nil {
		return 0, err
	}
	return n.journal.Promised()
}

func (n *node) Finalized(context.Context) (store.Manifest, error) {
	n.world.interleave()
	if err := n.up(); err != nil {
		return store.Manifest{}, err
	}
	return n.journal.Manifest(0, false)
}

func (n *node) Open(_ context.Context, _ store.Identity, start int64) (io.ReadCloser, error) {
	return n.download(start, false)
}

// download lets other calls through before and after the file is opened, as a real one does.
func (n *node) download(start int64, inProgressOK bool) (io.ReadCloser, error) {
	n.world.interleave()
	defer n.world.interleave()
	if err := n.up(); err != nil {
		return nil, err
	}
	f, err := n.journal.OpenSegment(start, inProgressOK)
	if err != nil {
		return nil, err
	}
	size := f.Size
	if n.world.chance(n.world.dropRate) {
		size = n.world.rand.Int64N(size + 1)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, 0, size), f}, nil
}
