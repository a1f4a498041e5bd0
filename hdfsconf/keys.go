package hdfsconf

// Hadoop's keys, without their suffixes.
const (
	KeyDefaultFS         = "fs.defaultFS"
	KeyNameservices      = "dfs.nameservices"
	KeyNameserviceID     = "dfs.nameservice.id"
	KeyNameNodes         = "dfs.ha.namenodes"
	KeyNameNodeID        = "dfs.ha.namenode.id"
	KeyRPCAddress        = "dfs.namenode.rpc-address"
	KeyRPCBindHost       = "dfs.namenode.rpc-bind-host"
	KeyServiceAddress    = "dfs.namenode.servicerpc-address"
	KeyServiceBindHost   = "dfs.namenode.servicerpc-bind-host"
	KeyLifelineAddress   = "dfs.namenode.lifeline.rpc-address"
	KeyHTTPAddress       = "dfs.namenode.http-address"
	KeyHTTPSAddress      = "dfs.namenode.https-address"
	KeyHTTPPolicy        = "dfs.http.policy"
	KeySharedEdits       = "dfs.namenode.shared.edits.dir"
	KeyAutomaticFailover = "dfs.ha.automatic-failover.enabled"
	KeyZKFCPort          = "dfs.ha.zkfc.port"
	KeyAdministrators    = "dfs.cluster.administrators"

	KeyFencingMethods    = "dfs.ha.fencing.methods"
	KeySSHKeyFiles       = "dfs.ha.fencing.ssh.private-key-files"
	KeySSHConnectTimeout = "dfs.ha.fencing.ssh.connect-timeout"

	KeyZKQuorum         = "ha.zookeeper.quorum"
	KeyZKSessionTimeout = "ha.zookeeper.session-timeout.ms"
	KeyZKParentZnode    = "ha.zookeeper.parent-znode"
	KeyZKACL            = "ha.zookeeper.acl"
	KeyZKAuth           = "ha.zookeeper.auth"
	KeyZKRetries        = "ha.failover-controller.active-standby-elector.zk.op.retries"

	KeyHealthInterval        = "ha.health-monitor.check-interval.ms"
	KeyHealthTimeout         = "ha.health-monitor.rpc-timeout.ms"
	KeyHealthConnectInterval = "ha.health-monitor.connect-retry-interval.ms"
	KeyHealthDisconnectSleep = "ha.health-monitor.sleep-after-disconnect.ms"
	KeyHealthConnectRetries  = "ha.health-monitor.rpc.connect.max.retries"
	KeyStacksTimeout         = "dfs.ha.zkfc.nn.http.timeout.ms"
	KeyNewActiveTimeout      = "ha.failover-controller.new-active.rpc-timeout.ms"
	KeyGracefulFenceTimeout  = "ha.failover-controller.graceful-fence.rpc-timeout.ms"
	KeyGracefulFenceRetries  = "ha.failover-controller.graceful-fence.connection.retries"
	KeyCLITimeout            = "ha.failover-controller.cli-check.rpc-timeout.ms"
	KeyConnectTimeout        = "ipc.client.connect.timeout"
	KeyConnectRetryInterval  = "ipc.client.connect.retry.interval"

	KeyJournalEditsDir    = "dfs.journalnode.edits.dir"
	KeyJournalRPCAddress  = "dfs.journalnode.rpc-address"
	KeyJournalHTTPAddress = "dfs.journalnode.http-address"
)

// Keys that only Check reads.
const (
	keyInternalNameservices = "dfs.internal.nameservices"
	keyProxyProvider        = "dfs.client.failover.proxy.provider"
	keyJournalRPCBindHost   = "dfs.journalnode.rpc-bind-host"
	keyJournalHTTPBindHost  = "dfs.journalnode.http-bind-host"
	keyJournalSync          = "dfs.journalnode.enable.sync"
	keyTailInProgress       = "dfs.ha.tail-edits.in-progress"
)

// perNameNodeKeys may carry the suffix .NS.NN or .NS. The order is Hadoop's,
// which matters when one of them refers to another.
var perNameNodeKeys = []string{
	KeyRPCAddress, KeyRPCBindHost,
	"dfs.namenode.name.dir", "dfs.namenode.edits.dir", KeySharedEdits,
	"dfs.namenode.checkpoint.dir", "dfs.namenode.checkpoint.edits.dir",
	KeyLifelineAddress, "dfs.namenode.lifeline.rpc-bind-host",
	KeyServiceAddress, KeyServiceBindHost,
	KeyHTTPAddress, KeyHTTPSAddress, "dfs.namenode.http-bind-host", "dfs.namenode.https-bind-host",
	"dfs.namenode.keytab.file",
	"dfs.namenode.secondary.http-address", "dfs.namenode.secondary.https-address", "dfs.secondary.namenode.keytab.file",
	"dfs.namenode.backup.address", "dfs.namenode.backup.http-address", "dfs.namenode.backup.dnrpc-address",
	"dfs.namenode.kerberos.principal", "dfs.namenode.kerberos.internal.spnego.principal",
	KeyFencingMethods, KeyZKFCPort,
	KeyZKQuorum, KeyZKSessionTimeout, KeyZKParentZnode, KeyZKACL, KeyZKAuth,
}

