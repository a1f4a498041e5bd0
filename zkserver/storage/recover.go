package storage

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"understudy/internal/vfs"
	"understudy/zkserver/zab"
)

// Open locks the directories, loads the newest intact snapshot into sm, and applies
// the part of the log that is known to have committed. It never starts on less
// than the member has acknowledged: it fails with ErrDamaged, having changed no
// log or snapshot, or reports the member as Blank.
func Open(opts Options, sm StateMachine) (*Store, zab.Recovered, error) {
	s := &Store{
		opts: opts, fs: opts.FS, sm: sm,
		snapDir: filepath.Join(opts.DataDir, versionDir), logDir: filepath.Join(opts.DataLogDir, versionDir),
	}
	s.log = logWriter{opts: &s.opts, dir: s.logDir}
	r := &recovery{Store: s}
	err := explainFull(r.run())
	if err == nil {
		return s, r.found, nil
	}
	s.failed = err
	_ = s.Close()
	if errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w. If the other members are sound, move %s aside and start again: this member will catch up before it votes. "+
			"Otherwise restore the files from a backup", err, strings.Join(s.dirs(), " and "))
	}
	return nil, zab.Recovered{}, err
}

func (s *Store) dirs() []string { return slices.Compact([]string{s.snapDir, s.logDir}) }

const maxFailedElections = 1 << 24

// recovery is the work of Open.
type recovery struct {
	*Store
	found zab.Recovered

	snapshots, logs []zxidFile
	committed       int64 // from the committed file
	ours            bool  // that file exists, so we have run here before
	// newLogLock is set if dataLogDir's lock file is empty: we have not run there.
	newLogLock vfs.File

	loaded   *zxidFile  // nil if the history starts from nothing
	unusable []zxidFile // newer snapshots, whose zxids the log must therefore reach
	last     int64      // of the history so far
	endOfLog int64      // the size of the newest log's intact part; 0 if it has no record
}

func (r *recovery) run() error {
	for _, step := range []func() error{r.lock, r.listFiles, r.readMeta, r.loadSnapshot, r.replay, r.checkReach} {
		if err := step(); err != nil {
			return err
		}
	}
	err := r.settle()
	if errors.Is(err, syscall.ENOSPC) && r.opts.RetainWhenFull > 0 {
		if _, err = r.Purge(r.opts.RetainWhenFull); err == nil {
			err = r.settle()
		}
	}
	return err
}

func (r *recovery) lock() error {
	for _, dir := range r.dirs() {
		if err := vfs.MkdirAll(r.fs, dir, dirMode); err != nil {
			return err
		}
	}
	lock, err := r.fs.Lock(r.path(lockName))
	if err != nil {
		return fmt.Errorf("is another zkserver using this dataDir? %w", err)
	}
	r.locks = append(r.locks, lock)
	if r.logDir == r.snapDir {
		return nil
	}
	// A name of its own, since the two paths may lead to one directory.
	if lock, err = r.fs.Lock(filepath.Join(r.logDir, logLockName)); err != nil {
		return fmt.Errorf("is another zkserver using this dataLogDir? %w", err)
	}
	r.locks = append(r.locks, lock)
	size, err := lock.Size()
	if size == 0 {
		r.newLogLock = lock
	}
	return err
}

func (r *recovery) listFiles() (err error) {
	if r.snapshots, err = list(r.fs, r.snapDir, snapshotPrefix); err != nil {
		return err
	}
	if r.logs, err = list(r.fs, r.logDir, logPrefix); err != nil {
		return err
	}
	if err := r.checkMisplaced(r.snapDir, logPrefix, r.logs, "dataLogDir", r.logDir); err != nil {
		return err
	}
	return r.checkMisplaced(r.logDir, snapshotPrefix, r.snapshots, "dataDir", r.snapDir)
}

