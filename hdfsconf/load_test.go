package hdfsconf

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

// What a good file means is tested against Hadoop, in test/e2e/conf. These
// tests are about what we say of a bad one.

func TestBrokenFilesNameThePlace(t *testing.T) {
	laughs := `<!ENTITY e0 "` + strings.Repeat("ha", 50) + `">`
	for i := range 9 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for name, test := range map[string]struct{ xml, want string }{
		"unclosed value":    {site("<property><name>k</name>", "<value>v", "</property>"), ":3: k: broken XML: <value> is not closed by line 4"},
		"missing slash":     {site("<property><name>k</name><value>v<value></property>"), ":2: k: broken XML: a <value> opens inside another"},
		"cut short":         {"<configuration>\n" + property("k", "v") + "\n", ":1: broken XML: <configuration> is not closed"},
		"unclosed comment":  {site("", "<!-- note", ""), ":3: broken XML: this comment is not closed"},
		"empty":             {"", ":1: the file has no <configuration>"},
		"& in a secret":     {site(property(KeyZKAuth, "digest:u:&"+password)), ":2: ha.zookeeper.auth: broken XML: an & starts no known entity"},
		"tag in a secret":   {site(property(KeyZKAuth, "digest:u:<"+password+">")), "write < as &lt;"},
		"< in a secret":     {site(property(KeyZKAuth, "digest:u:<"+password+"%")), "write < as &lt;"},
		"end in a secret":   {site(property(KeyZKAuth, "digest:u:</"+password+">")), "<value> is not closed"},
		"prefix in secret":  {site(property(KeyZKAuth, "digest:u:<"+password+":x>")), "a prefix is not declared"},
		"second root":       {site() + property("k", "v"), ":4: <property> comes after the end"},
		"trailing text":     {site() + "\n:wq", ":5: there is text outside"},
		"late declaration":  {"\n<?xml version='1.0'?>" + site(), ":2: the XML declaration must come first"},
		"curly declaration": {"<?xml version=“1.0”?>" + site(), ":1: the XML declaration is malformed"},
		"undeclared bytes":  {site("", "<!-- \xd6\xd0 -->"), ":3: the text is not UTF-8"},
		"unknown encoding":  {"<?xml version='1.0' encoding='ANSI'?>" + site(), `:1: the encoding "ANSI" is unknown`},
		"false encoding":    {"<?xml version='1.0' encoding='UTF-16'?>" + site(), "is not saved in it"},
		"control character": {site("\x1b"), ":2: XML does not allow the control character U+001B"},
		"no namespace":      {"<configuration>\n<xi:include href='x'/></configuration>", ":2: a prefix is not declared"},
		"missing include":   {site("<xi:include href='x.xml'/>"), ":2: the include is not at "},
		"include loop":      {site("<xi:include href='./hdfs-site.xml'/>"), ":2: include loop"},
		"include a folder":  {site("<xi:include href='.'/>"), "is not a regular file"},
		"remote include":    {site("<xi:include href='http://u:" + password + "@conf.invalid/x'><xi:fallback/></xi:include>"), ":2: only local files"},
		"external entity":   {"<!DOCTYPE c [<!ENTITY x SYSTEM 'other.xml'>]>" + site(property("k", "&x;")), "external ones are never read"},
		"external DTD":      {"<!DOCTYPE c SYSTEM 'other.dtd'>" + site(), "external ones are never read"},
		"nested entities":   {"<!DOCTYPE c [" + laughs + "]>" + site(), "past the limit of 16 MiB"},
		"repeated entity":   {"<!DOCTYPE c [<!ENTITY e '" + strings.Repeat("x", 1<<16) + "'>]>" + site(strings.Repeat("&e;", 1000)), "past the limit of 16 MiB"},
		"deep elements":     {site(strings.Repeat("<a>", 100)), "deeper than the limit of 64"},
		"large file":        {strings.Repeat(" ", maxTotalBytes+1), "larger than the limit of 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := writeFiles(t, "hdfs-site.xml", test.xml)
			_, err := Load(Options{Dir: dir})
			wantError(t, err, test.want)
			wantError(t, err, filepath.Join(dir, "hdfs-site.xml"))
		})
	}
}

