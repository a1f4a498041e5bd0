package cluster

import (
	"encoding/xml"
	"fmt"
	"maps"
	"os"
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
		conf[nn.Key("dfs.namenode."+c.Scheme()+"-address")] = nn.HTTP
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
	if c.Realm != nil {
		maps.Copy(conf, c.Realm.conf(c.Dir, c.ZooKeeper))
	}
	maps.Copy(conf, c.options.Conf)
	return conf
}

// writeConf makes dir a HADOOP_CONF_DIR holding the shared keys and then own.
func (c *Cluster) writeConf(dir string, own map[string]string) string {
	c.t.Helper()
	conf := maps.Clone(c.Conf)
	maps.Copy(conf, own)
	// Parts of Hadoop that know nothing of HDFS read core-site.xml alone.
	core, hdfs := map[string]string{}, map[string]string{}
	for key, value := range conf {
		if strings.HasPrefix(key, "dfs.") {
			hdfs[key] = value
		} else {
			core[key] = value
		}
	}
	files := c.Realm.files()
	files["core-site.xml"], files["hdfs-site.xml"] = core, hdfs
	for name, keys := range files {
		WriteXML(c.t, filepath.Join(dir, name), keys)
	}
	stock.WriteFile(c.t, filepath.Join(dir, "log4j.properties"), log4jProperties)
	return dir
}

// WriteXML writes a configuration file in Hadoop's format. A process that is
// reading the file meanwhile sees the old or the new one.
func WriteXML(t stock.T, path string, keys map[string]string) {
	t.Helper()
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	type configuration struct {
		Properties []property `xml:"property"`
	}
	var file configuration
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		file.Properties = append(file.Properties, property{key, keys[key]})
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	stock.Check(t, err)
	if old, _ := os.ReadFile(path); string(old) != string(text)+"\n" {
		draft := fmt.Sprintf("%s.%d", path, serial.Add(1))
		stock.WriteFile(t, draft, string(text)+"\n")
		stock.Check(t, os.Rename(draft, path))
	}
}

// ConfDir returns a HADOOP_CONF_DIR for clients and tools, with Conf as it is now.
func (c *Cluster) ConfDir() string {
	c.t.Helper()
	return c.writeConf(filepath.Join(c.Dir, "conf"), nil)
}
