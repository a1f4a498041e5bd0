// Package config reads a stock ZooKeeper configuration: zoo.cfg, myid, the
// dynamic configuration file and the -D settings that zkServer.sh would pass
// to the JVM. Keys keep their stock meanings and defaults.
package config

import (
	"net"
	"slices"
	"time"
)

// Config is everything that a server needs to start.
type Config struct {
	// Path is the zoo.cfg that was read; it is empty for Default.
	Path string
	// DynamicFile is the file that holds the server lines, if zoo.cfg does not.
	DynamicFile string

	// ID is the number in myid. A standalone server without that file has ID 1.
	ID int64
	// Members is empty when the server is standalone. Otherwise it holds ID.
	Members Membership

	DataDir    string
	DataLogDir string // DataDir unless set
	// ClientAddr is the host:port to listen on; an empty host means every interface.
	ClientAddr string
	// SecureAddr is the same for TLS. Either may be empty.
	SecureAddr string

	TickTime          time.Duration
	InitLimit         int // ticks
	SyncLimit         int // ticks
	MinSessionTimeout time.Duration
	MaxSessionTimeout time.Duration
	CnxTimeout        time.Duration // to connect to a peer

	MaxClientCnxns         int // for each IP address; 0 is no limit
	MaxCnxns               int // in all; 0 is no limit
	GlobalOutstandingLimit int
	MaxBuffer              int // jute.maxbuffer, in bytes

	SnapCount           int
	SnapSizeLimit       int64 // bytes of log between snapshots; 0 is no limit
	PreAllocSize        int64 // bytes
	ForceSync           bool
	CommitLogCount      int
	SnapRetainCount     int
	PurgeInterval       time.Duration // 0 is never
	SnapshotCompression string        // "", "gz" or "snappy"
	TrustEmptySnapshot  bool          // logs without a snapshot are a 3.4 database, not damage
	NoDigest            bool          // digest.enabled=false: stock then cannot read a snapshot that has one
	AutocreateDataDir   bool
	AutocreateDB        bool

	StandaloneEnabled    bool
	ReconfigEnabled      bool
	QuorumListenOnAllIPs bool
	LeaderServes         bool
	ReadOnlyMode         bool
	ExtendedTypes        bool // TTL nodes
	EnforceQuota         bool

	ContainerCheckInterval time.Duration
	ContainerMaxPerMinute  int
	ContainerMaxNeverUsed  time.Duration // 0 keeps a container that never had a child

	SkipACL     bool
	SuperDigest string // user:base64(SHA-1); a secret
	Security

	// Whitelist holds the permitted four-letter words, or "*"; see Allows.
	Whitelist []string

	// AdminAddr is where stock's AdminServer would listen; empty if it is off.
	AdminAddr       string
	AdminCommandURL string
	// MetricsAddr is where stock's Prometheus provider would listen; empty if it is not chosen.
	MetricsAddr string

	// Warnings are sentences for the log: settings that have no effect, and the like.
	Warnings []string
}

// Default is a standalone server on loopback that keeps its data in dataDir.
func Default(dataDir string) *Config {
	s := defaultSettings(dataDir, nil)
	c := s.config()
	c.ID = 1
	s.security(c)
	return c
}

func defaultSettings(dataDir string, flags map[string]string) *settings {
	return newSettings("the defaults", map[string]string{
		"dataDir":            dataDir,
		"clientPort":         "2181",
		"clientPortAddress":  "127.0.0.1",
		"admin.enableServer": "false",
	}, flags)
}

// Standalone reports whether the server runs without peers.
func (c *Config) Standalone() bool { return len(c.Members.Servers) == 0 }

// Allows reports whether a four-letter word may be run.
func (c *Config) Allows(word string) bool {
	// Stock's scripts need srvr, and its read-only clients isro.
	return word == "srvr" || word == "isro" && c.ReadOnlyMode ||
		slices.Contains(c.Whitelist, word) || slices.Contains(c.Whitelist, "*")
}

// Dialable turns a listening address into one to connect to: a wildcard host
// becomes fallback.
func Dialable(addr, fallback string) string {
	host, port, err := net.SplitHostPort(addr)
	if err == nil && isWildcard(host) {
		return net.JoinHostPort(fallback, port)
	}
	return addr
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
