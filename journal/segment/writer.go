package segment

import (
	"bytes"
	"errors"

	"understudy/internal/vfs"
)

var padding = bytes.Repeat([]byte{padByte}, 64<<10)

// Writer appends to a segment. It keeps padding ahead of the ops, so that most
// syncs overwrite blocks that exist and have no metadata to flush.
//
// After any error only Abandon may be called.
type Writer struct {
	file     vfs.File
	layout   int32
	padBytes int64 // how much padding to add at a time

	// synced <= size <= padded
	synced int64
	size   int64
	padded int64
}

// Create writes and syncs a segment with no ops. Its name is not yet durable.
func Create(fsys vfs.FS, name string, layout int32, padBytes int64) (*Writer, error) {
	file, err := vfs.Create(fsys, name, 0o644)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, layout: layout, padBytes: padBytes}
	if err = w.Append(AppendHeader(nil, layout)); err == nil {
		err = w.Sync()
	}
	if err != nil {
		w.Abandon()
		return nil, err
	}
	return w, nil
}

// Layout returns the layout in the header.
func (w *Writer) Layout() int32 { return w.layout }

// Size returns the size of the header and the ops.
func (w *Writer) Size() int64 { return w.size }

// Append writes framed ops, without syncing them.
func (w *Writer) Append(records []byte) error {
	if _, err := w.file.WriteAt(records, w.size); err != nil {
		return err
	}
	w.size += int64(len(records))
	if w.size <= w.padded {
		return nil
	}
	for w.padded = w.size; w.padded < w.size+w.padBytes; {
		n, err := w.file.WriteAt(padding[:min(int64(len(padding)), w.padBytes)], w.padded)
		if err != nil {
			return err
		}
		w.padded += int64(n)
	}
	return nil
}

// Sync makes every op so far durable.
func (w *Writer) Sync() error {
	if w.synced < w.size {
		if err := w.file.Sync(); err != nil {
			return err
		}
		w.synced = w.size
	}
	return nil
}

// Close makes every op durable and drops the padding, which may come back
// after a crash.
func (w *Writer) Close() error {
	if err := w.Sync(); err != nil {
		w.Abandon()
		return err
	}
	return errors.Join(w.file.Truncate(w.size), w.file.Close())
}

// Abandon closes the file and cuts off what was not synced: after a failed sync
// the kernel may show bytes that it will never write.
func (w *Writer) Abandon() {
	_ = w.file.Truncate(w.synced) // failing that, the next scan reads past the page cache
	_ = w.file.Close()
}
