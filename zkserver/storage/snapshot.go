package storage

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"slices"

	"understudy/internal/vfs"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// syncEveryBytes keeps a large snapshot from piling up dirty pages, which a sync
// of the log on the same file system may have to wait for.
const syncEveryBytes = 4 << 20

// SaveSnapshot durably writes and closes a snapshot. A failure leaves the Store usable.
func (s *Store) SaveSnapshot(zxid int64, snapshot zab.Snapshot) error {
	defer snapshot.Close()
	// A name of its own: the leader's snapshot of the same zxid may be arriving.
	temp := s.path(outgoingName)
	f, err := vfs.Create(s.fs, temp, fileMode)
	if err != nil {
		return err
	}
	if err = compress(&pacedWriter{file: f}, s.opts.Compression, snapshot); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = s.publish(temp, zxid, s.opts.Compression)
	}
	if err != nil {
		_ = s.fs.Remove(temp) // give a full disk its space back
	}
	return err
}

func (s *Store) publish(temp string, zxid int64, compression string) error {
	if err := s.fs.Rename(temp, zxidPath(s.snapDir, snapshotPrefix, zxid, compression)); err != nil {
		return err
	}
	return s.fs.SyncDir(s.snapDir)
}

type pacedWriter struct {
	file   vfs.File
	offset int64
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	n, err := w.file.WriteAt(p, w.offset)
	before := w.offset
	if w.offset += int64(n); err == nil && before/syncEveryBytes != w.offset/syncEveryBytes {
		err = w.file.Sync()
	}
	return n, err
}

func (s *Store) receiveChunk(offset int64, data []byte) error {
	if offset == 0 {
		if s.incoming != nil {
			_ = s.incoming.Close() // an earlier transfer broke off
		}
		var err error
		if s.incoming, err = vfs.Create(s.fs, s.path(incomingName), fileMode); err != nil {
			return err
		}
	}
	if s.incoming == nil {
		return errors.New("the leader's snapshot arrived without its start")
	}
	_, err := (&pacedWriter{s.incoming, offset}).Write(data)
	return err
}

// installSnapshot makes the received snapshot the history. Older files stay until
// they are purged; recovery cannot mistake them for part of the new history,
// because the next log is chained to the snapshot.
func (s *Store) installSnapshot(zxid int64) (install func(), err error) {
	if s.incoming == nil {
		return nil, errors.New("the leader's snapshot is empty")
	}
	err = errors.Join(s.incoming.Sync(), s.incoming.Close())
	if s.incoming = nil; err != nil {
		return nil, err
	}
	if install, err = s.load(zxidFile{path: s.path(incomingName), zxid: zxid}); err != nil {
		return nil, fmt.Errorf("load the leader's snapshot: %w", err)
	}
	if err := s.truncateLog(zxid); err != nil {
		return nil, err
	}
	if err := s.publish(s.path(incomingName), zxid, ""); err != nil {
		return nil, err
	}
	return install, s.removeTwins(zxid)
}

// removeTwins deletes compressed snapshots that would hide the one just installed.
func (s *Store) removeTwins(zxid int64) error {
	snapshots, err := list(s.fs, s.snapDir, snapshotPrefix)
	for _, f := range snapshots {
		if f.zxid == zxid && f.compression != "" {
			err = errors.Join(err, s.remove(f.path), s.fs.SyncDir(s.snapDir))
		}
	}
	return err
}

// readSnapshot passes read a snapshot's uncompressed contents.
func (s *Store) readSnapshot(f zxidFile, read func(io.Reader) error) error {
	file, err := vfs.Open(s.fs, f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	r, err := decompress(io.NewSectionReader(file, 0, size), f.compression)
	if err != nil {
		return err
	}
	return read(r)
}

func (s *Store) load(f zxidFile) (install func(), err error) {
	err = s.readSnapshot(f, func(r io.Reader) (err error) {
		install, err = s.sm.Load(r, f.zxid)
		return err
	})
	return install, err
}

// checkSeal verifies a snapshot without parsing it: whatever its sections, it ends
// in the Adler-32 of all before, and the string "/".
func checkSeal(r io.Reader) error {
	const sealSize = 8 + 4 + 1
	in, sum := bufio.NewReaderSize(r, 32<<10), adler32.New()
	for {
		b, err := in.Peek(in.Size())
		body := max(0, len(b)-sealSize)
		sum.Write(b[:body])
		if errors.Is(err, io.EOF) {
			if !bytes.Equal(b[body:], wire.AppendString(wire.AppendInt64(nil, int64(sum.Sum32())), "/")) {
				return errors.New("its checksum does not match")
			}
			return nil
		} else if err != nil {
			return err
		}
		_, _ = in.Discard(body) // cannot fail: they are buffered
	}
}

// Purge deletes the files that the newest retain intact snapshots do not need. It
// returns how many.
func (s *Store) Purge(retain int) (int, error) {
	snapshots, err := list(s.fs, s.snapDir, snapshotPrefix)
	if err != nil || len(snapshots) < retain {
		return 0, err
	}
	for i, f := range slices.Backward(snapshots) {
		if err := s.readSnapshot(f, checkSeal); err != nil {
			s.opts.Warn(fmt.Sprintf("%s does not count among the snapshots to keep: %v", f.path, err))
		} else if retain--; retain <= 0 {
			return s.purgeBefore(f.zxid, snapshots[:i])
		}
	}
	return 0, nil
}

func (s *Store) purgeBefore(zxid int64, snapshots []zxidFile) (int, error) {
	logs, err := list(s.fs, s.logDir, logPrefix)
	if err != nil {
		return 0, err
	}
	// A snapshot that we keep may have been renamed into place, but not yet for good.
	if err := s.fs.SyncDir(s.snapDir); err != nil {
		return 0, err
	}
	old := slices.Concat(snapshots, logs[:firstNeeded(logs, zxid)])
	for i, f := range old {
		if err := s.remove(f.path); err != nil {
			return i, err
		}
	}
	return len(old), nil
}
