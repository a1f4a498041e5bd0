package segment_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"understudy/internal/vfs"
	"understudy/journal/internal/optest"
	"understudy/journal/segment"
)

func TestFramingIsHadoops(t *testing.T) {
	got := hex.EncodeToString(segment.AppendOp(segment.AppendHeader(nil, -67), 24, 1, nil))
	if want := "ffffffbd00000000" + "180000000c00000000000000017043f0b7"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestScan(t *testing.T) {
	three, pad, zeros := optest.Segment(5, 7), bytes.Repeat([]byte{0xFF}, 200_000), make([]byte, 40)
	for _, c := range []struct {
		name    string
		file    []byte
		end     int64
		damaged bool
	}{
		{"empty file", nil, 4, false},
		{"short header", three[:5], 4, false},
		{"padding and no header", pad, 4, false},
		{"zeros and no header", zeros, 4, true},
		{"unknown flags", slices.Concat(three[:7], []byte{1}, three[8:]), 4, true},
		{"header only", three[:8], 4, false},
		{"future layout", slices.Concat(segment.AppendHeader(nil, -99), three[8:]), 7, false},
		{"whole", three, 7, false},
		{"padded", slices.Concat(three, pad, zeros, pad), 7, false},
		{"zeros straight after an op", slices.Concat(three, zeros), 7, true},
		{"an op beyond a hole", slices.Concat(three, pad, optest.Ops(8, 8)), 7, true},
		{"a txid skipped", slices.Concat(three, optest.Ops(9, 9)), 7, true},
		{"torn", slices.Concat(three[:len(three)-2], pad), 6, true},
	} {
		got, err := segment.Scan(bytes.NewReader(c.file), 5)
		if err != nil || got.End != c.end || (got.Damage != nil) != c.damaged {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

// Taking either for a torn tail would cut off sound edits.
func TestOldLayoutsAndReadErrorsAreNotDamage(t *testing.T) {
	if c, err := segment.Scan(bytes.NewReader(segment.AppendHeader(nil, -47)), 1); err == nil || c.Damage != nil {
		t.Errorf("old layout: got %+v, %v", c, err)
	}
	whole := optest.Segment(1, 3)
	for n := range whole {
		r := io.MultiReader(bytes.NewReader(whole[:n]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if c, err := segment.Scan(r, 1); !errors.Is(err, io.ErrUnexpectedEOF) || c.Damage != nil {
			t.Fatalf("error after %d bytes: got %+v, %v", n, c, err)
		}
	}
}

func TestVerifyFindsRotInTheHeader(t *testing.T) {
	for bit := range 8 * segment.HeaderBytes {
		file := optest.Segment(1, 3)
		file[bit/8] ^= 1 << (bit % 8)
		c, err := segment.Verify(bytes.NewReader(file), segment.Info{Start: 1, End: 3})
		// A flip among the layout's low six bits gives one that Hadoop has, or may come to have.
		if _, damaged := errors.AsType[*segment.Damage](err); damaged == (bit >= 24 && bit < 30) {
			t.Errorf("bit %d: got %+v, %v", bit, c, err)
		}
	}
}

func TestScanFindsExactlyTheOpsBeforeAnyDamage(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(0, 300), rapid.IntRange(128<<10-30, 128<<10), rapid.IntRange(256<<10-40, 256<<10))
	rapid.Check(t, func(t *rapid.T) {
		file := segment.AppendHeader(nil, optest.Layout)
		ends := []int{len(file)}
		for i, n := range rapid.SliceOfN(size, 1, 5).Draw(t, "bodies") {
			file = segment.AppendOp(file, 3, int64(i+1), make([]byte, n))
			ends = append(ends, len(file))
		}
		whole := segment.Info{Start: 1, End: int64(len(ends) - 1)}
		if _, err := segment.Verify(bytes.NewReader(append(file, "junk"...)), whole); err != nil {
			t.Fatal(err)
		}
		if err := segment.CheckBatch(file[8:], 1, len(ends)-1); err != nil {
			t.Fatal(err)
		}

		at := rapid.IntRange(8, len(file)-1).Draw(t, "at")
		if rapid.Bool().Draw(t, "cut") {
			file = file[:at]
		} else {
			file[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		intact, _ := slices.BinarySearch(ends, at+1)
		if c, err := segment.Scan(bytes.NewReader(file), 1); err != nil || c.End != int64(intact-1) || c.Size != int64(ends[intact-1]) {
			t.Fatalf("got %+v, %v; want %d ops", c, err, intact-1)
		}
		if _, err := segment.Verify(bytes.NewReader(file), whole); err == nil {
			t.Fatal("Verify passed a damaged segment")
		}
		if segment.CheckBatch(file[8:], 1, len(ends)-1) == nil {
			t.Fatal("CheckBatch passed a damaged batch")
		}
	})
}

// On a real disk, where direct I/O is strict about alignment.
func TestWriterPadsAndTrims(t *testing.T) {
	name := filepath.Join(t.TempDir(), "segment")
	w, err := segment.Create(vfs.OS, name, optest.Layout, 64<<10)
	if err != nil {
		t.Fatal(err)
	}
	var last int64
	for _, count := range []int64{1, 1, 60, 1, 900, 3, 40_000, 1, 59, 2} {
		err := errors.Join(w.Append(optest.Ops(last+1, last+count)), w.Sync())
		last += count
		file, _ := os.ReadFile(name)
		if tail, ok := bytes.CutPrefix(file, optest.Segment(1, last)); !ok || len(bytes.Trim(tail, "\xff")) > 0 || err != nil {
			t.Fatalf("after txid %d, the file is not the ops and padding: %v", last, err)
		}
	}
	err = w.Close()
	if file, _ := os.ReadFile(name); !bytes.Equal(file, optest.Segment(1, last)) || err != nil {
		t.Fatalf("the closed file is not the ops alone: %v", err)
	}
}

func FuzzScan(f *testing.F) {
	f.Add(optest.Segment(1, 3))
	f.Add(append(optest.Segment(1, 1), 0xFF, 0, 0xFF))
	f.Fuzz(func(t *testing.T, file []byte) {
		c, err := segment.Scan(bytes.NewReader(file), 1)
		if err != nil || c.Size == 0 {
			return
		}
		if err := segment.CheckBatch(file[8:c.Size], 1, int(c.End)); err != nil {
			t.Fatalf("Scan passed what CheckBatch does not: %v", err)
		}
		if (segment.CheckBatch(file[8:], 1, int(c.End)) == nil) != (int(c.Size) == len(file)) || segment.CheckBatch(file[8:], 1, int(c.End)+1) == nil {
			t.Fatal("CheckBatch passed what Scan does not")
		}
	})
}

func FuzzParseName(f *testing.F) {
	f.Add("edits_0000000000000000001-0000000000000000009")
	f.Add("edits_inprogress_0000000000000000010.epoch=3")
	f.Add("edits_9223372036854775808-+000000000000000001")
	f.Fuzz(func(t *testing.T, name string) {
		if s, suffix, ok := segment.ParseName(name); ok && (s.Name()+suffix != name || s.Start <= 0) {
			t.Fatalf("%q parses as %v and %q", name, s, suffix)
		}
	})
}
