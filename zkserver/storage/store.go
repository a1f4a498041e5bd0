// Package storage keeps a member's history in ZooKeeper's own files, so that it
// can start on a stopped Java server's directories and hand them back.
// docs/zab.md describes the files.
package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

// ErrDamaged marks a refusal to start on files that have lost part of the history.
var ErrDamaged = errors.New("the data is damaged")

// The files hold every client's data whatever its ACLs say.
const (
	dirMode  = 0o750
	fileMode = 0o640
)

// Options says where and how to store.
type Options struct {
	FS         vfs.FS
	DataDir    string
	DataLogDir string
	// PreallocBytes is the most by which a log grows ahead of its records.
	PreallocBytes int64
	// NoSync is forceSync=no: appends are not made durable.
	NoSync bool
	// Compression is "", "gz" or "snappy", for the snapshots that we write.
	Compression string
	// TrustEmpty accepts logs with no snapshot as a whole history, as 3.4 wrote them.
	TrustEmpty bool
	// RetainWhenFull, if set, lets Open call Purge with it when the disk is too full to start on.
	RetainWhenFull int
	// Warn tells the operator of damage that was worked around.
	Warn func(text string)
}

// StateMachine is the part of replica.StateMachine that storage needs.
type StateMachine interface {
	Load(r io.Reader, zxid int64) (install func(), err error)
	Apply(txns []zab.Txn) error
	Snapshot() zab.Snapshot
}

// Store is a member's open directories. One goroutine calls Execute and Close,
// and one other may call SaveSnapshot and Purge.
type Store struct {
	opts            Options
	fs              vfs.FS
	sm              StateMachine
	snapDir, logDir string
	locks           []vfs.File

	log      logWriter
	incoming vfs.File // the snapshot arriving from the leader

	accepted, current uint32
	hasCurrent        bool // the file exists
	committed         vfs.File
	failed            error
}

// Outcome is what Execute leaves to its caller.
type Outcome struct {
	// Install, if set, must be called before the Node hears that the Ops are done.
	Install func()
	// Save, if set, is an OpSnapshot to pass to SaveSnapshot.
	Save *zab.Op
}

// Execute carries out ops in order, with one fdatasync for each run of appends.
// After an error the Store can only be closed: memory has run ahead of the disk.
func (s *Store) Execute(ops []zab.Op) (Outcome, error) {
	var out Outcome
	committed := int64(0)
	for i := 0; i < len(ops) && s.failed == nil; i++ {
		switch op := &ops[i]; op.Kind {
		case zab.OpAppend:
			s.log.append(op.Txns)
		case zab.OpCommitted:
			committed = op.Zxid
		default:
			if s.failed = s.log.sync(); s.failed == nil {
				s.failed = s.execute(op, &out)
			}
		}
	}
	if s.failed == nil {
		s.failed = s.log.sync()
	}
	// Without syncs a power loss may shorten the log, and the operator has accepted that.
	if s.failed == nil && committed > 0 && !s.opts.NoSync {
		s.failed = s.writeCommitted(committed)
	}
	return out, explainFull(s.failed)
}

func explainFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w; free some space, or set autopurge.purgeInterval, which at start-up also deletes old snapshots and logs", err)
	}
	return err
}

func (s *Store) execute(op *zab.Op, out *Outcome) (err error) {
	switch op.Kind {
	case zab.OpTruncate:
		return s.truncateLog(op.Zxid)
	case zab.OpAcceptEpoch:
		return s.acceptEpoch(op.Epoch)
	case zab.OpCurrentEpoch:
		return s.setCurrentEpoch(op.Epoch)
	case zab.OpIdentity:
		return s.writeIdentity(op.Identity)
	case zab.OpMembers:
		return s.writeMembers(op.Members)
	case zab.OpSnapshot:
		save := *op
		out.Save = &save
		return s.log.close()
	case zab.OpSnapshotChunk:
		return s.receiveChunk(op.Offset, op.Data)
	case zab.OpInstall:
		out.Install, err = s.installSnapshot(op.Zxid)
		return err
	}
	return fmt.Errorf("unknown kind of disk operation %d", op.Kind)
}

// Close releases the files and the directories.
func (s *Store) Close() error {
	errs := []error{s.log.close()}
	if s.committed != nil && s.failed == nil {
		errs = append(errs, s.committed.Sync())
	}
	for _, f := range append([]vfs.File{s.committed, s.incoming}, s.locks...) {
		if f != nil {
			errs = append(errs, f.Close())
		}
	}
	return errors.Join(errs...)
}

func (s *Store) path(name string) string { return filepath.Join(s.snapDir, name) }

// remove deletes a file that may already be gone.
func (s *Store) remove(path string) error {
	if err := s.fs.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
