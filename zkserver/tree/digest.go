package tree

import (
	"hash/crc32"
	"strings"

	"understudy/zkserver/wire"
)

// Digest returns ZooKeeper's version 2 digest of the nodes outside /zookeeper/.
// It reads the whole tree.
func (t *Tree) Digest() (sum int64) {
	var b []byte
	for n := range t.Nodes() {
		if strings.HasPrefix(n.path, systemPath+"/") {
			continue
		}
		b = append(append(b[:0], strings.TrimSuffix(n.path, "/")...), n.data...)
		for _, v := range [...]int64{n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime} {
			b = wire.AppendInt64(b, v)
		}
		b = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(b, n.version), n.creates), n.aversion)
		sum += int64(crc32.ChecksumIEEE(wire.AppendInt64(b, n.owner)))
	}
	return sum
}
