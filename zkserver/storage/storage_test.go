package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"understudy/internal/vfs"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

const dir = "/data/version-2/"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// zxids is a state machine that remembers what it has applied.
type zxids []int64

type sealed struct{ *bytes.Reader }

func (sealed) Close() error { return nil }

func (z zxids) bytes() (b []byte) {
	for _, zxid := range z {
		b = wire.AppendInt64(b, zxid)
	}
	return wire.AppendString(wire.AppendInt64(b, int64(adler32.Checksum(b))), "/")
}

func (z *zxids) Snapshot() zab.Snapshot { return sealed{bytes.NewReader(z.bytes())} }

func (z *zxids) Load(r io.Reader, _ int64) (func(), error) {
	var loaded zxids
	if r != nil {
		data, err := io.ReadAll(r)
		if err = errors.Join(err, checkSeal(bytes.NewReader(data))); err != nil {
			return nil, err
		}
		for d := wire.NewDecoder(data); d.Len() > 13; {
			loaded = append(loaded, d.Int64())
		}
	}
	return func() { *z = loaded }, nil
}

func (z *zxids) Apply(txns []zab.Txn) error {
	for _, txn := range txns {
		*z = append(*z, txn.Zxid())
	}
	return nil
}

func span(epoch, first, last uint32) (z zxids) {
	for counter := first; counter <= last; counter++ {
		z = append(z, zab.Zxid(epoch, counter))
	}
	return z
}

func txn(zxid int64) zab.Txn {
	return append(tree.Header{Zxid: zxid, Op: wire.OpSetData}.Append(nil), bytes.Repeat([]byte{'v'}, 150)...)
}

func appendOp(z zxids) zab.Op {
	op := zab.Op{Kind: zab.OpAppend}
	for _, zxid := range z {
		op.Txns = append(op.Txns, txn(zxid))
	}
	return op
}

// disk is a data directory under test.
type disk struct {
	t testing.TB
	*vfs.Mem
	opts  Options
	store *Store
	found zab.Recovered
}

func newDisk(t testing.TB, seed uint64) *disk {
	d := &disk{t: t, Mem: vfs.NewMem(seed)}
	d.opts = Options{FS: d.Mem, DataDir: "/data", DataLogDir: "/data", PreallocBytes: 1000, Warn: func(string) {}}
	must(t, vfs.MkdirAll(d, dir, 0o755))
	return d
}

// open restarts on the directory, and returns the whole history.
func (d *disk) open() (history zxids, err error) {
	d.Restart()
	var state zxids
	d.store, d.found, err = Open(d.opts, &state)
	_ = state.Apply(d.found.Tail)
	return state, err
}

func (d *disk) expect(want zxids) {
	d.t.Helper()
	got, err := d.open()
	if err != nil || !slices.Equal(got, want) {
		d.t.Fatalf("recovered %x, %v; want %x", got, err, want)
	}
}

func (d *disk) expectRefusal(words string) {
	d.t.Helper()
	before := d.Used()
	if _, err := d.open(); err == nil || !strings.Contains(err.Error(), words) {
		d.t.Fatalf("got %v; want a refusal that says %q", err, words)
	}
	if d.Used() != before {
		d.t.Fatal("the refusal changed the files")
	}
}

func (d *disk) execute(ops ...zab.Op) {
	d.t.Helper()
	_, err := d.store.Execute(ops)
	must(d.t, err)
}

func (d *disk) snapshot(state zxids) {
	d.t.Helper()
	d.execute(zab.Op{Kind: zab.OpSnapshot})
	must(d.t, d.store.SaveSnapshot(state[len(state)-1], state.Snapshot()))
}

func (d *disk) write(name string, data []byte) { must(d.t, vfs.WriteFile(d, dir+name, data, 0o644)) }

func (d *disk) change(name string, edit func([]byte) []byte) {
	data, err := vfs.ReadFile(d, dir+name)
	must(d.t, err)
	d.write(name, edit(data))
}

func flip(at int) func([]byte) []byte { return func(b []byte) []byte { b[at] ^= 4; return b } }

// populated has three logs and snapshots at 0, 1:4 and 1:8. The last log opens epoch 2.
func populated(t testing.TB) (*disk, zxids) {
	d := newDisk(t, 0)
	d.expect(nil)
	d.execute(zab.Op{Kind: zab.OpAcceptEpoch, Epoch: 2}, zab.Op{Kind: zab.OpCurrentEpoch, Epoch: 2}, appendOp(span(1, 1, 4)))
	d.snapshot(span(1, 1, 4))
	d.execute(appendOp(span(1, 5, 8)))
	d.snapshot(span(1, 1, 8))
	d.execute(appendOp(span(2, 1, 6)), zab.Op{Kind: zab.OpCommitted, Zxid: zab.Zxid(2, 6)})
	must(t, d.store.Close())
	return d, slices.Concat(span(1, 1, 8), span(2, 1, 6))
}

