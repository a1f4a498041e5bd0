package config

import (
	"math"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	minSnapRetainCount = 3
	kib                = 1024
)

// config applies every key that does not concern membership.
func (s *settings) config() *Config {
	c := &Config{
		DataDir:     s.file("dataDir").text(""),
		DynamicFile: s.file("dynamicConfigFile").text(""),

		TickTime:   s.file("tickTime").millis(3*time.Second, 1),
		InitLimit:  s.file("initLimit").number(0, 0, math.MaxInt16),
		SyncLimit:  s.file("syncLimit").number(0, 0, math.MaxInt16),
		CnxTimeout: s.property("cnxTimeout").millis(5*time.Second, 0),

		MaxClientCnxns:         max(0, s.file("maxClientCnxns").integer(60)),
		MaxCnxns:               max(0, s.property("maxCnxns").integer(0)),
		GlobalOutstandingLimit: s.property("globalOutstandingLimit").number(1000, 1, math.MaxInt32),
		MaxBuffer:              s.flag("jute.maxbuffer").decoded(0xfffff, 1),

		SnapCount:           max(2, s.property("snapCount").integer(100_000)),
		SnapSizeLimit:       kib * int64(s.property("snapSizeLimitInKb").number(4*kib*kib, math.MinInt64/kib, math.MaxInt64/kib)),
		PreAllocSize:        kib * int64(max(0, s.property("preAllocSize").integer(64*kib))),
		ForceSync:           s.property("forceSync").unless("no"),
		CommitLogCount:      max(500, s.property("commitLogCount").integer(500)),
		SnapRetainCount:     max(minSnapRetainCount, s.file("autopurge.snapRetainCount").integer(0)),
		PurgeInterval:       time.Hour * time.Duration(max(0, s.file("autopurge.purgeInterval").number(0, math.MinInt32, 1_000_000))),
		SnapshotCompression: s.property("snapshot.compression.method").oneOf("", "gz", "snappy"),
		TrustEmptySnapshot:  s.property("snapshot.trust.empty").boolean(false),
		NoDigest:            !s.property("digest.enabled").boolean(true),
		AutocreateDataDir:   s.property("datadir.autocreate").boolean(true),
		AutocreateDB:        s.property("db.autocreate").boolean(true),

		StandaloneEnabled:    s.file("standaloneEnabled").boolean(true),
		ReconfigEnabled:      s.file("reconfigEnabled").boolean(false),
		QuorumListenOnAllIPs: s.file("quorumListenOnAllIPs").boolean(false),
		LeaderServes:         s.property("leaderServes").unless("no"),
		ReadOnlyMode:         s.flag("readonlymode.enabled").boolean(false),
		ExtendedTypes:        s.property("extendedTypesEnabled").boolean(false),
		EnforceQuota:         s.property("enforceQuota").boolean(false),

		ContainerCheckInterval: s.flag("znode.container.checkIntervalMs").millis(time.Minute, 1),
		ContainerMaxPerMinute:  s.flag("znode.container.maxPerMinute").number(10_000, 1, math.MaxInt32),
		ContainerMaxNeverUsed:  s.flag("znode.container.maxNeverUsedIntervalMs").millis(0, 0),

		SkipACL:     !s.property("skipACL").unless("yes"),
		SuperDigest: s.property("DigestAuthenticationProvider.superDigest").text(""),

		Whitelist: strings.Fields(strings.ReplaceAll(s.property("4lw.commands.whitelist").text(""), ",", " ")),

		AdminCommandURL: s.property("admin.commandURL").text("/commands"),
	}
	c.Properties = s.properties()
	c.SnapSizeLimit = max(0, c.SnapSizeLimit)
	c.DataLogDir = s.file("dataLogDir").text(c.DataDir)
	if c.DataDir == "" {
		s.fail("%s: dataDir is not set; name the directory for snapshots and myid", s.path)
	}
	s.sessionTimeouts(c)
	s.listeners(c)
	s.file("electionAlg").oneOf("3")
	return c
}

func (s *settings) sessionTimeouts(c *Config) {
	bound := func(key string, ticks time.Duration) time.Duration {
		if v := s.file(key); v.value != "-1" {
			return v.millis(ticks*c.TickTime, 0)
		}
		return ticks * c.TickTime
	}
	c.MinSessionTimeout, c.MaxSessionTimeout = bound("minSessionTimeout", 2), bound("maxSessionTimeout", 20)
	if c.MinSessionTimeout > c.MaxSessionTimeout {
		s.fail("%s: minSessionTimeout (%v) is above maxSessionTimeout (%v); by default they are 2 and 20 times tickTime",
			s.path, c.MinSessionTimeout, c.MaxSessionTimeout)
	}
}

func (s *settings) listeners(c *Config) {
	c.ClientAddr, c.SecureAddr = s.clientAddr("clientPort"), s.clientAddr("secureClientPort")
	admin := listenAddr(s.property("admin.serverAddress"), s.property("admin.serverPort"), 8080)
	if s.property("admin.enableServer").boolean(true) {
		c.AdminAddr = admin
	}
	metrics := listenAddr(s.file("metricsProvider.httpHost"), s.file("metricsProvider.httpPort"), 7000)
	if strings.HasSuffix(s.file("metricsProvider.className").text(""), ".PrometheusMetricsProvider") {
		c.MetricsAddr = metrics
	}
}

func (s *settings) clientAddr(key string) string {
	port, host := s.file(key), s.file(key+"Address")
	if port.set {
		return listenAddr(host, port, 0)
	}
	if host.set {
		host.reject("needs " + key + " as well")
	}
	return ""
}

func listenAddr(host, port setting, defaultPort int) string {
	h := strings.Trim(host.text(""), "[]")
	if isWildcard(h) {
		h = ""
	} else if !validHost(h) {
		host.reject("is not a host name or an IP address")
	}
	return net.JoinHostPort(h, strconv.Itoa(port.number(defaultPort, 0, math.MaxUint16)))
}
