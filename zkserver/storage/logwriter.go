package storage

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

const (
	// A log grows ahead of its records by written zeros, not by a hole, so that most
	// syncs have no metadata to commit. That halves their cost, but writes every
	// block twice, which a large batch is better off without.
	minGrowBytes    = 64 << 10
	maxGrowBytes    = 1 << 20
	largeBatchBytes = 64 << 10

	keptBufferBytes = 4 << 20
)

// logWriter appends to the newest log. It starts a new file after every close,
// restart and truncation, so it never holds a stale offset.
type logWriter struct {
	opts *Options
	dir  string
	last int64 // the zxid of the history, buffer included

	file      vfs.File
	first     int64 // names the file; 0 until a record is appended
	size      int64 // of the records written
	allocated int64
	buffer    []byte
}

func (w *logWriter) append(txns []zab.Txn) {
	for _, txn := range txns {
		if w.first == 0 {
			w.first, w.buffer = txn.Zxid(), appendLogHeader(w.buffer, w.last)
		}
		w.last, w.buffer = txn.Zxid(), appendRecord(w.buffer, txn)
	}
}

// sync makes all that was appended durable.
func (w *logWriter) sync() error {
	if len(w.buffer) == 0 {
		return nil
	}
	if err := w.write(); err != nil {
		// After a failed fdatasync the kernel may keep showing pages that it will
		// never write. The next start must not take them for durable; close cuts them off.
		w.buffer = nil
		return fmt.Errorf("append to the transaction log: %w", err)
	}
	if w.buffer = w.buffer[:0]; cap(w.buffer) > keptBufferBytes {
		w.buffer = nil
	}
	return nil
}

func (w *logWriter) write() error {
	created := w.file == nil
	if created {
		f, err := w.opts.FS.OpenFile(zxidPath(w.dir, logPrefix, w.first, ""), os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
		if err != nil {
			return err
		}
		w.file = f
	}
	end := w.size + int64(len(w.buffer))
	if end > w.allocated && len(w.buffer) < largeBatchBytes {
		growth := min(max(end, minGrowBytes), maxGrowBytes, w.opts.PreallocBytes)
		w.buffer = append(w.buffer, make([]byte, growth)...)
	}
	if _, err := w.file.WriteAt(w.buffer, w.size); err != nil {
		return err
	}
	if !w.opts.NoSync {
		if err := w.file.Sync(); err != nil {
			return err
		}
	}
	if created {
		if err := w.opts.FS.SyncDir(w.dir); err != nil {
			return err
		}
	}
	w.size, w.allocated = end, max(w.allocated, w.size+int64(len(w.buffer)))
	return nil
}

// close ends the file, which sync must have left whole.
func (w *logWriter) close() (err error) {
	if w.file != nil {
		err = w.file.Truncate(w.size)
		if w.opts.NoSync && err == nil {
			err = w.file.Sync() // only the newest log may be cut short
		}
		err = errors.Join(err, w.file.Close())
	}
	w.file, w.first, w.size, w.allocated = nil, 0, 0, 0
	return err
}

// truncateLog drops every record after zxid. It works from the end, so a crash
// leaves a prefix of the log.
func (s *Store) truncateLog(zxid int64) error {
	if err := s.log.close(); err != nil {
		return err
	}
	logs, err := list(s.fs, s.logDir, logPrefix)
	if err != nil {
		return err
	}
	for _, f := range slices.Backward(logs) {
		if f.zxid <= zxid {
			err = s.cutAfter(f, zxid)
			break
		}
		if err := s.removeLog(f); err != nil {
			return err
		}
	}
	s.log.last = zxid
	return err
}

func (s *Store) removeLog(f zxidFile) error {
	if err := s.remove(f.path); err != nil {
		return err
	}
	return s.fs.SyncDir(s.logDir)
}

func (s *Store) cutAfter(f zxidFile, zxid int64) error {
	r, err := openLog(s.fs, f.path)
	if err != nil {
		return err
	}
	defer r.close()
	for {
		at := r.offset
		txn, err := r.next()
		if txn == nil {
			return err
		}
		if txn.Zxid() > zxid {
			return s.cut(f, at)
		}
	}
}

// cut durably sets a log's size.
func (s *Store) cut(f zxidFile, size int64) error {
	file, err := s.fs.OpenFile(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err = file.Truncate(size); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
