package store

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"understudy/internal/vfs"
	"understudy/journal/internal/optest"
	"understudy/journal/segment"
)

const (
	testRoot    = "/edits/j"
	testCurrent = testRoot + "/current/"
)

var testIdentity = Identity{Layout: -66, NamespaceID: 7, ClusterID: "CID-test", CTime: 100}

// fixture is a formatted journal, and a writer that holds epoch 1.
type fixture struct {
	*Journal
	t       *testing.T
	disk    *vfs.Mem
	request Request
	start   int64 // of the open segment
}

func newFixture(t *testing.T, seed uint64) *fixture {
	f := &fixture{t: t, disk: vfs.NewMem(seed)}
	f.disk.SetLossySync(true)
	f.reopen()
	f.must(f.Format(testIdentity, false))
	f.takeOver(1)
	return f
}

func (f *fixture) reopen() {
	f.Journal = New(f.disk, "j", testRoot, Options{CacheBytes: 1 << 20, PadBytes: 4096})
}

func (f *fixture) powerLoss() {
	f.disk.PowerLoss()
	f.reopen()
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) refused(err error, class, fragment string) {
	f.t.Helper()
	if r, ok := errors.AsType[*Refusal](err); !ok || r.Class != class || !strings.Contains(r.Message, fragment) {
		f.t.Fatalf("got %#v, want a %s with %q", err, class, fragment)
	}
}

func (f *fixture) takeOver(epoch int64) (lastSegment int64) {
	f.t.Helper()
	lastSegment, err := f.NewEpoch(testIdentity, epoch)
	f.must(err)
	f.request = Request{Epoch: epoch, Serial: -1, Committed: NoTxid}
	return lastSegment
}

func (f *fixture) next() Request {
	f.request.Serial++
	return f.request
}

func (f *fixture) append(first, last int64) error {
	return f.Append(f.next(), Batch{Segment: f.start, First: first, Count: int(last - first + 1), Records: optest.Ops(first, last)})
}

// begin starts a segment, and leaves it open with these ops acknowledged.
func (f *fixture) begin(first, last int64) {
	f.t.Helper()
	f.must(f.StartSegment(f.next(), first, optest.Layout))
	f.start = first
	f.must(f.append(first, last))
	f.request.Committed = last
}

func (f *fixture) write(first, last int64) {
	f.t.Helper()
	f.begin(first, last)
	f.must(f.FinalizeSegment(f.next(), first, last))
}

func (f *fixture) prepare(start int64) Prepared {
	f.t.Helper()
	p, err := f.PrepareRecovery(f.next(), start)
	f.must(err)
	return p
}

func (f *fixture) put(name string, data []byte) {
	f.t.Helper()
	f.must(vfs.WriteFile(f.disk, testCurrent+name, data, 0o644))
}

func (f *fixture) get(name string) []byte {
	f.t.Helper()
	data, err := vfs.ReadFile(f.disk, testCurrent+name)
	f.must(err)
	return data
}

func (f *fixture) listed() string {
	f.t.Helper()
	m, err := f.Manifest(0, true)
	f.must(err)
	var names []string
	for _, s := range m.Segments {
		names = append(names, s.String())
	}
	return strings.Join(names, " ")
}

func (f *fixture) wantListed(want string) {
	f.t.Helper()
	if got := f.listed(); got != want {
		f.t.Fatalf("the manifest is %q, want %q", got, want)
	}
}

// wantFiles compares the segments' names, less their prefixes and leading zeros.
func (f *fixture) wantFiles(want string) {
	f.t.Helper()
	names, err := f.disk.ReadDir(testCurrent)
	f.must(err)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "edits_") })
	got := strings.NewReplacer("edits_", "", "000000000000000000", "", "00000000000000000", "", "0000000000000000", "").Replace(strings.Join(names, " "))
	if got != want {
		f.t.Fatalf("the files are %q, want %q", got, want)
	}
}

func draftOf(start, end int64) segment.Info {
	return segment.Info{Start: start, End: end, InProgress: true}
}

func sourceOf(data []byte) Source {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// atEveryStep runs act with a crash at each of its I/O steps in turn, and at none.
func atEveryStep(t *testing.T, setUp func(*fixture), act func(*fixture) error, check func(f *fixture, succeeded bool)) {
	for step, crashed := 1, true; crashed; step++ {
		for seed := range uint64(8) {
			f := newFixture(t, seed+uint64(step)<<8)
			setUp(f)
			f.disk.SetFault(vfs.FailAt(step, vfs.ErrCrashed))
			err := act(f)
			if crashed = f.disk.Crashed(); !crashed {
				f.must(err)
			}
			if seed%2 == 0 { // a kill, a start, and only then the power
				f.disk.Restart()
				f.reopen()
				_, _ = f.IsFormatted() // check judges the outcome
			}
			f.powerLoss()
			check(f, err == nil)
		}
	}
}
