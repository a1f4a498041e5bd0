// Package segment reads and writes Hadoop's edit log segments, without looking
// inside the ops. All numbers are big-endian.
//
//	segment = layout:int32 flags:int32(0) op* padding
//	op      = opcode:1 length:4 txid:8 body crc:4
//	padding = nothing, or 0xFF followed by any mix of 0xFF and 0x00
//
// length is 12 plus the body's size, and crc is the IEEE CRC-32 of the op up to
// there. Txids rise by one from the start that the file's name gives.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	// HeaderBytes is the size of a segment with no ops.
	HeaderBytes = 8
	// OldestLayout is the first layout whose ops state their length (Hadoop
	// 2.4). Layouts count downwards, and all newer ones share this framing.
	OldestLayout = -56
	// Hadoop 3.4, ten years later, is at -67.
	newestLayout = -128

	opHeaderBytes = 13
	crcBytes      = 4
	minOpBytes    = opHeaderBytes + crcBytes
	padByte       = 0xFF
)

var (
	errLayout   = errors.New("unusable edit log layout")
	errChecksum = errors.New("wrong checksum")
	errCutShort = errors.New("the op is cut short")
)

// CheckLayout refuses a layout whose ops cannot be told apart without decoding
// them, and one that only rot would produce: no checksum covers the header.
func CheckLayout(layout int32) error {
	switch {
	case layout > OldestLayout:
		return fmt.Errorf("%w: %d is older than Hadoop 2.4's, so upgrade with Hadoop's own JournalNode first", errLayout, layout)
	case layout < newestLayout:
		return fmt.Errorf("%w: %d is far beyond any Hadoop's", errLayout, layout)
	}
	return nil
}

// AppendHeader appends the start of a segment to b.
func AppendHeader(b []byte, layout int32) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(uint32(layout))<<32)
}

// AppendOp appends one framed op to b.
func AppendOp(b []byte, opcode byte, txid int64, body []byte) []byte {
	start := len(b)
	b = append(b, opcode)
	b = binary.BigEndian.AppendUint32(b, uint32(len(body)+12))
	b = binary.BigEndian.AppendUint64(b, uint64(txid))
	b = append(b, body...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b[start:]))
}

// OpSize returns the size of the op that b starts with, as the op states it.
func OpSize(b []byte) int64 { return int64(binary.BigEndian.Uint32(b[1:])) + 5 }

// checkOpHeader returns the size of the op whose first opHeaderBytes are in b.
func checkOpHeader(b []byte, txid int64) (int64, error) {
	size := OpSize(b)
	if b[0] == padByte || size < minOpBytes {
		return 0, errors.New("not the start of an op")
	}
	if found := int64(binary.BigEndian.Uint64(b[5:])); found != txid {
		return 0, fmt.Errorf("found txid %d instead", found)
	}
	return size, nil
}

func checksumMatches(op []byte) bool {
	body := len(op) - crcBytes
	return crc32.ChecksumIEEE(op[:body]) == binary.BigEndian.Uint32(op[body:])
}

// CheckBatch verifies that records is exactly count intact ops, from txid first on.
func CheckBatch(records []byte, first int64, count int) error {
	for txid := first; count > 0; txid, count = txid+1, count-1 {
		if len(records) < minOpBytes {
			return fmt.Errorf("txid %d: %w", txid, errCutShort)
		}
		size, err := checkOpHeader(records, txid)
		switch {
		case err != nil:
			return fmt.Errorf("txid %d: %w", txid, err)
		case size > int64(len(records)):
			return fmt.Errorf("txid %d: %w", txid, errCutShort)
		case !checksumMatches(records[:size]):
			return fmt.Errorf("txid %d: %w", txid, errChecksum)
		}
		records = records[size:]
	}
	if len(records) > 0 {
		return fmt.Errorf("%d bytes follow the last op", len(records))
	}
	return nil
}
