package segment

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"understudy/internal/vfs"
)

const (
	// Direct I/O needs its memory, offsets and lengths aligned to this.
	blockBytes    = vfs.BlockSize
	maxWriteBytes = 1 << 20
)

var padding = sync.OnceValue(func() []byte {
	b := vfs.AlignedBuffer(256 << 10)
	for i := range b {
		b[i] = padByte
	}
	return b
})

func roundUp[T int | int64](n T) T { return (n + blockBytes - 1) / blockBytes * blockBytes }

// Writer appends to a segment. It keeps padding ahead of the ops, so that most
// syncs overwrite blocks that exist and have no metadata to flush. It writes
// whole blocks, past the page cache where the file system allows.
//
// After any error only Abandon may be called.
type Writer struct {
	file     vfs.File
	layout   int32
	padBytes int64  // how much padding to add at a time
	buffer   []byte // starts with the size%blockBytes bytes of the last block

	// synced <= size <= padded
	synced int64
	size   int64
	padded int64
}

// Create writes and syncs a segment with no ops. Its name is not yet durable.
func Create(fsys vfs.FS, name string, layout int32, padBytes int64) (*Writer, error) {
	w, err := create(fsys, name, directIO, layout, padBytes)
	if errors.Is(err, syscall.EINVAL) {
		return create(fsys, name, 0, layout, padBytes)
	}
	return w, err
}

func create(fsys vfs.FS, name string, flag int, layout int32, padBytes int64) (*Writer, error) {
	file, err := fsys.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC|flag, 0o644)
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
	for rest := records; len(rest) > 0; {
		n := min(len(rest), maxWriteBytes-blockBytes)
		if err := w.write(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	if w.size <= w.padded {
		return nil
	}
	w.padded = roundUp(w.size)
	// Padding that the next batch would use up costs more than it saves.
	if int64(len(records)) > w.padBytes/2 {
		return nil
	}
	for end := w.padded + w.padBytes/blockBytes*blockBytes; w.padded < end; {
		n, err := w.file.WriteAt(padding()[:min(int64(len(padding())), end-w.padded)], w.padded)
		if err != nil {
			return err
		}
		w.padded += int64(n)
	}
	return nil
}

func (w *Writer) write(records []byte) error {
	kept := int(w.size % blockBytes)
	used := kept + len(records)
	whole := roundUp(used)
	if old := w.buffer; whole > len(old) {
		w.buffer = vfs.AlignedBuffer(min(2*whole, maxWriteBytes))
		copy(w.buffer, old[:kept])
	}
	copy(w.buffer[kept:], records)
	copy(w.buffer[used:whole], padding())
	if _, err := w.file.WriteAt(w.buffer[:whole], w.size-int64(kept)); err != nil {
		return err
	}
	copy(w.buffer, w.buffer[used-used%blockBytes:used])
	w.size += int64(len(records))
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