// currentName maps a deprecated key to its successor, and any other to itself.
func currentName(key string) string {
	if current, ok := renamed[key]; ok {
		return current
	}
	return key
}

// renamed holds the deprecated keys of Hadoop's common and HDFS parts.
var renamed = map[string]string{
	"dfs.access.time.precision":                    "dfs.namenode.accesstime.precision",
	"dfs.backup.address":                           "dfs.namenode.backup.address",
	"dfs.backup.http.address":                      "dfs.namenode.backup.http-address",
	"dfs.balance.bandwidthPerSec":                  "dfs.datanode.balance.bandwidthPerSec",
	"dfs.block.size":                               "dfs.blocksize",
	"dfs.data.dir":                                 "dfs.datanode.data.dir",
	"dfs.datanode.max.xcievers":                    "dfs.datanode.max.transfer.threads",
	"dfs.df.interval":                              "fs.df.interval",
	"dfs.encryption.key.provider.uri":              "hadoop.security.key.provider.path",
	"dfs.federation.nameservice.id":                KeyNameserviceID,
	"dfs.federation.nameservices":                  KeyNameservices,
	"dfs.http.address":                             KeyHTTPAddress,
	"dfs.https.address":                            KeyHTTPSAddress,
	"dfs.https.client.keystore.resource":           "dfs.client.https.keystore.resource",
	"dfs.https.need.client.auth":                   "dfs.client.https.need-auth",
	"dfs.max-repl-streams":                         "dfs.namenode.replication.max-streams",
	"dfs.max.objects":                              "dfs.namenode.max.objects",
	"dfs.name.dir":                                 "dfs.namenode.name.dir",
	"dfs.name.dir.restore":                         "dfs.namenode.name.dir.restore",
	"dfs.name.edits.dir":                           "dfs.namenode.edits.dir",
	"dfs.namenode.replication.considerLoad":        "dfs.namenode.redundancy.considerLoad",
	"dfs.namenode.replication.considerLoad.factor": "dfs.namenode.redundancy.considerLoad.factor",
	"dfs.namenode.replication.interval":            "dfs.namenode.redundancy.interval.seconds",
	"dfs.namenode.replication.pending.timeout-sec": "dfs.namenode.reconstruction.pending.timeout-sec",
	"dfs.nfs.exports.allowed.hosts":                "nfs.exports.allowed.hosts",
	"dfs.permissions":                              "dfs.permissions.enabled",
	"dfs.permissions.supergroup":                   "dfs.permissions.superusergroup",
	"dfs.read.prefetch.size":                       "dfs.client.read.prefetch.size",
	"dfs.replication.considerLoad":                 "dfs.namenode.redundancy.considerLoad",
	"dfs.replication.interval":                     "dfs.namenode.redundancy.interval.seconds",
	"dfs.replication.min":                          "dfs.namenode.replication.min",
	"dfs.replication.pending.timeout.sec":          "dfs.namenode.reconstruction.pending.timeout-sec",
	"dfs.safemode.extension":                       "dfs.namenode.safemode.extension",
	"dfs.safemode.threshold.pct":                   "dfs.namenode.safemode.threshold-pct",
	"dfs.secondary.http.address":                   "dfs.namenode.secondary.http-address",
	"dfs.socket.timeout":                           "dfs.client.socket-timeout",
	"dfs.umaskmode":                                "fs.permissions.umask-mode",
	"dfs.write.packet.size":                        "dfs.client-write-packet-size",
	"fs.checkpoint.dir":                            "dfs.namenode.checkpoint.dir",
	"fs.checkpoint.edits.dir":                      "dfs.namenode.checkpoint.edits.dir",
	"fs.checkpoint.period":                         "dfs.namenode.checkpoint.period",
	"fs.default.name":                              KeyDefaultFS,
	"hadoop.configured.node.mapping":               "net.topology.configured.node.mapping",
	"heartbeat.recheck.interval":                   "dfs.namenode.heartbeat.recheck-interval",
	"io.bytes.per.checksum":                        "dfs.bytes-per-checksum",
	"session.id":                                   "dfs.metrics.session-id",
	"slave.host.name":                              "dfs.datanode.hostname",
	"topology.node.switch.mapping.impl":            "net.topology.node.switch.mapping.impl",
	"topology.script.file.name":                    "net.topology.script.file.name",
	"topology.script.number.args":                  "net.topology.script.number.args",
}
