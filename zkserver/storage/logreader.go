package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

const (
	readBytes  = 1 << 20
	sectorSize = 512
	// maxTornBytes is more than one sync ever has in flight.
	maxTornBytes = 2 * zab.MaxTxnSize
)

// logReader reads one log file.
type logReader struct {
	file vfs.File
	path string
	size int64

	offset int64 // of the next record; 0 if the file has no header
	// previous is the zxid before the next record. At the start of the file it is
	// known only if the file is chained.
	previous int64
	chained  bool
	torn     bool // the file ends in part of a write that a crash interrupted

	window []byte // the file from offset on
	buffer []byte
}

func openLog(fsys vfs.FS, path string) (*logReader, error) {
	f, err := vfs.Open(fsys, path)
	if err != nil {
		return nil, err
	}
	r := &logReader{file: f, path: path}
	if r.size, err = f.Size(); err == nil {
		err = r.fill(logHeaderSize)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	if len(r.window) >= logHeaderSize && bytes.HasPrefix(r.window, []byte(logMagic)) {
		dbid := binary.BigEndian.Uint64(r.window[len(logMagic):])
		if r.chained = dbid&chainedBit != 0; r.chained {
			r.previous = int64(dbid &^ chainedBit)
		}
		r.skip(logHeaderSize)
	}
	return r, nil
}

func (r *logReader) close() { _ = r.file.Close() }

func (r *logReader) skip(n int) { r.offset, r.window = r.offset+int64(n), r.window[n:] }

// fill makes the window n bytes long, or reach the end of the file.
func (r *logReader) fill(n int) error {
	rest := r.size - r.offset
	if int64(len(r.window)) >= min(int64(n), rest) {
		return nil
	}
	size := int(min(int64(max(n, readBytes)), rest))
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	r.window = r.buffer
	if n, err := r.file.ReadAt(r.buffer, r.offset); n < size {
		return fmt.Errorf("read %s: %w", r.path, err)
	}
	return nil
}

// next returns the next transaction, valid until the next call, or nil where the
// intact records end. checkEnd tells why they do.
func (r *logReader) next() (zab.Txn, error) {
	if err := r.fill(recordPrefixSize); err != nil || r.offset == 0 {
		return nil, err
	}
	size, ok := recordSize(r.window)
	if !ok || int64(size) > r.size-r.offset {
		return nil, nil
	}
	if err := r.fill(size); err != nil {
		return nil, err
	}
	txn := payload(r.window[:size])
	if txn != nil {
		r.skip(size)
		r.previous = txn.Zxid()
	}
	return txn, nil
}

// checkEnd accepts what follows the intact records if it is padding or a torn
// write. A crash leaves a write cut short or with whole sectors still zero; any
// other damage is corruption of data that may have been acknowledged.
//
// Intact records after a lost sector are expected only from our own writer, which
// has the record of what committed to back this judgement.
func (r *logReader) checkEnd(ours bool) error {
	end, err := r.dataEnd()
	if err != nil || end <= r.offset {
		return err
	}
	if end-r.offset <= maxTornBytes {
		if err := r.fill(int(end - r.offset + sectorSize)); err != nil {
			return err
		}
		rest := r.window[:min(len(r.window), int(end-r.offset+sectorSize))]
		if later, found := r.findRecord(rest); found {
			r.torn = ours && r.lostSector(rest, later)
		} else {
			r.torn = r.unfinished(rest, int(end-r.offset))
		}
	}
	if !r.torn {
		return fmt.Errorf("%w: %s is corrupt at byte %d", ErrDamaged, r.path, r.offset)
	}
	return nil
}

// dataEnd returns the offset after the last byte that is not zero.
func (r *logReader) dataEnd() (int64, error) {
	chunk := make([]byte, min(readBytes, r.size-r.offset))
	for end := r.size; end > r.offset; end -= int64(len(chunk)) {
		chunk = chunk[:min(int64(len(chunk)), end-r.offset)]
		start := end - int64(len(chunk))
		if n, err := r.file.ReadAt(chunk, start); n < len(chunk) {
			return 0, fmt.Errorf("read %s: %w", r.path, err)
		}
		if !allZero(chunk) {
			return start + int64(len(bytes.TrimRight(chunk, "\x00"))), nil
		}
	}
	return r.offset, nil
}

func allZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }

// findRecord looks in b for an intact record that continues the history.
func (r *logReader) findRecord(b []byte) (at int, found bool) {
	budget := 8 * len(b) // of bytes to checksum: a value can be made to look like many records
	for at = 1; at < len(b); at++ {
		size, ok := recordSize(b[at:])
		if !ok || size > len(b)-at || b[at+size-1] != endOfRecord || zab.Txn(b[at+recordPrefixSize:]).Zxid() <= r.previous {
			continue
		}
		if budget -= size; budget < 0 || payload(b[at:at+size]) != nil {
			return at, true
		}
	}
	return 0, false
}

// lostSector reports whether one of the sectors under b[:n] is zero to its end.
func (r *logReader) lostSector(b []byte, n int) bool {
	for start := 0; start < min(n, len(b)); {
		end := min(len(b), start+sectorSize-int((r.offset+int64(start))%sectorSize))
		if allZero(b[start:end]) {
			return true
		}
		start = end
	}
	return false
}

// unfinished reports whether the record or header that starts b lacks its end or a
// sector. b is all zeros after its first used bytes.
func (r *logReader) unfinished(b []byte, used int) bool {
	size := logHeaderSize
	if r.offset > 0 {
		var ok bool
		if size, ok = recordSize(b); !ok {
			size = recordPrefixSize + 1
		}
	}
	return used < size || r.lostSector(b, size)
}
