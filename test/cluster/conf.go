package cluster

import (
	"encoding/xml"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"understudy/test/stock"
)

// logTime is the layout of the time stamps that log4jProperties asks for.
const logTime = "2006-01-02T15:04:05.000Z"

const log4jProperties = `log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{yyyy-MM-dd'T'HH:mm:ss.SSS'Z'} %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.org.apache.zookeeper=WARN
log4j.logger.org.eclipse.jetty=WARN
`

func (c *Cluster) sharedConf() map[string]string {
	conf := map[string]string{
		"fs.defaultFS":     "hdfs://" + Nameservice,
		"hadoop.tmp.dir":   filepath.Join(c.Dir, "tmp"),
		"dfs.nameservices": Nameservice,
		"dfs.replication":  "1",
		"dfs.client.failover.proxy.provider." + Nameservice: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
		"dfs.ha.fencing.methods":                            "shell(/bin/true)",
		"dfs.namenode.safemode.extension":                   "0",
		// Hosts in namespaces have no names.
		"dfs.namenode.datanode.registration.ip-hostname-check": "false",
	}
	var ids, journals []string
	for _, nn := range c.NameNodes {
		ids = append(ids, nn.Name)
		conf[nn.Key("dfs.namenode.rpc-address")] = nn.RPC
		conf[nn.Key("dfs.namenode.http-address")] = nn.HTTP
	}
	for _, jn := range c.JournalNodes {
		journals = append(journals, jn.RPC)
	}
	conf["dfs.ha.namenodes."+Nameservice] = strings.Join(ids, ",")
	conf["dfs.namenode.shared.edits.dir"] = "qjournal://" + strings.Join(journals, ";") + "/" + Nameservice
	for _, controller := range c.Controllers {
		conf["dfs.ha.automatic-failover.enabled"] = "true"
		conf["ha.zookeeper.quorum"] = c.ZooKeeper.ConnectString()
		conf[controller.NameNode.Key("dfs.ha.zkfc.port")] = strconv.Itoa(controller.Port)
	}
	maps.Copy(conf, c.options.Conf)
	return conf
}

// writeConf makes dir a HADOOP_CONF_DIR holding the shared keys and then own.
func (c *Cluster) writeConf(dir string, own map[string]string) string {
	c.t.Helper()
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	type configuration struct {
		Properties []property `xml:"property"`
	}
	conf := maps.Clone(c.Conf)
	maps.Copy(conf, own)
	// Parts of Hadoop that know nothing of HDFS read core-site.xml alone.
	files := map[string]*configuration{"core-site.xml": {}, "hdfs-site.xml": {}}
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		file := files["core-site.xml"]
		if strings.HasPrefix(key, "dfs.") {
			file = files["hdfs-site.xml"]
		}
		file.Properties = append(file.Properties, property{key, conf[key]})
	}
	for name, file := range files {
		text, err := xml.MarshalIndent(file, "", "  ")
		stock.Check(c.t, err)
		stock.WriteFile(c.t, filepath.Join(dir, name), string(text)+"\n")
	}
	stock.WriteFile(c.t, filepath.Join(dir, "log4j.properties"), log4jProperties)
	return dir
}

// ConfDir returns a HADOOP_CONF_DIR for clients and tools, with Conf as it is now.
func (c *Cluster) ConfDir() string {
	c.t.Helper()
	return c.writeConf(filepath.Join(c.Dir, "conf"), nil)
}