// checkMisplaced catches a dataLogDir that was set or swapped without moving the files.
func (r *recovery) checkMisplaced(dir, prefix string, known []zxidFile, key, home string) error {
	files, err := list(r.fs, dir, prefix)
	for _, f := range files {
		if !slices.ContainsFunc(known, func(k zxidFile) bool { return k.zxid == f.zxid }) {
			return fmt.Errorf("%s is not under %s; move it to %s, or correct the setting", f.path, key, home)
		}
	}
	return err
}

func (r *recovery) readMeta() (err error) {
	if r.committed, r.ours, err = r.readCommitted(); err != nil {
		return err
	}
	if r.accepted, _, err = r.readEpoch(acceptedEpochName); err != nil {
		return err
	}
	if r.current, r.hasCurrent, err = r.readEpoch(currentEpochName); err != nil {
		return err
	}
	if r.found.Identity, err = r.readIdentity(); err != nil {
		return err
	}
	r.found.AcceptedEpoch = max(r.accepted, r.current)
	r.found.Members, err = r.readMembers()
	return err
}

func (r *recovery) loadSnapshot() error {
	var failure error
	for _, f := range slices.Backward(r.snapshots) {
		install, err := r.load(f)
		if err == nil {
			install()
			r.loaded, r.last, r.found.Applied = &f, f.zxid, f.zxid
			return nil
		}
		failure = fmt.Errorf("%s is unusable: %w", f.path, err)
		r.opts.Warn(failure.Error())
		r.unusable = append(r.unusable, f)
	}

	switch {
	case failure != nil:
		return fmt.Errorf("%w: no snapshot is intact; %w", ErrDamaged, failure)
	case len(r.logs) > 0 && (!r.opts.TrustEmpty || zab.Counter(r.logs[0].zxid) != 1):
		return fmt.Errorf("%w: %s has logs, but %s has no snapshot (for a whole database from ZooKeeper 3.4, set snapshot.trust.empty=true)",
			ErrDamaged, r.logDir, r.snapDir)
	}
	install, err := r.sm.Load(nil, 0)
	if err == nil {
		install()
	}
	return err
}

