package segment

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"
)

// Contents describes the unbroken run of intact ops that a segment starts with.
type Contents struct {
	Layout int32 // 0 if there is no header
	End    int64 // the run's last txid, or the one before the segment's start
	Size   int64 // of the header and the run
	// Damage says what follows the run, unless that is padding.
	Damage *Damage
}

// Damage is the first place where a segment is not what it should be.
type Damage struct {
	Offset int64
	Txid   int64 // that was due there
	Cause  error
}

func (d *Damage) Error() string {
	return fmt.Sprintf("damaged at byte %d, where txid %d is due: %v", d.Offset, d.Txid, d.Cause)
}

const scanBufferBytes = 128 << 10

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, scanBufferBytes) }}

// Scan reads the in-progress segment that starts at txid start. Unlike Hadoop's
// scan it never skips damage: ops beyond a hole were never acknowledged in order.
func Scan(r io.Reader, start int64) (Contents, error) { return scan(r, start, math.MaxInt64) }

// Verify reads a segment up to want.End, and fails with a [*Damage] unless all
// its ops are there. What follows is ignored, as by Hadoop's readers.
func Verify(r io.Reader, want Info) (Contents, error) {
	c, err := scan(r, want.Start, want.End)
	switch {
	case errors.Is(err, errLayout):
		c.Damage = &Damage{0, want.Start, err}
	case err != nil || c.End == want.End:
		return c, err
	case c.Damage == nil:
		c.Damage = &Damage{c.Size, c.End + 1, errors.New("the segment ends early")}
	}
	return c, c.Damage
}

func scan(r io.Reader, start, stop int64) (Contents, error) {
	in := readers.Get().(*bufio.Reader)
	defer readers.Put(in)
	defer in.Reset(nil)
	in.Reset(r)

	s := scanner{in: in, Contents: Contents{End: start - 1}}
	more, err := s.header()
	for more && err == nil && s.End < stop {
		more, err = s.op()
	}
	return s.Contents, err
}

// A scanner's steps report whether there is more to read.
type scanner struct {
	in *bufio.Reader
	Contents
}

func (s *scanner) damaged(cause error) (bool, error) {
	s.Damage = &Damage{s.Size, s.End + 1, cause}
	return false, nil
}

// peek returns fewer than n bytes only at the end of the file.
func (s *scanner) peek(n int) ([]byte, error) {
	b, err := s.in.Peek(n)
	if err == io.EOF { // a wrapped EOF is a failed read
		err = nil
	}
	return b, err
}

func (s *scanner) skip(n int) { _, _ = s.in.Discard(n) } // only ever of peeked bytes

func (s *scanner) header() (bool, error) {
	b, err := s.peek(HeaderBytes)
	if err != nil || len(b) < HeaderBytes {
		return false, err
	}
	layout := int32(binary.BigEndian.Uint32(b))
	switch {
	case layout == -1: // Hadoop pads first, and writes the header second
		return s.padding()
	case layout < 0 && CheckLayout(layout) != nil:
		return false, CheckLayout(layout)
	case layout >= 0 || binary.BigEndian.Uint32(b[4:]) != 0:
		return s.damaged(errors.New("not a segment's header"))
	}
	s.skip(HeaderBytes)
	s.Layout, s.Size = layout, HeaderBytes
	return true, nil
}

func (s *scanner) op() (bool, error) {
	b, err := s.peek(opHeaderBytes)
	switch {
	case err != nil || len(b) == 0:
		return false, err
	case b[0] == padByte:
		return s.padding()
	case len(b) < opHeaderBytes:
		return s.damaged(errCutShort)
	}
	size, err := checkOpHeader(b, s.End+1)
	if err != nil {
		return s.damaged(err)
	}
	// An op may be far larger than the buffer.
	var sum uint32
	left := size
	for ; left > scanBufferBytes; left -= int64(len(b)) {
		if b, err = s.peek(scanBufferBytes - crcBytes); err != nil {
			return false, err
		} else if len(b) == 0 {
			return s.damaged(errCutShort)
		}
		sum = crc32.Update(sum, crc32.IEEETable, b)
		s.skip(len(b))
	}
	b, err = s.peek(int(left))
	switch body := len(b) - crcBytes; {
	case err != nil:
		return false, err
	case len(b) < int(left):
		return s.damaged(errCutShort)
	case crc32.Update(sum, crc32.IEEETable, b[:body]) != binary.BigEndian.Uint32(b[body:]):
		return s.damaged(errChecksum)
	}
	s.skip(len(b))
	s.End++
	s.Size += size
	return true, nil
}

func (s *scanner) padding() (bool, error) {
	for {
		b, err := s.peek(scanBufferBytes)
		if err != nil || len(b) == 0 {
			return false, err
		}
		for _, c := range b {
			if c != padByte && c != 0 {
				return s.damaged(errors.New("data follows the padding"))
			}
		}
		s.skip(len(b))
	}
}
