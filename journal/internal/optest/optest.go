// Package optest makes edits for tests.
package optest

import (
	"bytes"

	"understudy/journal/segment"
)

// Layout is Hadoop 3.4's.
const Layout = -67

// Ops returns the framed ops first to last. Each is a function of its txid.
func Ops(first, last int64) (records []byte) {
	for txid := first; txid <= last; txid++ {
		records = segment.AppendOp(records, 3, txid, bytes.Repeat([]byte{byte(txid)}, 20+int(txid%7)*10))
	}
	return records
}

// Segment returns a header and [Ops].
func Segment(first, last int64) []byte {
	return append(segment.AppendHeader(nil, Layout), Ops(first, last)...)
}