func (r *recovery) replay() error {
	for _, f := range r.logs[firstNeeded(r.logs, r.last+1):] {
		if err := r.replayLog(f); err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) replayLog(f zxidFile) error {
	in, err := openLog(r.fs, f.path)
	if err != nil {
		return err
	}
	defer in.close()
	r.endOfLog = 0
	for {
		previous := in.previous
		txn, err := in.next()
		if err != nil {
			return err
		}
		if txn == nil {
			break
		}
		if r.endOfLog == 0 && txn.Zxid() != f.zxid {
			return fmt.Errorf("%w: %s starts with zxid %#x", ErrDamaged, f.path, txn.Zxid())
		}
		r.endOfLog = in.offset
		if r.loaded != nil && txn.Zxid() <= r.loaded.zxid && r.last == r.loaded.zxid {
			continue
		}
		// Java names some snapshots after the start of an epoch, which no record has.
		unchained := in.chained && previous != r.last && (zab.Counter(r.last) != 0 || previous > r.last)
		if unchained || !zab.Follows(r.last, txn.Zxid()) {
			return fmt.Errorf("%w: the history has a hole between zxid %#x and zxid %#x in %s", ErrDamaged, r.last, txn.Zxid(), f.path)
		}
		if err := r.take(txn); err != nil {
			return fmt.Errorf("%w: %s: %w", ErrDamaged, f.path, err)
		}
	}
	if err := in.checkEnd(in.chained || in.offset == 0 && r.ours); err != nil {
		return err
	}
	if in.torn {
		r.opts.Warn(fmt.Sprintf("%s ends at byte %d in a write that a crash interrupted", f.path, in.offset))
	}
	return nil
}

// take adds txn to the history.
func (r *recovery) take(txn zab.Txn) error {
	r.last = txn.Zxid()
	r.unusable = slices.DeleteFunc(r.unusable, func(f zxidFile) bool { return f.zxid == r.last })
	// Only a standalone server writes in epoch 0, and it commits all that it logs.
	if r.last > r.committed && zab.Epoch(r.last) > 0 {
		r.found.Tail = append(r.found.Tail, slices.Clone(txn))
		return nil
	}
	r.found.Applied = r.last
	r.found.SinceSnapshot++
	return r.sm.Apply([]zab.Txn{txn})
}

// checkReach compares the end of the history with the other evidence of it.
func (r *recovery) checkReach() error {
	// The file has no checksum, and every member would adopt a wild value for good.
	if r.accepted > max(r.current, zab.Epoch(r.last))+maxFailedElections {
		return fmt.Errorf("%w: %s holds %d, far above currentEpoch", ErrDamaged, r.path(acceptedEpochName), r.accepted)
	}
	for _, f := range r.unusable {
		if zab.Counter(f.zxid) != 0 && (r.loaded == nil || f.zxid != r.loaded.zxid) {
			return fmt.Errorf("%w: %s is unusable, and the logs do not lead to it from an older snapshot", ErrDamaged, f.path)
		}
	}
	if r.found.Applied < r.committed && (zab.Counter(r.committed) != 0 || r.last < r.committed) {
		return fmt.Errorf("%w: the history ends at zxid %#x, but %s shows that it reached %#x "+
			"(delete that file if you have restored older data on purpose)", ErrDamaged, r.last, r.path(committedName), r.committed)
	}
	return nil
}

// settle tidies up, and makes durable all that was found: a process that was killed
// may have left some of it in the page cache alone.
func (r *recovery) settle() error {
	if len(r.logs) > 0 {
		var err error
		if newest := r.logs[len(r.logs)-1]; r.endOfLog == 0 {
			err = r.remove(newest.path)
		} else {
			err = r.cut(newest, r.endOfLog)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range []string{incomingName, outgoingName} {
		if err := r.remove(r.path(name)); err != nil {
			return err
		}
	}
	if err := r.judgeBlank(); err != nil {
		return err
	}
	for _, dir := range r.dirs() {
		if err := r.fs.SyncDir(dir); err != nil {
			return err
		}
	}
	if f := r.newLogLock; f != nil {
		if _, err := f.WriteAt([]byte(formatLine), 0); err != nil {
			return err
		}
		if err := f.Sync(); err != nil {
			return err
		}
	}
	// Java takes logs without a snapshot for damage, and so do we.
	if r.loaded == nil {
		if err := r.SaveSnapshot(r.found.Applied, r.sm.Snapshot()); err != nil {
			return err
		}
	}
	r.log.last = r.last
	if r.opts.NoSync {
		return r.openCommitted(0)
	}
	return r.openCommitted(r.found.Applied)
}

// judgeBlank withdraws the member's promise if the files beside it look incomplete.
func (r *recovery) judgeBlank() error {
	lostLogs := len(r.logs) == 0 && (r.loaded == nil || !r.ours || r.newLogLock != nil)
	if r.accepted > 0 && (!r.hasCurrent || lostLogs) {
		r.opts.Warn(fmt.Sprintf("%s records an epoch, but files are missing beside it; this member will catch up before it votes", r.snapDir))
		if err := r.remove(r.path(acceptedEpochName)); err != nil {
			return err
		}
		r.accepted = 0
	}
	// currentEpoch claims all that its leader inherited, which was in those logs.
	if reached := zab.Epoch(r.last); lostLogs && r.current > reached {
		if err := r.fs.SyncDir(r.snapDir); err != nil {
			return err
		}
		if err := r.setCurrentEpoch(reached); err != nil {
			return err
		}
	}
	r.found.CurrentEpoch = r.current
	if r.accepted > 0 {
		return r.removeInitialize()
	}
	trusted, err := r.hasInitialize()
	r.found.Blank = !trusted
	return err
}
