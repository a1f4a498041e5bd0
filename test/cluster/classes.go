package cluster

import (
	"fmt"
	"hash/crc32"
	"os/exec"
	"path/filepath"

	"understudy/test/stock"
)

// sharedClasses returns the JVM flags that map a class-data archive of Hadoop,
// which nearly halves the work of starting each of a test run's many JVMs.
func (c *Cluster) sharedClasses() []string {
	c.t.Helper()
	if c.archive == "" {
		jvm := stock.Run(c.t, exec.Command("java", "-Xinternalversion"))
		name := fmt.Sprintf("archive-%x", crc32.ChecksumIEEE([]byte(jvm.Stdout+c.hadoop.String())))
		c.archive = filepath.Join(stock.Cached(c.t, name, c.archiveClasses), "hadoop.jsa")
	}
	return []string{"-XX:SharedArchiveFile=" + c.archive, "-Xlog:disable"}
}

// archiveClasses archives the classes that a lone NameNode loads to serve a write.
func (c *Cluster) archiveClasses(dir string) {
	c.t.Logf("archiving Hadoop's classes (once, into %s)", dir)
	lone := &Cluster{t: c.t, hadoop: c.hadoop, Dir: c.t.TempDir(), options: Options{
		Benchmark: true, Place: func(string) stock.Host { return stock.Host{} },
	}}
	nn := lone.newNameNode("lone")
	lone.Conf = map[string]string{"fs.defaultFS": "hdfs://" + nn.RPC, "dfs.namenode.http-address": nn.HTTP}
	nn.JVMFlags = stock.QuickStart
	nn.MustRun("-format")
	list := filepath.Join(dir, "classes.txt")
	nn.JVMFlags = append([]string{"-XX:DumpLoadedClassList=" + list}, stock.QuickStart...)
	nn.Launch()
	nn.AwaitWritable()
	nn.Stop()
	jars := c.hadoop[:len(c.hadoop)-1] // the last entry is a folder, which no archive can cover
	stock.MustRun(c.t, exec.Command("java", "-Xshare:dump", "-XX:+UseSerialGC", "-XX:SharedClassListFile="+list,
		"-XX:SharedArchiveFile="+filepath.Join(dir, "hadoop.jsa"), "-cp", jars.String()))
}
