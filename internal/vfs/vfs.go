// Package vfs is the one file interface that all storage goes through. OS is
// the real thing; Mem lets a seeded simulator run the same storage code under
// power loss, I/O errors and a full disk.
//
// Nothing is durable until it is synced: a file's contents by File.Sync, and
// its name (creation, rename, link, removal) by FS.SyncDir on its directory.
package vfs

import (
	"errors"
	"io"
	"io/fs"
)

// ErrLocked is returned by FS.Lock when someone else holds the lock.
var ErrLocked = errors.New("locked by another process")

// FS is a file system. Its errors name the path and match fs.ErrNotExist,
// fs.ErrExist and syscall.ENOSPC as package os's do.
type FS interface {
	// OpenFile takes os.O_RDONLY, O_WRONLY, O_RDWR, O_CREATE, O_EXCL and O_TRUNC.
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	// Rename atomically replaces newname, unless that is a directory.
	Rename(oldname, newname string) error
	// Link makes a hard link.
	Link(oldname, newname string) error
	// Remove deletes a file or an empty directory.
	Remove(name string) error
	Mkdir(name string, perm fs.FileMode) error
	// ReadDir returns the names in a directory, sorted.
	ReadDir(name string) ([]string, error)
	Stat(name string) (fs.FileInfo, error)
	Chmod(name string, perm fs.FileMode) error
	// SyncDir makes a directory's entries durable.
	SyncDir(name string) error
	// Lock opens or creates name and takes an exclusive lock on it that Java's
	// FileChannel.tryLock respects. Closing the file releases the lock. It
	// fails with ErrLocked instead of waiting.
	Lock(name string) (File, error)
}

// File is an open file. It has no position; wrap it in io.NewSectionReader or
// io.NewOffsetWriter to stream. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes the contents and the size durable (fdatasync). After a failed
	// Sync, what was written since the last good one must be taken as lost.
	Sync() error
	Truncate(size int64) error
	Size() (int64, error)
}
