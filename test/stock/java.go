package stock

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ZooKeeperVersion is the stock ensemble's release.
const ZooKeeperVersion = "3.9.6"

// HadoopVersion is the release that Maven is asked for.
func HadoopVersion() string { return cmp.Or(os.Getenv("HADOOP_VERSION"), "3.4.2") }

// HadoopSeries is HadoopVersion without its last part, such as 3.4.
func HadoopSeries() string {
	v := HadoopVersion()
	return strings.TrimSuffix(v, filepath.Ext(v))
}

// ClassPath is a Java class path, in order.
type ClassPath []string

func (c ClassPath) String() string { return strings.Join(c, string(os.PathListSeparator)) }

// With returns c followed by more.
func (c ClassPath) With(more ...string) ClassPath { return slices.Concat(c, more) }

// Hadoop returns the jars of HADOOP_HOME, or else those of HadoopVersion from Maven.
func Hadoop(t T) ClassPath {
	t.Helper()
	var path ClassPath
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		for _, dir := range []string{"common", "common/lib", "hdfs", "hdfs/lib"} {
			path = append(path, jars(t, filepath.Join(home, "share/hadoop", dir))...)
		}
	} else {
		v := HadoopVersion()
		path = Maven(t, "org.apache.hadoop:hadoop-common:"+v, "org.apache.hadoop:hadoop-hdfs:"+v, "org.apache.hadoop:hadoop-hdfs-client:"+v)
	}
	// The daemons refuse to start without their web folders, which no jar holds.
	for _, app := range []string{"hdfs", "journal", "datanode", "static"} {
		CacheDir(t, "pages", "webapps", app)
	}
	return path.With(CacheDir(t, "pages"))
}

// ZooKeeper returns the jars of the stock server and zkCli, and of any further
// group:artifact:version resolved together with them.
func ZooKeeper(t T, more ...string) ClassPath {
	t.Helper()
	return Maven(t, append([]string{
		"org.apache.zookeeper:zookeeper:" + ZooKeeperVersion,
		"io.dropwizard.metrics:metrics-core:4.1.12.1",
		"org.xerial.snappy:snappy-java:1.1.10.5",
		"commons-cli:commons-cli:1.5.0",
	}, more...)...)
}

// Maven returns the jars of each group:artifact:version and of all that they
// need at run time, fetching them on first use.
func Maven(t T, artifacts ...string) ClassPath {
	t.Helper()
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>understudy</groupId><artifactId>stock</artifactId><version>0</version><dependencies>\n")
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n", part[0], part[1], part[2])
	}
	pom.WriteString("</dependencies></project>\n")

	return jars(t, Cached(t, "jars-"+digest(pom.String()), func(dir string) {
		t.Logf("fetching %s with Maven (once, into %s)", strings.Join(artifacts, ", "), dir)
		WriteFile(t, filepath.Join(dir, "pom.xml"), pom.String())
		mvn := Start(t, "maven", filepath.Join(dir, "maven.log"), exec.Command("mvn", "-B", "-f", filepath.Join(dir, "pom.xml"),
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-Dmdep.prependGroupId=true", "-DoutputDirectory="+dir))
		for began := time.Now(); !mvn.ExitsWithin(5 * time.Second); {
			t.Logf("  %d files fetched", strings.Count(mvn.Log(), "Downloaded from"))
			if time.Since(began) > 30*time.Minute {
				t.Fatalf("Maven has not finished after 30 minutes")
			}
		}
		if mvn.ExitCode() != 0 {
			t.Fatalf("Maven could not fetch %s", strings.Join(artifacts, ", "))
		}
	}))
}

func jars(t T, dir string) ClassPath {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, "*.jar"))
	Check(t, err)
	if len(found) == 0 {
		t.Fatalf("no jars in %s", dir)
	}
	return found
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// Compile compiles Java source files against path, and returns path with their classes added.
func Compile(t T, path ClassPath, sources ...string) ClassPath {
	t.Helper()
	inputs := path.String()
	for _, source := range sources {
		text, err := os.ReadFile(source)
		Check(t, err)
		inputs += string(text)
	}
	return path.With(Cached(t, "classes-"+digest(inputs), func(dir string) {
		MustRun(t, exec.Command("javac", append([]string{"-proc:none", "-encoding", "UTF-8", "-cp", path.String(), "-d", dir}, sources...)...))
	}))
}

// QuickStart are JVM flags that trade peak speed for a cheap start. They suit
// tests. A benchmark must not use them on anything that it times.
var QuickStart = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}

// Java returns the command that runs class.
func Java(path ClassPath, flags []string, class string, args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat(flags, []string{"-cp", path.String(), class}, args)...)
}
