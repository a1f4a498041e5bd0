package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"understudy/internal/vfs"
)

// Names under a journal's root. All but the last two are Hadoop's.
const (
	lockFile     = "in_use.lock"
	currentDir   = "current"
	previousDir  = "previous"
	previousTmp  = "previous.tmp"
	finalizedTmp = "finalized.tmp"
	removedTmp   = "removed.tmp"
	scratchDir   = "edits.sync"
	joinDir      = "join.tmp"
	joinLockFile = "join.lock"
)

// Names under current.
const (
	versionFile     = "VERSION"
	promisedFile    = "last-promised-epoch"
	writerEpochFile = "last-writer-epoch"
	committedFile   = "committed-txid"
	paxosDir        = "paxos"
)

// Suffixes of segments that are set aside. The last two are ours.
const (
	suffixEmpty   = ".empty"
	suffixStale   = ".stale"
	suffixTrash   = ".trash"
	suffixTorn    = ".torn"
	suffixCorrupt = ".corrupt"
)

// suffixDownload and an epoch mark a recovery's download.
const suffixDownload = ".epoch="

const filePerm = 0o644

// directory is a journal's root, or one directory below it.
type directory struct {
	fs   vfs.FS
	path string
}

func newDirectory(fsys vfs.FS, root string) directory {
	return directory{&strictFS{FS: fsys}, root}
}

func (d directory) file(name string) string   { return filepath.Join(d.path, name) }
func (d directory) sub(name string) directory { return directory{d.fs, d.file(name)} }
func (d directory) sync() error               { return d.fs.SyncDir(d.path) }

func (j *Journal) current() directory { return j.dir.sub(currentDir) }

func (d directory) has(name string) (bool, error) {
	_, err := d.fs.Stat(d.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// list returns the names in d, or none if it does not exist.
func (d directory) list() ([]string, error) {
	names, err := d.fs.ReadDir(d.path)
	return names, ignoreMissing(err)
}

// rename durably renames an entry of d.
func (d directory) rename(from, to string) error { return d.adopt(d.file(from), to) }

// adopt durably moves the file at path into d.
func (d directory) adopt(path, name string) error {
	if err := d.fs.Rename(path, d.file(name)); err != nil {
		return err
	}
	return d.sync()
}

// remove durably deletes an entry of d and all below it.
func (d directory) remove(name string) error {
	if found, err := d.has(name); !found {
		return err
	}
	if err := vfs.RemoveAll(d.fs, d.file(name)); err != nil {
		return err
	}
	return d.sync()
}

// create durably makes d, with exactly that mode.
func (d directory) create(perm fs.FileMode) error {
	if err := vfs.MkdirAll(d.fs, filepath.Dir(d.path), 0o755); err != nil {
		return err
	}
	if err := vfs.MkdirAll(d.fs, d.path, perm); err != nil {
		return err
	}
	return d.fs.Chmod(d.path, perm)
}

// acquire takes a lock file and, like Hadoop, writes pid@host into it.
func (d directory) acquire(name string) (vfs.File, error) {
	lock, err := d.fs.Lock(d.file(name))
	if errors.Is(err, vfs.ErrLocked) {
		holder, _ := vfs.ReadFile(d.fs, d.file(name))
		return nil, fmt.Errorf("%w (%.80q): stop that one first", err, holder)
	} else if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	if lock.Truncate(0) == nil {
		_, _ = lock.WriteAt(fmt.Appendf(nil, "%d@%s", os.Getpid(), host), 0) // a full disk is no reason to stop
	}
	return lock, nil
}

func (d directory) unlock(name string, lock vfs.File) {
	_ = d.fs.Remove(d.file(name))
	_ = lock.Close()
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// strictFS never lets a directory sync succeed after one has failed.
// A file can be read back from the disk to learn what survived; a directory
// cannot.
type strictFS struct {
	vfs.FS
	failure atomic.Pointer[error]
}

func (s *strictFS) SyncDir(name string) error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	err := s.FS.SyncDir(name)
	// Failing to open a directory, or one that cannot be synced at all, loses nothing.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op != "open" && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EINVAL) {
		err = fmt.Errorf("%w: check the disk, then restart this JournalNode", err)
		s.failure.Store(&err)
	}
	return err
}
