// Package journal is the JournalNode: it serves the journals of package store to
// NameNodes over Hadoop's RPC and HTTP, and keeps them level with their quorums.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/hdfsconf"
)

const (
	keyPerm            = "dfs.journalnode.edits.dir.perm"
	keyRPCBindHost     = "dfs.journalnode.rpc-bind-host"
	keyHTTPBindHost    = "dfs.journalnode.http-bind-host"
	keyHTTPSAddress    = "dfs.journalnode.https-address"
	keyHTTPSBindHost   = "dfs.journalnode.https-bind-host"
	keySync            = "dfs.journalnode.enable.sync"
	keySyncInterval    = "dfs.journalnode.sync.interval"
	keySyncFormat      = "dfs.journalnode.enable.sync.format"
	keyCacheBytes      = "dfs.journalnode.edit-cache-size.bytes"
	keyCacheFraction   = "dfs.journalnode.edit-cache-size.fraction"
	keyTailInProgress  = "dfs.ha.tail-edits.in-progress"
	keySyncTimeout     = "dfs.edit.log.transfer.timeout"
	keySyncBandwidth   = "dfs.edit.log.transfer.bandwidthPerSec"
	keyRecoveryTimeout = "dfs.image.transfer.timeout"
	keyServeBandwidth  = "dfs.image.transfer.bandwidthPerSec"
	keyMaxRequest      = "ipc.maximum.data.length"
	keyNewEpochTimeout = "dfs.qjournal.new-epoch.timeout.ms"
	keyResolveMembers  = "dfs.namenode.edits.qjournals.resolution-enabled"
)

// nominalHeap stands in for the Java heap that keyCacheFraction is a share of.
const nominalHeap = 64 << 20

// Config is a JournalNode's settings.
type Config struct {
	// RPC, HTTP and HTTPS are the addresses to listen on, the last two as Web says.
	RPC, HTTP, HTTPS hdfsconf.Address
	Web              hdfsconf.Web
	// EditsDir holds one directory for each journal, except those of the
	// nameservices in NameserviceDirs.
	EditsDir        string
	NameserviceDirs map[string]string
	Perm            fs.FileMode
	Quorums         []Quorum
	Credentials     Credentials

	MaxRequestBytes int
	CacheBytes      int64 // for each journal; 0 means no cache
	ServeBandwidth  int64 // bytes a second for each download from here; 0 means no limit
	RecoveryTimeout time.Duration

	Sync          bool
	SyncInterval  time.Duration
	SyncTimeout   time.Duration
	SyncBandwidth int64
	// AutoJoin makes an unformatted journal join its quorum unasked.
	AutoJoin        bool
	NewEpochTimeout time.Duration

	ScrubInterval  time.Duration // 0 means never
	ScrubBandwidth int64

	// Warnings are mistakes that only cost a journal its quorum's description.
	Warnings []error
}

// Quorum is a journal as the configuration describes it.
type Quorum struct {
	JournalID   string
	Nameservice string
	Members     []hdfsconf.Address
	// Resolve means that each member's name stands for all its addresses.
	Resolve   bool
	NameNodes []hdfsconf.Address // all that write to the journal; none if unknown
}

// ReadConfig reads Hadoop's keys. The credentials and the scrub's settings are left to the caller.
func ReadConfig(conf *hdfsconf.Config) (Config, error) {
	r := conf.Reader()
	c := Config{
		RPC:             bindAddress(r, hdfsconf.KeyJournalRPCAddress, keyRPCBindHost, 8485),
		HTTP:            bindAddress(r, hdfsconf.KeyJournalHTTPAddress, keyHTTPBindHost, 8480),
		HTTPS:           bindAddress(r, keyHTTPSAddress, keyHTTPSBindHost, 8481),
		NameserviceDirs: map[string]string{},
		Perm:            readPerm(r),
		MaxRequestBytes: r.Int(keyMaxRequest),
		ServeBandwidth:  readBytes(r, keyServeBandwidth),
		RecoveryTimeout: cmp.Or(r.Millis(keyRecoveryTimeout), time.Minute),
		Sync:            r.Bool(keySync),
		SyncInterval:    r.Millis(keySyncInterval),
		SyncTimeout:     r.Millis(keySyncTimeout),
		SyncBandwidth:   readBytes(r, keySyncBandwidth),
		AutoJoin:        r.Bool(keySyncFormat),
		NewEpochTimeout: cmp.Or(r.Millis(keyNewEpochTimeout), 2*time.Minute),
	}
	if c.MaxRequestBytes <= 0 {
		r.Failf(keyMaxRequest, "must be above 0")
	}
	if c.SyncInterval <= 0 {
		r.Failf(keySyncInterval, "must be above 0; to stop syncing, set %s to false", keySync)
	}
	if r.Bool(keyTailInProgress) {
		c.CacheBytes = readCacheBytes(conf, r)
	}
	c.EditsDir = readDir(r, hdfsconf.KeyJournalEditsDir)
	for _, key := range slices.Sorted(maps.Keys(conf.Raw())) {
		if nameservice, ok := strings.CutPrefix(key, hdfsconf.KeyJournalEditsDir+"."); ok && key != keyPerm {
			c.NameserviceDirs[nameservice] = readDir(r, key)
		}
	}
	c.readQuorums(conf, r)
	for _, warning := range r.Warnings() {
		c.Warnings = append(c.Warnings, warning)
	}
	if err := r.Err(); err != nil {
		return c, err
	}
	var err error
	c.Web, err = conf.Web()
	return c, err
}

