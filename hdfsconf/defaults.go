package hdfsconf

var defaultOrigin = Origin{File: "default"}

// coreDefaults are Hadoop 3.4's defaults that apply before core-site.xml, for
// the keys that we read or that others commonly refer to.
var coreDefaults = map[string]string{
	"hadoop.tmp.dir": "/tmp/hadoop-${user.name}",
	KeyDefaultFS:     "file:///",

	KeyAuthentication:     "simple",
	keyAuthorization:      "false",
	KeyRPCProtection:      "authentication",
	keyClearTextFallback:  "true",
	keyHTTPFilters:        staticUserFilter,
	keyHTTPAuthentication: "simple",
	keyHTTPAnonymous:      "true",
	KeyFallbackToSimple:   "false",
	KeyAuthToLocalStyle:   "hadoop",
	keyGroupsCache:        "300",
	keyStaticGroups:       "dr.who=;",

	KeyConnectTimeout:                            "20000",
	KeyConnectRetryInterval:                      "1000",
	"ipc.client.connect.max.retries":             "10",
	"ipc.client.connect.max.retries.on.timeouts": "45",
	"ipc.client.connection.maxidletime":          "10000",
	"ipc.client.rpc-timeout.ms":                  "120000",
	"ipc.ping.interval":                          "60000",
	"ipc.maximum.data.length":                    "134217728",
	"ipc.maximum.response.length":                "134217728",

	KeySSHConnectTimeout:     "30000",
	KeyZKSessionTimeout:      "10000",
	KeyZKParentZnode:         "/hadoop-ha",
	KeyZKACL:                 "world:anyone:rwcda",
	KeyZKRetries:             "3",
	KeyHealthInterval:        "1000",
	KeyHealthTimeout:         "45000",
	KeyHealthConnectInterval: "1000",
	KeyHealthDisconnectSleep: "1000",
	KeyHealthConnectRetries:  "1",
	KeyNewActiveTimeout:      "60000",
	KeyGracefulFenceTimeout:  "5000",
	KeyGracefulFenceRetries:  "1",
	KeyCLITimeout:            "20000",
}

// hdfsDefaults apply after core-site.xml, so they override what it sets unless
// that is final.
var hdfsDefaults = map[string]string{
	KeyHTTPAddress:       "0.0.0.0:9870",
	KeyHTTPSAddress:      "0.0.0.0:9871",
	KeyHTTPPolicy:        "HTTP_ONLY",
	KeyAutomaticFailover: "false",
	KeyZKFCPort:          "8019",
	KeyStacksTimeout:     "20000",
	keyZKFCTLS:           "false",

	"dfs.namenode.name.dir":                   "file://${hadoop.tmp.dir}/dfs/name",
	"dfs.namenode.edits.dir":                  "${dfs.namenode.name.dir}",
	"dfs.permissions.superusergroup":          "supergroup",
	"dfs.ha.log-roll.period":                  "120",
	"dfs.ha.tail-edits.period":                "60",
	"dfs.ha.tail-edits.period.backoff-max":    "0",
	keyTailInProgress:                         "false",
	"dfs.ha.nn.not-become-active-in-safemode": "false",

	KeyJournalEditsDir:                                "/tmp/hadoop/dfs/journalnode/",
	KeyJournalRPCAddress:                              "0.0.0.0:8485",
	KeyJournalHTTPAddress:                             "0.0.0.0:8480",
	"dfs.journalnode.https-address":                   "0.0.0.0:8481",
	"dfs.journalnode.edits.dir.perm":                  "700",
	"dfs.journalnode.handler.count":                   "5",
	keyJournalSync:                                    "true",
	"dfs.journalnode.sync.interval":                   "120000",
	"dfs.journalnode.edit-cache-size.fraction":        "0.5f",
	"dfs.edit.log.transfer.timeout":                   "30000",
	"dfs.edit.log.transfer.bandwidthPerSec":           "0",
	"dfs.image.transfer.bandwidthPerSec":              "52428800",
	"dfs.namenode.edits.noeditlogchannelflush":        "false",
	"dfs.namenode.edits.qjournals.resolution-enabled": "false",
}

func defaultText(key string) string {
	if text, ok := hdfsDefaults[key]; ok {
		return text
	}
	return coreDefaults[key]
}
