package storage

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/vfs"
)

const (
	versionDir     = "version-2"
	logPrefix      = "log."
	snapshotPrefix = "snapshot."

	acceptedEpochName = "acceptedEpoch"
	currentEpochName  = "currentEpoch"
	initializeName    = "initialize" // in dataDir itself

	// Java ignores these.
	committedName = "understudy.committed"
	identityName  = "understudy.ensemble"
	membersName   = "understudy.members"
	lockName      = "understudy.lock"
	logLockName   = "understudy.log.lock"
	incomingName  = "understudy.incoming" + vfs.TempSuffix
	outgoingName  = "understudy.outgoing" + vfs.TempSuffix
)

// A zxidFile is a log or a snapshot.
type zxidFile struct {
	path        string
	zxid        int64
	compression string
}

func zxidPath(dir, prefix string, zxid int64, compression string) string {
	name := prefix + strconv.FormatInt(zxid, 16)
	if compression != "" {
		name += "." + compression
	}
	return filepath.Join(dir, name)
}

// list returns the logs or the snapshots in dir, oldest first.
func list(fsys vfs.FS, dir, prefix string) ([]zxidFile, error) {
	names, err := fsys.ReadDir(dir)
	var files []zxidFile
	for _, name := range names {
		rest, ok := strings.CutPrefix(name, prefix)
		digits, suffix, _ := strings.Cut(rest, ".")
		if !ok || suffix != "" && (prefix == logPrefix || suffix != gzipName && suffix != snappyName) {
			continue
		}
		if zxid, err := strconv.ParseUint(digits, 16, 63); err == nil {
			files = append(files, zxidFile{filepath.Join(dir, name), int64(zxid), suffix})
		}
	}
	slices.SortStableFunc(files, func(a, b zxidFile) int { return cmp.Compare(a.zxid, b.zxid) })
	return files, err
}

// firstNeeded returns the index of the log in which zxid is or would be.
func firstNeeded(logs []zxidFile, zxid int64) int {
	first := 0
	for i, f := range logs {
		if f.zxid <= zxid {
			first = i
		}
	}
	return first
}
