package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/magiconair/properties"

	"understudy/internal/vfs"
)

const storageType = "JOURNAL_NODE"

// Identity ties a journal to one namespace. It is the VERSION file.
type Identity struct {
	Layout      int32
	NamespaceID int32
	ClusterID   string
	CTime       int64
}

// String returns Hadoop's layout:namespaceID:cTime:clusterID.
func (id Identity) String() string {
	return fmt.Sprintf("%d:%d:%d:%s", id.Layout, id.NamespaceID, id.CTime, id.ClusterID)
}

func (d directory) readIdentity() (Identity, error) {
	data, err := vfs.ReadFile(d.fs, d.file(versionFile))
	if err != nil {
		return Identity{}, err
	}
	id, err := parseIdentity(data)
	if err != nil {
		return Identity{}, fmt.Errorf("%s: %w; copy it from another member", d.file(versionFile), err)
	}
	return id, nil
}

func parseIdentity(data []byte) (Identity, error) {
	loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	p, err := loader.LoadBytes(data)
	if err != nil {
		return Identity{}, err
	}
	if found := p.GetString("storageType", ""); found != storageType {
		return Identity{}, fmt.Errorf("storageType is %q, not %s", found, storageType)
	}
	number := func(key string, bits int) int64 {
		n, bad := strconv.ParseInt(p.GetString(key, ""), 10, bits)
		if bad != nil {
			err = fmt.Errorf("%s: %w", key, bad)
		}
		return n
	}
	id := Identity{
		Layout:      int32(number("layoutVersion", 32)),
		NamespaceID: int32(number("namespaceID", 32)),
		CTime:       number("cTime", 64),
		ClusterID:   p.GetString("clusterID", ""),
	}
	return id, err
}

func (d directory) writeIdentity(id Identity) error {
	text := fmt.Appendf(nil, "namespaceID=%d\nclusterID=%s\ncTime=%d\nstorageType=%s\nlayoutVersion=%d\n",
		id.NamespaceID, escapeProperty(id.ClusterID), id.CTime, storageType, id.Layout)
	return vfs.WriteFile(d.fs, d.file(versionFile), text, filePerm)
}

func escapeProperty(value string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit <= ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteByte(byte(unit))
		}
	}
	return b.String()
}

// readEpoch returns 0 for a missing file.
func (d directory) readEpoch(name string) (int64, error) {
	data, err := vfs.ReadFile(d.fs, d.file(name))
	if err != nil {
		return 0, ignoreMissing(err)
	}
	epoch, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s holds %.40q, not an epoch: move %s away and run `journalnode join`", d.file(name), data, d.path)
	}
	return epoch, nil
}

func (d directory) writeEpoch(name string, epoch int64) error {
	return vfs.WriteFile(d.fs, d.file(name), fmt.Appendf(nil, "%d\n", epoch), filePerm)
}

// readCommitted returns NoTxid unless the file holds a value. Hadoop never syncs it.
func (d directory) readCommitted() (int64, error) {
	data, err := vfs.ReadFile(d.fs, d.file(committedFile))
	if err != nil || len(data) != 8 {
		return NoTxid, ignoreMissing(err)
	}
	return int64(binary.BigEndian.Uint64(data)), nil
}

func encodeCommitted(txid int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(txid)) }

func (d directory) writeCommitted(txid int64) error {
	return vfs.WriteFile(d.fs, d.file(committedFile), encodeCommitted(txid), filePerm)
}

// raiseCommitted overwrites in place, which takes one sync and no free space.
func (d directory) raiseCommitted(txid int64) error {
	f, err := d.fs.OpenFile(d.file(committedFile), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return d.writeCommitted(txid)
	} else if err != nil {
		return err
	}
	if _, err = f.WriteAt(encodeCommitted(txid), 0); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// metadata is the contents of a current directory's small files.
type metadata struct {
	Identity    Identity
	Promised    int64
	WriterEpoch int64
	Committed   int64
}

func (d directory) readMetadata() (m metadata, err error) {
	var errs [4]error
	m.Identity, errs[0] = d.readIdentity()
	m.Promised, errs[1] = d.readEpoch(promisedFile)
	m.WriterEpoch, errs[2] = d.readEpoch(writerEpochFile)
	m.Committed, errs[3] = d.readCommitted()
	return m, errors.Join(errs[:]...)
}

// writeMetadata writes VERSION last: it declares the directory complete.
func (d directory) writeMetadata(m metadata) error {
	if err := d.writeEpoch(promisedFile, m.Promised); err != nil {
		return err
	}
	if err := d.writeEpoch(writerEpochFile, m.WriterEpoch); err != nil {
		return err
	}
	if err := d.writeCommitted(m.Committed); err != nil {
		return err
	}
	return d.writeIdentity(m.Identity)
}
