package journal

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"understudy/internal/vfs"
)

// keepOwner makes what root creates belong to the owner of its directory.
// Otherwise one `sudo journalnode join` would lock the usual user out.
func keepOwner(fsys vfs.FS) vfs.FS {
	if os.Geteuid() != 0 {
		return fsys
	}
	return inheritingFS{fsys}
}

type inheritingFS struct{ vfs.FS }

func inherit(name string) {
	if parent, err := os.Stat(filepath.Dir(name)); err == nil {
		if owner, ok := parent.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
			_ = os.Lchown(name, int(owner.Uid), int(owner.Gid)) // some file systems have no owners
		}
	}
}

func (i inheritingFS) OpenFile(name string, flag int, perm fs.FileMode) (vfs.File, error) {
	f, err := i.FS.OpenFile(name, flag, perm)
	if err == nil && flag&os.O_CREATE != 0 {
		inherit(name)
	}
	return f, err
}

func (i inheritingFS) Mkdir(name string, perm fs.FileMode) error {
	err := i.FS.Mkdir(name, perm)
	if err == nil {
		inherit(name)
	}
	return err
}

func (i inheritingFS) Lock(name string) (vfs.File, error) {
	f, err := i.FS.Lock(name)
	if err == nil {
		inherit(name)
	}
	return f, err
}
