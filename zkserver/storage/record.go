package storage

import (
	"encoding/binary"
	"hash/adler32"

	"understudy/zkserver/zab"
)

// A log file is ZooKeeper's:
//
//	header:  "ZKLG", int 2, long dbid
//	records: long Adler-32 of the payload, int length, payload, byte 'B'
//	padding: zeros
//
// Java writes dbid 0 and never reads it. We store chainedBit and the zxid before
// the file's first, because zxids alone cannot show that the end of an epoch is missing.
const (
	logMagic      = "ZKLG\x00\x00\x00\x02"
	logHeaderSize = 16
	chainedBit    = 1 << 63

	recordPrefixSize = 12
	endOfRecord      = 'B'
)

func appendLogHeader(b []byte, previous int64) []byte {
	return binary.BigEndian.AppendUint64(append(b, logMagic...), chainedBit|uint64(previous))
}

func appendRecord(b []byte, txn zab.Txn) []byte {
	b = binary.BigEndian.AppendUint64(b, uint64(adler32.Checksum(txn)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(txn)))
	return append(append(b, txn...), endOfRecord)
}

// recordSize returns the size that the record at the start of b claims, if it is possible.
func recordSize(b []byte) (int, bool) {
	if len(b) < recordPrefixSize {
		return 0, false
	}
	length := binary.BigEndian.Uint32(b[8:])
	return recordPrefixSize + int(length) + 1, length >= zab.TxnHeaderSize && length <= zab.MaxTxnSize
}

// payload returns the transaction in a whole record, or nil if that is not intact.
func payload(record []byte) zab.Txn {
	end := len(record) - 1
	txn := record[recordPrefixSize:end:end]
	if record[end] != endOfRecord || binary.BigEndian.Uint64(record) != uint64(adler32.Checksum(txn)) {
		return nil
	}
	return txn
}