func javaLog(z zxids) []byte {
	b := append([]byte(logMagic), make([]byte, 8)...)
	for _, zxid := range z {
		b = appendRecord(b, txn(zxid))
	}
	return append(b, make([]byte, 4096)...)
}

// javaDisk is as Java leaves it: no chain, and none of our files.
func javaDisk(t testing.TB, z zxids) *disk {
	d := newDisk(t, 0)
	d.write("snapshot.0", zxids{}.bytes())
	d.write(fmt.Sprintf("log.%x", z[0]), javaLog(z))
	d.write(acceptedEpochName, []byte("1"))
	d.write(currentEpochName, []byte("1\n"))
	return d
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	for name, c := range map[string]struct {
		remove  []string
		corrupt []string
		refusal string
	}{
		"the newest snapshot is corrupt":   {corrupt: []string{"snapshot.100000008"}},
		"an old log is corrupt":            {corrupt: []string{"log.100000001"}},
		"every snapshot is corrupt":        {corrupt: []string{"snapshot.0", "snapshot.100000004", "snapshot.100000008"}, refusal: "no snapshot is intact"},
		"every snapshot is gone":           {remove: []string{"snapshot.0", "snapshot.100000004", "snapshot.100000008"}, refusal: "has no snapshot"},
		"the newest log is gone":           {remove: []string{"log.200000001"}, refusal: "reached 0x200000006"},
		"the newest log's header is wrong": {corrupt: []string{"log.200000001"}, refusal: "log.200000001 is corrupt"},
		"the end of an epoch is gone":      {remove: []string{"snapshot.100000008", "log.100000005"}, refusal: "hole between zxid 0x100000004 and zxid 0x200000001"},
		"an epoch file is garbage":         {corrupt: []string{acceptedEpochName}, refusal: "not an epoch"},
	} {
		t.Run(name, func(t *testing.T) {
			d, history := populated(t)
			for _, name := range c.remove {
				must(t, d.Remove(dir+name))
			}
			for _, name := range c.corrupt {
				d.change(name, func(b []byte) []byte { b[0] ^= 0x40; return b })
			}
			if c.refusal == "" {
				d.expect(history)
			} else {
				d.expectRefusal(c.refusal)
			}
		})
	}
}

func TestNoFlippedBitOrCutShortensOurLog(t *testing.T) {
	for at := range logHeaderSize + 6*len(appendRecord(nil, txn(1))) {
		for _, damage := range []func([]byte) []byte{flip(at), func(b []byte) []byte { return b[:at] }} {
			d, history := populated(t)
			d.change("log.200000001", damage)
			if got, err := d.open(); !errors.Is(err, ErrDamaged) && !slices.Equal(got, history) {
				t.Fatalf("damage at byte %d: recovered %x, %v", at, got, err)
			}
		}
	}
}

func TestJavaLogs(t *testing.T) {
	history, size := span(1, 1, 8), len(appendRecord(nil, txn(1)))
	d := javaDisk(t, history)
	if d.expect(history); d.found.Blank || d.found.Applied != 0 || d.found.CurrentEpoch != 1 {
		t.Fatalf("found %+v", d.found)
	}

	// With no record of what committed, the intact records behind the damage give it away.
	for at := logHeaderSize; at < logHeaderSize+7*size; at++ {
		d := javaDisk(t, history)
		d.change("log.100000001", flip(at))
		d.expectRefusal("is corrupt at byte")
	}
	d = javaDisk(t, history)
	d.change("log.100000001", func(b []byte) []byte { clear(b[512:1024]); return b })
	d.expectRefusal("is corrupt at byte")

	// Java leaves a torn record where it is, and starts another file.
	d = javaDisk(t, history)
	d.change("log.100000001", func(b []byte) []byte { clear(b[logHeaderSize+7*size+50:]); return b })
	d.write("log.200000001", javaLog(span(2, 1, 2)))
	d.expect(slices.Concat(history[:7], span(2, 1, 2)))

	d = javaDisk(t, history)
	d.write("log.10000000a", javaLog(span(1, 10, 11)))
	d.expectRefusal("hole between zxid 0x100000008 and zxid 0x10000000a")
}

