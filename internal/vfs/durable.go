package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// TempSuffix marks a file that WriteAtomic has not finished. It is the suffix
// that Hadoop and ZooKeeper use for the same purpose.
const TempSuffix = ".tmp"

// Open opens a file for reading.
func Open(fsys FS, name string) (File, error) { return fsys.OpenFile(name, os.O_RDONLY, 0) }

// Create creates or empties a file and opens it for reading and writing.
func Create(fsys FS, name string, perm fs.FileMode) (File, error) {
	return fsys.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, perm)
}

// ReadFile returns a whole file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := Open(fsys, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if n, err := f.ReadAt(data, 0); n < len(data) {
		return nil, err
	}
	return data, nil
}

// WriteFile is WriteAtomic for contents held in memory.
func WriteFile(fsys FS, name string, data []byte, perm fs.FileMode) error {
	return WriteAtomic(fsys, name, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteAtomic durably replaces name with what write produces; w is not
// buffered. After an error or a crash the file has its old contents or its new
// ones, and a crash may leave name+TempSuffix behind.
func WriteAtomic(fsys FS, name string, perm fs.FileMode, write func(w io.Writer) error) error {
	temp := name + TempSuffix
	f, err := Create(fsys, temp, perm)
	if err != nil {
		return err
	}
	if err = write(io.NewOffsetWriter(f, 0)); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = fsys.Rename(temp, name)
	}
	if err != nil {
		_ = fsys.Remove(temp) // give a full disk its space back
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// MkdirAll durably creates a directory and its missing parents.
func MkdirAll(fsys FS, name string, perm fs.FileMode) error {
	name = filepath.Clean(name)
	parent := filepath.Dir(name)
	info, err := fsys.Stat(name)
	switch {
	case err == nil && !info.IsDir():
		return &fs.PathError{Op: "mkdir", Path: name, Err: errors.New("exists and is not a directory")}
	case err == nil:
		// A process that died here may have left the entry unsynced. A parent
		// that cannot be read or synced is one that we did not write to.
		if err := fsys.SyncDir(parent); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
		return nil
	case !errors.Is(err, fs.ErrNotExist) || parent == name:
		return err
	}
	if err := MkdirAll(fsys, parent, perm); err != nil {
		return err
	}
	if err := fsys.Mkdir(name, perm); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(parent)
}

// RemoveAll deletes name and all below it. A missing name is no error. The
// removal is durable once the caller has synced name's parent.
func RemoveAll(fsys FS, name string) error {
	// Trying Remove first unlinks a symbolic link instead of following it.
	err := fsys.Remove(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !errors.Is(err, fs.ErrExist) { // ENOTEMPTY
		return err
	}
	children, err := fsys.ReadDir(name)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := RemoveAll(fsys, filepath.Join(name, child)); err != nil {
			return err
		}
	}
	return fsys.Remove(name)
}
