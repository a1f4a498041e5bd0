package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript runs seeded random calls and records what a caller could see.
func transcript(fsys FS, root string, seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 1))
	pick := func(names ...string) string { return filepath.Join(root, names[r.IntN(len(names))]) }
	file := func() string { return pick("a", "b", "d/a", "e/a") }
	var out []string
	for range 60 {
		var err error
		var data []byte
		var names []string
		call := r.IntN(9)
		switch call {
		case 0:
			err = MkdirAll(fsys, pick("d", "e"), 0o755)
		case 1:
			err = fsys.Rename(file(), file())
		case 2:
			err = fsys.Link(file(), file())
		case 3:
			err = fsys.Remove(pick("a", "d", "d/a"))
		case 4:
			err = RemoveAll(fsys, pick("b", "e"))
		case 5:
			names, err = fsys.ReadDir(pick(".", "d"))
		case 6:
			data, err = ReadFile(fsys, file())
		default:
			var f File
			flag := []int{0, os.O_CREATE, os.O_CREATE | os.O_EXCL, os.O_CREATE | os.O_TRUNC}[r.IntN(4)]
			if f, err = fsys.OpenFile(file(), os.O_RDWR|flag, 0o644); err == nil {
				_, err = f.WriteAt([]byte("data"), r.Int64N(9))
				err = errors.Join(err, f.Truncate(r.Int64N(12)), f.Sync(), f.Close())
			}
		}
		out = append(out, fmt.Sprint(call, err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist), string(data), names))
	}
	return out
}

func TestMemMatchesOS(t *testing.T) {
	for seed := range uint64(20) {
		want, got := transcript(OS, t.TempDir(), seed), transcript(NewMem(seed), "/", seed)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("seed %d, call %d: Mem gives %s, OS %s", seed, i, got[i], want[i])
			}
		}
	}
}

func TestLockExcludesUntilClosed(t *testing.T) {
	for fsys, name := range map[FS]string{OS: filepath.Join(t.TempDir(), "lock"), NewMem(0): "lock"} {
		held, err := fsys.Lock(name)
		must(t, err)
		if _, err := fsys.Lock(name); !errors.Is(err, ErrLocked) {
			t.Fatalf("second lock: %v", err)
		}
		must(t, held.Close())
		held, err = fsys.Lock(name)
		must(t, err)
		must(t, held.Close())
	}
}

func TestWriteFileIsAtomicAndDurable(t *testing.T) {
	before, after := bytes.Repeat([]byte("o"), 2000), bytes.Repeat([]byte("n"), 3000)
	for seed := range uint64(300) {
		m := NewMem(seed)
		must(t, MkdirAll(m, "/x/y", 0o755))
		must(t, WriteFile(m, "/x/y/f", before, 0o644))
		m.SetFault(FailAt(1+int(seed%6), ErrCrashed))
		writeErr := WriteFile(m, "/x/y/f", after, 0o644)
		m.PowerLoss()
		got, err := ReadFile(m, "/x/y/f")
		must(t, err)
		if !bytes.Equal(got, after) && (writeErr == nil || !bytes.Equal(got, before)) {
			t.Fatalf("seed %d: after %v the file holds %q", seed, writeErr, got)
		}
	}
}

func TestPowerLossKeepsSomeUnsyncedData(t *testing.T) {
	data := bytes.Repeat([]byte("x"), 4*sectorSize)
	seen := map[string]bool{}
	for seed := range uint64(100) {
		m := NewMem(seed)
		f, err := Create(m, "f", 0o644)
		must(t, err)
		_, err = f.WriteAt(data, 0)
		must(t, err)
		m.Restart()
		if got, _ := ReadFile(m, "f"); !bytes.Equal(got, data) {
			t.Fatal("Restart lost data")
		}
		if err := f.Sync(); !errors.Is(err, ErrCrashed) {
			t.Fatalf("a file from before the restart still works: %v", err)
		}
		m.PowerLoss()
		switch got, err := ReadFile(m, "f"); {
		case err != nil:
			seen["gone"] = true
		case bytes.Equal(got, data):
			seen["whole"] = true
		case bytes.Contains(got, []byte{0}):
			seen["holed"] = true
		default:
			seen["short"] = true
		}
	}
	if len(seen) != 4 {
		t.Fatalf("outcomes: %v", seen)
	}
}

func TestFullDisk(t *testing.T) {
	m := NewMem(0)
	m.SetCapacity(10)
	must(t, WriteFile(m, "f", make([]byte, 6), 0o644))
	if err := WriteFile(m, "g", make([]byte, 6), 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	if m.Used() != 6 {
		t.Fatalf("%d bytes used after a failed write", m.Used())
	}
}
