package tree

import (
	"bytes"
	"hash/crc32"

	"understudy/zkserver/wire"
)

// Digest returns ZooKeeper's version 2 digest of the nodes outside /zookeeper/.
// It reads the whole tree.
func (t *Tree) Digest() (sum int64) {
	var b []byte
	for n := range t.Nodes() {
		if b = t.appendPath(b[:0], n.id); bytes.HasPrefix(b, []byte(systemPath+"/")) {
			continue
		}
		b = append(b, n.data...)
		for _, v := range [...]int64{n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime} {
			b = wire.AppendInt64(b, v)
		}
		b = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(b, n.version), n.creates), n.aversion)
		sum += int64(crc32.ChecksumIEEE(wire.AppendInt64(b, n.owner)))
	}
	return sum
}