func TestJavaSnapshotNamedAfterAnEpoch(t *testing.T) {
	d := javaDisk(t, span(1, 1, 3))
	d.write("snapshot.200000000", span(1, 1, 3).bytes())
	d.expect(span(1, 1, 3))
	d.execute(appendOp(span(3, 1, 2)), zab.Op{Kind: zab.OpCommitted, Zxid: zab.Zxid(3, 1)})
	d.expect(slices.Concat(span(1, 1, 3), span(3, 1, 2)))
}

func TestLogsAloneNeedTrust(t *testing.T) {
	d := javaDisk(t, span(1, 1, 3))
	must(t, d.Remove(dir+"snapshot.0"))
	d.expectRefusal("snapshot.trust.empty")
	d.opts.TrustEmpty = true
	d.expect(span(1, 1, 3))
	d.opts.TrustEmpty = false
	d.expect(span(1, 1, 3))
}

func TestBlank(t *testing.T) {
	check := func(d *disk, want bool) {
		t.Helper()
		for range 2 {
			if _, err := d.open(); err != nil || d.found.Blank != want {
				t.Fatalf("blank: %v, %v", d.found.Blank, err)
			}
		}
	}
	d := newDisk(t, 0)
	check(d, true)
	d.write("../"+initializeName, nil)
	check(d, false)
	d.execute(zab.Op{Kind: zab.OpAcceptEpoch, Epoch: 1})
	check(d, false)
	must(t, vfs.RemoveAll(d, dir))
	check(d, true) // initialize works once

	d, _ = populated(t)
	must(t, d.Remove(dir+currentEpochName))
	check(d, true)

	d = javaDisk(t, span(1, 1, 3))
	must(t, d.Remove(dir+"log.100000001"))
	if check(d, true); d.found.CurrentEpoch != 0 {
		t.Errorf("with no history it still claims epoch %d", d.found.CurrentEpoch)
	}

	// The log's volume is not mounted, and what had committed was not yet recorded.
	d = newDisk(t, 0)
	d.opts.DataLogDir = "/log"
	check(d, true)
	d.execute(zab.Op{Kind: zab.OpAcceptEpoch, Epoch: 1})
	check(d, false)
	d.execute(appendOp(span(1, 1, 3)))
	must(t, vfs.RemoveAll(d, "/log"))
	check(d, true)
}

func TestFullDiskIsPurgedAtStartUp(t *testing.T) {
	d, history := populated(t)
	d.SetCapacity(d.Used())
	d.expectRefusal("set autopurge.purgeInterval")
	d.opts.RetainWhenFull = 1
	d.expect(history)
}

func TestWildEpochIsRefused(t *testing.T) {
	d, _ := populated(t)
	d.write(acceptedEpochName, []byte("2000000000"))
	d.expectRefusal("far above currentEpoch")
}

func TestMisconfigurationIsExplained(t *testing.T) {
	d, _ := populated(t)
	d.opts.DataLogDir = "/log"
	d.expectRefusal("is not under dataLogDir; move it to /log/version-2")

	d, history := populated(t)
	d.expect(history)
	if _, _, err := Open(d.opts, new(zxids)); !errors.Is(err, vfs.ErrLocked) {
		t.Fatalf("a second server got %v", err)
	}
	d.write(committedName, []byte("understudy 2\n"))
	d.expectRefusal("a later release")
}

func TestCompressedSnapshots(t *testing.T) {
	state := span(1, 1, 20000)
	for _, compression := range []string{"", gzipName, snappyName} {
		d := newDisk(t, 0)
		d.opts.Compression = compression
		d.expect(nil)
		d.snapshot(state)
		d.opts.Compression = ""
		d.expect(state)
		d.change(zxidPath("", snapshotPrefix, state[len(state)-1], compression), func(b []byte) []byte { return b[:len(b)-3] })
		d.expectRefusal("is unusable")
	}
}

func TestPurgeKeepsEnoughIntactSnapshots(t *testing.T) {
	d, history := populated(t)
	d.change("snapshot.100000008", flip(0))
	d.expect(history)
	purge := func(retain, want int) {
		t.Helper()
		if removed, err := d.store.Purge(retain); err != nil || removed != want {
			t.Fatalf("retaining %d removed %d files, %v; want %d", retain, removed, err, want)
		}
		d.expect(history)
	}
	purge(2, 0)
	purge(1, 1)
	d.snapshot(history)
	purge(1, 4)
}

