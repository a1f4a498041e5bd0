package storage

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/golang/snappy"
)

// The values of snapshot.compression.method, which are also the files' suffixes.
const (
	gzipName   = "gz"
	snappyName = "snappy"
)

// snappy-java's stream is not the standard framing format. It has a header
// (magic, int version, int oldest compatible version), then (int size, block)...
const (
	snappyMagic      = "\x82SNAPPY\x00"
	snappyHeader     = snappyMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	snappyBlockBytes = 32 << 10
	maxSnappyBlock   = 64 << 20
)

var errSnappy = errors.New("it is not a valid snappy-java stream")

func compress(w io.Writer, compression string, content io.WriterTo) error {
	if compression == "" {
		_, err := content.WriteTo(w)
		return err
	}
	out := bufio.NewWriterSize(w, 128<<10) // its first error sticks
	var err error
	if compression == gzipName {
		z, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
		_, err = content.WriteTo(z)
		err = errors.Join(err, z.Close())
	} else {
		_, _ = out.WriteString(snappyHeader)
		_, err = content.WriteTo(&snappyWriter{w: out})
	}
	return errors.Join(err, out.Flush())
}

func decompress(r io.Reader, compression string) (io.Reader, error) {
	switch compression {
	case gzipName:
		return gzip.NewReader(bufio.NewReaderSize(r, 128<<10))
	case snappyName:
		header := make([]byte, len(snappyHeader))
		if _, err := io.ReadFull(r, header); err != nil || string(header[:len(snappyMagic)]) != snappyMagic {
			return nil, errors.Join(errSnappy, err)
		}
		return &snappyReader{r: r}, nil
	}
	return r, nil
}

type snappyWriter struct {
	w      io.Writer
	buffer []byte
}

func (s *snappyWriter) Write(p []byte) (n int, err error) {
	if s.buffer == nil {
		s.buffer = make([]byte, 4+snappy.MaxEncodedLen(snappyBlockBytes))
	}
	for chunk := range slices.Chunk(p, snappyBlockBytes) {
		size := len(snappy.Encode(s.buffer[4:], chunk))
		binary.BigEndian.PutUint32(s.buffer, uint32(size))
		if _, err := s.w.Write(s.buffer[:4+size]); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

type snappyReader struct {
	r                    io.Reader
	packed, block, ready []byte
}

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.ready) == 0 {
		if err := s.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

func (s *snappyReader) nextBlock() (err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(s.r, prefix[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(prefix[:]))
	if size > maxSnappyBlock {
		return errSnappy
	}
	s.packed = slices.Grow(s.packed[:0], size)[:size]
	if _, err := io.ReadFull(s.r, s.packed); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if size, err := snappy.DecodedLen(s.packed); err != nil || size > maxSnappyBlock {
		return errSnappy
	}
	s.block, err = snappy.Decode(s.block[:cap(s.block)], s.packed)
	s.ready = s.block
	return err
}
