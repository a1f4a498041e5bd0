package storage

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

const (
	// A log grows ahead of its records by written zeros, not by a hole, so that most
	// syncs have no metadata to commit. That halves their cost, but writes every
	// block twice, which a large batch is better off without.
	minGrowBytes    = 64 << 10
	maxGrowBytes    = 512 << 10
	largeBatchBytes = 64 << 10

	keptBufferBytes = 4 << 20
)

// logWriter appends to the newest log. It starts a new file after every close,
// restart and truncation, so it never holds a stale offset. It writes whole
// blocks, past the page cache: nobody reads a log back while the server runs.
type logWriter struct {
	opts *Options
	dir  string
	last int64 // the zxid of the history, buffer included

	file      vfs.File
	first     int64 // names the file; 0 until a record is appended
	size      int64 // of the records written
	allocated int64
	// buffer is aligned, and holds the file from the start of the block in which size falls.
	buffer []byte
}

func (w *logWriter) append(txns []zab.Txn) {
	for _, txn := range txns {
		w.reserve(logHeaderSize + recordPrefixSize + len(txn) + 1)
		if w.first == 0 {
			w.first, w.buffer = txn.Zxid(), appendLogHeader(w.buffer, w.last)
		}
		w.last, w.buffer = txn.Zxid(), appendRecord(w.buffer, txn)
	}
}

func (w *logWriter) reserve(n int) {
	if need := len(w.buffer) + n; need > cap(w.buffer) {
		w.buffer = append(vfs.AlignedBuffer(max(need, 2*cap(w.buffer), vfs.BlockSize))[:0], w.buffer...)
	}
}

// sync makes all that was appended durable.
func (w *logWriter) sync() error {
	start := w.size &^ (vfs.BlockSize - 1)
	end := start + int64(len(w.buffer))
	if end == w.size {
		return nil
	}
	padded := end
	if end > w.allocated && end-w.size < largeBatchBytes {
		padded += min(max(end, minGrowBytes), maxGrowBytes, w.opts.PreallocBytes)
	}
	padded = (padded + vfs.BlockSize - 1) &^ (vfs.BlockSize - 1)
	w.reserve(int(padded - end))
	blocks := w.buffer[:padded-start]
	clear(blocks[len(w.buffer):])
	if err := w.write(blocks, start); err != nil {
		// After a failed fdatasync the kernel may keep showing pages that it will
		// never write. The next start must not take them for durable; close cuts them off.
		return fmt.Errorf("append to the transaction log: %w", err)
	}
	w.size, w.allocated = end, max(w.allocated, padded)

	tail := w.buffer[len(w.buffer)&^(vfs.BlockSize-1):]
	if w.buffer = w.buffer[:0]; cap(w.buffer) > keptBufferBytes {
		w.buffer = vfs.AlignedBuffer(keptBufferBytes)[:0]
	}
	w.buffer = append(w.buffer, tail...)
	return nil
}

func (w *logWriter) write(blocks []byte, offset int64) (err error) {
	created := w.file == nil
	if created {
		if w.file, err = w.opts.FS.OpenFile(zxidPath(w.dir, logPrefix, w.first, ""), os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode); err != nil {
			return err
		}
		vfs.SetDirect(w.file, !w.opts.NoSync)
	}
	if _, err = w.file.WriteAt(blocks, offset); errors.Is(err, syscall.EINVAL) {
		vfs.SetDirect(w.file, false)
		_, err = w.file.WriteAt(blocks, offset)
	}
	if err == nil && !w.opts.NoSync {
		err = w.file.Sync()
	}
	if err == nil && created {
		err = w.opts.FS.SyncDir(w.dir)
	}
	return err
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
	w.file, w.first, w.size, w.allocated, w.buffer = nil, 0, 0, 0, w.buffer[:0]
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