func bindAddress(r *hdfsconf.Reader, key, hostKey string, defaultPort int) hdfsconf.Address {
	a := r.Address(key, defaultPort)
	a.Host = cmp.Or(strings.Trim(r.String(hostKey), "[]"), a.Host)
	return a
}

func readDir(r *hdfsconf.Reader, key string) string {
	dir := r.String(key)
	if !filepath.IsAbs(dir) {
		r.Failf(key, "%q must be an absolute path, with no file:// before it", dir)
	}
	return filepath.Clean(dir)
}

// readPerm takes octal, or Hadoop's u=rwx,g=rx,o= form.
func readPerm(r *hdfsconf.Reader) fs.FileMode {
	text := r.String(keyPerm)
	mode, err := strconv.ParseUint(text, 8, 10)
	if err != nil {
		mode = 0
		for clause := range strings.SplitSeq(text, ",") {
			who, rights, ok := strings.Cut(strings.ReplaceAll(strings.TrimSpace(clause), "+", "="), "=")
			if !ok || strings.Trim(who, "ugoa") != "" || strings.Trim(rights, "rwx") != "" {
				mode = 0
				break
			}
			mode |= pick(cmp.Or(who, "a"), "ugoa", 0o700, 0o070, 0o007, 0o777) & pick(rights, "rwx", 0o444, 0o222, 0o111)
		}
	}
	if mode&0o700 != 0o700 {
		r.Failf(keyPerm, "%q is not a mode that lets the owner read, write and search, such as 700 or u=rwx,g=rx", text)
	}
	return fs.FileMode(mode).Perm()
}

// pick joins the bits of those letters that text has.
func pick(text, letters string, bits ...uint64) (mode uint64) {
	for i, letter := range letters {
		if strings.ContainsRune(text, letter) {
			mode |= bits[i]
		}
	}
	return mode
}

// readBytes reads a number that may end in k, m, g, t, p or e, as Hadoop's getLongBytes does.
func readBytes(r *hdfsconf.Reader, key string) int64 {
	text := strings.ToLower(r.String(key))
	digits, shift := text, 0
	if n := len(text) - 1; n > 0 && strings.Contains("kmgtpe", text[n:]) {
		digits, shift = text[:n], 10*(strings.Index("kmgtpe", text[n:])+1)
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n<<shift>>shift != n {
		r.Failf(key, "%q is not a number of bytes, such as 1048576 or 50m", text)
	}
	return n << shift
}

func readCacheBytes(conf *hdfsconf.Config, r *hdfsconf.Reader) int64 {
	if conf.Has(keyCacheBytes) && r.String(keyCacheBytes) != "" {
		return max(1, readBytes(r, keyCacheBytes))
	}
	fraction := r.Float(keyCacheFraction)
	if !(fraction > 0 && fraction < 1) {
		r.Failf(keyCacheFraction, "must lie between 0 and 1")
	}
	return max(1, int64(fraction*nominalHeap))
}

func (c *Config) readQuorums(conf *hdfsconf.Config, r *hdfsconf.Reader) {
	ids, err := conf.NameserviceIDs()
	if err != nil || len(ids) == 0 {
		ids = []string{""}
	}
	for _, id := range ids {
		edits, err := conf.SharedEdits(id)
		if err != nil {
			c.Warnings = append(c.Warnings, fmt.Errorf("a journal's other members are unknown, so it cannot sync or join: %w", err))
		}
		if edits.JournalID == "" {
			continue
		}
		q := Quorum{JournalID: edits.JournalID, Nameservice: id, Members: edits.JournalNodes, Resolve: r.Bool(keyResolveMembers)}
		if ns, err := conf.Nameservice(id); err == nil {
			for _, nn := range ns.NameNodes {
				q.NameNodes = append(q.NameNodes, nn.Service)
			}
		}
		c.Quorums = append(c.Quorums, q)
	}
}

// quorum finds a journal's description. An empty nameservice matches any.
func (c *Config) quorum(journalID, nameservice string) (Quorum, bool) {
	for _, q := range c.Quorums {
		if q.JournalID == journalID && (nameservice == "" || q.Nameservice == "" || q.Nameservice == nameservice) {
			q.Nameservice = cmp.Or(q.Nameservice, nameservice)
			return q, true
		}
	}
	return Quorum{JournalID: journalID, Nameservice: nameservice}, false
}

// root returns the directory of a journal.
func (c *Config) root(q Quorum) string {
	return filepath.Join(cmp.Or(c.NameserviceDirs[q.Nameservice], c.EditsDir), q.JournalID)
}

// dirsInUse returns the edits directories that hold something, or else the main one.
func (c *Config) dirsInUse() []string {
	dirs := append(slices.Collect(maps.Values(c.NameserviceDirs)), c.EditsDir)
	slices.Sort(dirs)
	dirs = slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		entries, err := os.ReadDir(dir)
		return len(entries) == 0 && !errors.Is(err, fs.ErrPermission)
	})
	if len(dirs) == 0 {
		return []string{c.EditsDir}
	}
	return dirs
}
