// Package store keeps one journal in Hadoop's directory format, and enforces
// the acceptor's side of the quorum journal protocol on it.
//
// It has no goroutines, timers or sockets, and reaches the disk only through a
// [vfs.FS], so the simulation runs it as it ships.
//
// Whatever a call's answer depends on is durable before the call returns. A
// storage error makes the journal forget what it knew: the next call reads the
// directory again, exactly as after a restart.
package store

import (
	"cmp"
	"errors"
	"io/fs"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// NoTxid is Hadoop's value for an unknown txid.
const NoTxid int64 = -12345

// Options configure a [Journal]. The zero value is usable.
type Options struct {
	Log *zap.Logger
	// Perm is the mode of the current directory. Zero means 0700.
	Perm fs.FileMode
	// CacheBytes bounds the edits kept for [Journal.JournaledEdits], which
	// fails if it is zero.
	CacheBytes int64
	// PadBytes is how far padding runs ahead of the ops. Zero means 1 MiB.
	PadBytes int64
	// OnChores is called when [Journal.DoChores] has work. It must not block.
	OnChores func()
	// OnGap is called when a writer starts a segment whose predecessor is not
	// here. It must not block.
	OnGap func()
	// OnSync is told how long each batch took to write and sync.
	OnSync func(time.Duration)
}

// Journal is one journal's directory. It is safe for concurrent use.
type Journal struct {
	id      string
	dir     directory
	options Options
	log     *zap.Logger

	// chores is held for work on files that must not hold up the writer, and by
	// whatever moves or replaces the current directory. It comes before mu.
	chores sync.Mutex

	// mu is held across the I/O of a call, and guards all up to view.
	mu     sync.Mutex
	lock   vfs.File // in_use.lock, held while the journal is formatted
	loaded bool     // the fields below mirror the directory
	closed bool
	fault  error // why the directory cannot be loaded

	identity    Identity
	promised    int64
	writerEpoch int64
	serial      int64 // the highest seen in the promised epoch
	committed   int64
	// savedCommitted is what the file holds. It may lag by a second: the value
	// is no vote, only the check that stops a recovery which rot has misled.
	savedCommitted int64

	index
	open *draft // the draft being written, if any
	// following means that the writer's last word was a write that worked, so
	// whatever else it has committed is queued for this node.
	following bool
	spare     *segment.Writer // an empty segment, ready to be renamed into place
	// generation rises when history is rewritten, which voids downloads in flight.
	generation  int
	purgedBelow int64
	sweepDue    bool
	tempFiles   int

	view view
}

// New returns the journal whose files are under root. It does no I/O, and root
// need not exist.
func New(fsys vfs.FS, id, root string, options Options) *Journal {
	options.Perm = cmp.Or(options.Perm, 0o700)
	options.PadBytes = cmp.Or(options.PadBytes, 1<<20)
	if options.OnChores == nil {
		options.OnChores = func() {}
	}
	if options.OnGap == nil {
		options.OnGap = func() {}
	}
	if options.OnSync == nil {
		options.OnSync = func(time.Duration) {}
	}
	j := &Journal{
		id:        id,
		dir:       newDirectory(fsys, root),
		options:   options,
		log:       cmp.Or(options.Log, zap.NewNop()).With(zap.String("journal", id)),
		serial:    -1,
		committed: NoTxid,
	}
	j.view.cache.capacity = options.CacheBytes
	return j
}

// ID returns the journal's name, the last part of a qjournal:// URI.
func (j *Journal) ID() string { return j.id }

// call runs f with the journal locked, loaded and known to be formatted.
func (j *Journal) call(f func() error) error {
	return j.locked(func() error {
		if !j.loaded {
			if err := j.load(); err != nil {
				return err
			}
		}
		return f()
	})
}

// locked runs f, and takes any error but a [*Refusal] for a storage error.
func (j *Journal) locked(f func() error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return j.refuse(ClassIO, "the JournalNode is stopping")
	}
	defer j.publish()
	err := f()
	if err != nil && !isRefusal(err) {
		if j.fault == nil || j.fault.Error() != err.Error() {
			j.log.Error("storage failed; the journal will be read from disk again", zap.Error(err))
		}
		j.view.update(func(s *Status) { s.StorageErrors++ })
		j.fault = err
		j.unload()
	}
	return err
}

// IsFormatted reports whether the journal has an identity.
func (j *Journal) IsFormatted() (bool, error) {
	_, err := j.Identity()
	if IsNotFormatted(err) {
		return false, nil
	}
	return err == nil, err
}

// Identity returns the contents of the VERSION file.
func (j *Journal) Identity() (id Identity, err error) {
	err = j.call(func() error {
		id = j.identity
		return nil
	})
	return id, err
}

// Close makes everything durable and gives up the directory.
func (j *Journal) Close() error {
	j.chores.Lock()
	defer j.chores.Unlock()
	return j.locked(func() (err error) {
		if j.loaded {
			err = errors.Join(j.closeOpen(), j.saveCommitted())
		}
		j.unload()
		j.release()
		j.closed = true
		return err
	})
}