func TestIncludeLimits(t *testing.T) {
	chain := func(length, width int) string {
		files := []string{fmt.Sprint(length), site(), "hdfs-site.xml", site("<xi:include href='1'/>")}
		for i := 1; i < length; i++ {
			files = append(files, fmt.Sprint(i), site(strings.Repeat(fmt.Sprintf("<xi:include href='%d'/>", i+1), width)))
		}
		return writeFiles(t, files...)
	}
	for dir, want := range map[string]string{
		chain(maxIncludeDepth, 1):   "",
		chain(maxIncludeDepth+1, 1): "deeper than the limit of 16",
		chain(10, 10):               "than the limit of 1000",
	} {
		_, err := Load(Options{Dir: dir})
		wantError(t, err, want)
	}

	// Opening a pipe would wait for ever.
	dir := writeFiles(t, "hdfs-site.xml", site("<xi:include href='pipe'/>"))
	wantError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), "")
	_, err := Load(Options{Dir: dir})
	wantError(t, err, "not a regular file")
}

func TestExpansionLimits(t *testing.T) {
	big := strings.Repeat("x", maxValueBytes/2)
	conf := fixture(t, "single", HAAdmin, "a=${b}", "b=${a}", "big="+big, "fits=${big}${big}", "over=${big}${big}x", "long="+big+big+"x")
	for key, want := range map[string]string{"a": "-D: a: it needs 20 or more", "over": "expand past the limit", "long": "longer than the limit", "fits": ""} {
		_, err := conf.Get(key)
		wantError(t, err, want)
	}
}

func TestAFileThatCannotBeReadIsNeverSkipped(t *testing.T) {
	_, err := Load(Options{Dir: "testdata/single", Files: []string{"typo.xml"}})
	wantError(t, err, "typo.xml: no such file")
	_, err = Load(Options{LookupEnv: environment("HADOOP_CONF_DIR=testdata/typo")})
	wantError(t, err, "testdata/typo: not a readable directory")

	// A link to nowhere is a volume that is not mounted, and may hold security settings.
	dir := t.TempDir()
	wantError(t, os.Symlink("unmounted/core-site.xml", filepath.Join(dir, "core-site.xml")), "")
	_, err = Load(Options{Dir: dir})
	wantError(t, err, "core-site.xml: no such file")
}

func TestFindsTheDirectory(t *testing.T) {
	home := t.TempDir()
	for want, env := range map[string][]string{
		"testdata/single":                    {"HADOOP_CONF_DIR=testdata/single", "HADOOP_HOME=" + home},
		filepath.Join(home, "etc", "hadoop"): {"HADOOP_HOME=" + home},
	} {
		if got := must(Load(Options{LookupEnv: environment(env...)})).Dir(); got != want {
			t.Errorf("with %q the directory is %s, want %s", env, got, want)
		}
	}
	_, err := must(Load(Options{Dir: home})).Nameservice("")
	wantError(t, err, "has no hdfs-site.xml; set HADOOP_CONF_DIR")
}

func TestWarnsOfWhatIsWrittenInVain(t *testing.T) {
	dir := writeFiles(t,
		"core-site.xml", site(property(KeyZKFCPort, "1"), "<property name='f' value='1' final='true'/>", property("overridden", "1")),
		"hdfs-site.xml", site(property("f", "2"), property("twice", "1"), property("twice", "2"), property("twice", ""), property("overridden", "2"), "<property/>"))
	var got []string
	for _, w := range must(Load(Options{Dir: dir})).Warnings() {
		got = append(got, strings.ReplaceAll(w.Error(), dir+"/", ""))
	}
	want := []string{
		"core-site.xml:2: dfs.ha.zkfc.port: ignored, because HDFS's default overrides core-site.xml; move the key to hdfs-site.xml",
		"hdfs-site.xml:2: f: ignored, because the key is final at core-site.xml:3",
		"hdfs-site.xml:3: twice: ignored, because line 4 sets the key again",
		"hdfs-site.xml:5: twice: an empty value is ignored, so the one at hdfs-site.xml:4 stays",
		"hdfs-site.xml:7: a property with no <name> is ignored",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestBadOptions(t *testing.T) {
	for args, want := range map[string]string{"-conf": "-conf needs a value", "-D " + password: "-D needs KEY=VALUE", "-libjars a -files b -archives c": ""} {
		_, err := new(Options).Parse(strings.Fields(args))
		wantError(t, err, want)
	}
}