func TestPurgeDoesNotRelyOnAnUnsyncedSnapshot(t *testing.T) {
	for seed := range uint64(50) {
		d, state := newDisk(t, seed), span(1, 1, 3)
		d.expect(nil)
		d.execute(appendOp(state))
		d.SetFault(func(op vfs.Op, _ string) error { return map[vfs.Op]error{vfs.OpSyncDir: syscall.EIO}[op] })
		if err := d.store.SaveSnapshot(state[2], state.Snapshot()); err == nil {
			t.Fatal("the snapshot was reported durable")
		}
		d.SetFault(nil)
		_, err := d.store.Purge(1)
		must(t, err)
		d.PowerLoss()
		d.expect(state)
	}
}

// Each step is a change with the history that must stand once it has returned.
// Interrupted, it may leave anything between that and the one before.
func TestFailureAtEveryStep(t *testing.T) {
	leader := slices.Concat(span(1, 1, 5), span(2, 1, 9))
	steps := []struct {
		ops  []zab.Op
		want zxids
	}{
		{[]zab.Op{{Kind: zab.OpAcceptEpoch, Epoch: 1}, appendOp(span(1, 1, 6))}, span(1, 1, 6)},
		{[]zab.Op{{Kind: zab.OpCommitted, Zxid: zab.Zxid(1, 3)}, {Kind: zab.OpSnapshot}, appendOp(span(1, 7, 12))}, span(1, 1, 12)},
		{[]zab.Op{{Kind: zab.OpTruncate, Zxid: zab.Zxid(1, 5)}}, span(1, 1, 5)},
		{[]zab.Op{appendOp(span(2, 1, 4))}, leader[:9]},
		{[]zab.Op{{Kind: zab.OpSnapshotChunk, Data: leader.bytes()}, {Kind: zab.OpInstall, Zxid: zab.Zxid(2, 9)}}, leader},
		{[]zab.Op{appendOp(span(3, 1, 4)), {Kind: zab.OpCurrentEpoch, Epoch: 3}}, slices.Concat(leader, span(3, 1, 4))},
	}
	isPrefix := func(a, b zxids) bool { return len(a) <= len(b) && slices.Equal(a, b[:len(a)]) }
	for n, failed := 1, true; failed; n++ {
		for seed := range uint64(24) {
			d := newDisk(t, seed)
			d.SetLossySync(true)
			d.expect(nil)
			d.SetFault(vfs.FailAt(n, []error{vfs.ErrCrashed, syscall.EIO}[seed%2]))
			var short, long zxids
			for _, step := range steps {
				short, long = long, step.want
				if _, err := d.store.Execute(step.ops); err != nil {
					failed = true
					break
				}
				short, failed = long, false
			}
			if len(short) > len(long) {
				short, long = long, short
			}
			if _ = d.store.Close(); seed%4 < 2 {
				d.PowerLoss()
			}
			got, err := d.open()
			if err != nil || !isPrefix(short, got) || !isPrefix(got, long) || d.found.CurrentEpoch == 3 && len(got) < len(long) {
				t.Fatalf("step %d, seed %d: recovered %x in epoch %d, %v; want from %x to %x", n, seed, got, d.found.CurrentEpoch, err, short, long)
			}
			d.PowerLoss()
			d.expect(got) // what was recovered once is durable
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(javaLog(span(1, 1, 3))[:700])
	f.Add(appendRecord(appendLogHeader(nil, 0), txn(zab.Zxid(1, 1))))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := javaDisk(t, span(1, 1, 1))
		d.write("log.100000001", data)
		if got, err := d.open(); err == nil {
			d.expect(got)
		} else if !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
	})
}

func FuzzSnappy(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x03\x01\x00x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decompress(io.MultiReader(strings.NewReader(snappyHeader), bytes.NewReader(data)), snappyName)
		must(t, err)
		_, _ = io.Copy(io.Discard, r)

		var packed bytes.Buffer
		must(t, compress(&packed, snappyName, bytes.NewReader(data)))
		r, err = decompress(&packed, snappyName)
		must(t, err)
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("read back %q, %v", got, err)
		}
	})
}

func FuzzSmallFiles(f *testing.F) {
	f.Add(uint8(0), "7\n")
	f.Add(uint8(2), committedText(zab.Zxid(2, 1)))
	f.Add(uint8(3), formatLine+fmt.Sprintf(identityFormat, 5, true))
	f.Add(uint8(4), formatLine+"server.1=a:1:2\nversion=1")
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		d, history := populated(t)
		name := []string{acceptedEpochName, currentEpochName, committedName, identityName, membersName}[which%5]
		d.write(name, []byte(text))
		if got, err := d.open(); err == nil && !slices.Equal(got, history) || err != nil && !strings.Contains(err.Error(), name) {
			t.Fatalf("recovered %x, %v", got, err)
		}
	})
}
