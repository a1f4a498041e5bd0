package conf

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"understudy/test/stock"
)

// The pools are small, so that keys collide and refer to each other.
var (
	generatedWorld = world{"SET": "from env", "EMPTY": "", "NUM": "7", "REF": "${a}", "HADOOP_OPTS": "-Dprop=system -Dd=shadow"}

	plainKeys = []string{
		"a", "b", "c", "d", "a.1", "a.7", "A", "env.UNSET", "hadoop.tmp.dir", "dfs.namenode.name.dir", "dfs.name.dir",
		"fs.defaultFS", "fs.default.name", "dfs.permissions.supergroup", "dfs.journalnode.edits.dir", "dfs.ha.tail-edits.period",
	}
	suffixedKeys = []string{
		"dfs.ha.fencing.methods", "dfs.namenode.rpc-bind-host", "ha.zookeeper.quorum", "ha.zookeeper.parent-znode",
		"dfs.ha.automatic-failover.enabled", "dfs.namenode.edits.dir", "dfs.ha.fencing.ssh.private-key-files",
	}
	suffixes  = []string{"", "", ".ns1", ".ns2", ".ns1.nn1", ".ns1.nn2", ".ns2.nn1", ".nn1"}
	fragments = []string{
		"1", "0", "-5", "+3", "010", "0x1F", "-0X10", "0x", "2147483648", "9223372036854775808", "1_000", "1.5",
		"30s", "5MS", "2m", "1h", "7d", "9ns", "4us", "106752d", "s", "true", "TRUE", "False", "yes",
		" ", "\n", "\t", ",", " , ", "x", "é", "a<b", "R&D", `"q"`, "'", "]]", ">",
		"${a}", "${b}", "${c}", "${d}", "${a}", "${b}", "${A}", "${a.${NUM}}", "${a.${env.NUM}}", "${a.${b}}", "${unbound}",
		"${prop}", "${user.name}", "${user.home}", "${user.dir}", "${file.separator}", "${hadoop.tmp.dir}", "${dfs.name.dir}",
		"${dfs.ha.namenode.id}", "${dfs.nameservice.id}", "${dfs.namenode.rpc-address}",
		"${env.SET}", "${env.EMPTY}", "${env.UNSET}", "${env.REF}", "${env.SET:-d}", "${env.EMPTY:-d}", "${env.EMPTY-d}",
		"${env.UNSET-d}", "${env.UNSET:-}", "${env.UNSET:-a-b}", "${env.UNSET:-${b}}", "${env.}", "${env.SET:}",
		"$", "${", "}", "${}", "${a b}", "$${a}", "{a}", "${\ta}",
	}
	encodings = []struct {
		declaration string
		encoding    encoding.Encoding
	}{
		{"", unicode.UTF8},
		{`<?xml version="1.0"?>`, unicode.UTF8},
		{`<?xml version='1.0' encoding='utf-8' standalone='no' ?>`, unicode.UTF8},
		{`<?xml version="1.1" encoding="UTF-8"?>`, unicode.UTF8},
		{`<?xml version="1.0" encoding="UTF-8"?>`, unicode.UTF8BOM},
		{`<?xml version="1.0" encoding="ISO-8859-1"?>`, charmap.ISO8859_1},
		{`<?xml version="1.0" encoding="windows-1252"?>`, charmap.Windows1252},
		{`<?xml version="1.0" encoding="GBK"?>`, simplifiedchinese.GBK},
		{`<?xml version="1.0" encoding="UTF-16"?>`, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
	}
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")
)

// generator writes one configuration directory from a seed.
type generator struct {
	*rand.Rand
	t     *testing.T
	dir   string
	files int
	// damage is how many more files get a slip of the keyboard.
	damage int
}

func generate(t *testing.T, dir string, seed uint64) question {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, dir: dir}
	if g.oneIn(4) {
		g.damage = 1
	}
	q := question{Dir: dir, Keys: slices.Concat(plainKeys, suffixedKeys, []string{
		"dfs.ha.namenode.id", "dfs.nameservice.id", "dfs.namenode.rpc-address", "dfs.namenode.servicerpc-address", "dfs.federation.nameservices",
	})}
	g.file("hdfs-site.xml", g.cluster(), 0)
	for _, name := range []string{"core-site.xml", "hdfs-rbf-site.xml"} {
		if !g.oneIn(4) {
			g.file(name, "", 0)
		}
	}
	for i := range g.IntN(5) {
		define := g.key() + "=" + g.value()
		extra := fmt.Sprintf("extra/%d.xml", i)
		switch g.IntN(6) {
		case 0:
			q.Args = append(q.Args, "-conf", g.file(extra, "", 0))
		case 1:
			q.Args = append(q.Args, "--conf="+g.file(extra, "", 0))
		case 2:
			q.Args = append(q.Args, "-D", define)
		case 3:
			q.Args = append(q.Args, "-D"+define)
		case 4:
			if !slices.Contains(q.Args, "-fs") {
				q.Args = append(q.Args, "-fs", g.pick("hdfs://ns1", "local", "host:9000"))
			}
		case 5:
			q.Args = append(q.Args, "-jt", "local")
		}
	}
	q.Args = append(q.Args, strings.Fields(g.pick("", "-failover nn1 nn2", "-ns ns1 -D a=late", "start -conf late.xml"))...)
	return q
}

func (g *generator) oneIn(n int) bool              { return g.IntN(n) == 0 }
func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) key() string {
	if g.oneIn(3) {
		return g.pick(suffixedKeys...) + g.pick(suffixes...)
	}
	return g.pick(plainKeys...)
}

func (g *generator) value() string {
	var value string
	for range []int{0, 1, 1, 1, 1, 2, 2, 3, 5}[g.IntN(9)] {
		value += g.pick(fragments...)
	}
	return value
}

func (g *generator) cluster() string {
	property := func(key, value string) string {
		return fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", key, value)
	}
	xml := property(g.pick("dfs.nameservices", "dfs.federation.nameservices"), g.pick("ns1", "ns1,ns2", " ns1 ,\n ns2 "))
	for _, ns := range []string{"ns1", "ns2"} {
		xml += property("dfs.ha.namenodes."+ns, g.pick("nn1,nn2", "nn2, nn1, nn3"))
		for _, nn := range []string{"nn1", "nn2", "nn3"} {
			host := nn + "." + ns + ".example"
			xml += property("dfs.namenode.rpc-address."+ns+"."+nn, g.pick(host, "${dfs.ha.namenode.id}.example")+g.pick("", ":9000", ":${env.NUM}"))
			for _, key := range []string{"dfs.namenode.servicerpc-address", "dfs.namenode.lifeline.rpc-address"} {
				if g.oneIn(2) {
					xml += property(key+g.pick("", "."+ns, "."+ns+"."+nn, "."+ns+"."+nn), fmt.Sprintf("%s:%d", host, 8030+g.IntN(20)))
				}
			}
		}
	}
	return xml
}

// file writes a file that starts with head, and returns its path.
func (g *generator) file(name, head string, depth int) string {
	enc := encodings[g.IntN(len(encodings))]
	doctype := ""
	if g.oneIn(6) {
		doctype = `<!DOCTYPE configuration [<!ENTITY one "1"> <!ENTITY two '&one;&amp;${a}'>]>` + "\n"
		head += "<property><name>c</name><value>&two;&one;</value></property>\n"
	}
	body := head + g.items(depth, 8)
	if g.damage > 0 && body != "" && g.oneIn(2) {
		g.damage--
		runes := []rune(body)
		at := g.IntN(len(runes))
		body = string(runes[:at]) + g.pick("", "", "<", ">", "&", "/", `"`, " ") + string(runes[at+1:])
	}
	text := enc.declaration + g.pick("", "\n", "\n<!-- é -->\n", "\n<?xml-stylesheet type=\"text/xsl\" href=\"configuration.xsl\"?>\n") + doctype +
		`<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + "\n" + body + "</configuration>" + g.pick("", "\n", "\n<!-- end -->")
	text, err := enc.encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", g.pick("\n", "\n", "\r\n", "\r")))
	stock.Check(g.t, err)
	path := filepath.Join(g.dir, name)
	stock.WriteFile(g.t, path, text)
	return path
}

func (g *generator) items(depth, most int) string {
	var xml string
	for range g.IntN(most) {
		switch n := g.IntN(20); {
		case n == 0:
			xml += "<!-- " + strings.ReplaceAll(g.property(), "-", "_") + " -->"
		case n == 1:
			xml += "<configuration>" + g.property() + "</configuration>"
		case n < 4 && depth < 3:
			xml += g.include(depth + 1)
		default:
			xml += g.property()
		}
		xml += "\n"
	}
	return xml
}

func (g *generator) include(depth int) string {
	g.files++
	href := fmt.Sprintf(g.pick("%d.xml", "parts/%d.xml", "extra/part%d.xml"), g.files)
	exists := !g.oneIn(4)
	if exists {
		path := g.file(href, "", depth)
		href = g.pick(href, href, "./"+href, path, "file://"+path, "file:"+path, filepath.Base(href))
	}
	if exists && g.oneIn(3) || g.oneIn(40) {
		return `<xi:include href="` + href + `"/>`
	}
	return `<xi:include href="` + href + `"><xi:fallback>` + g.items(depth+1, 3) + "</xi:fallback></xi:include>"
}

func (g *generator) property() string {
	key, value := g.key(), escaper.Replace(g.value())
	if g.oneIn(6) {
		return fmt.Sprintf(`<property name="%s" value="%s"%s/>`, key, value+g.pick("", "", "&#10;"), g.pick("", "", ` final="true"`, ` final="True"`))
	}
	switch g.IntN(10) {
	case 0:
		value = "<![CDATA[" + value + "]]>"
	case 1:
		value += g.pick("<!-- note -->", "<b>bold</b>", "&#x4e2d;", "&#13;", "<?pi?>") + escaper.Replace(g.value())
	}
	fields := []string{"<name>" + g.pick("", "", "\n  ") + key + g.pick("", "", " ") + "</name>", "<value>" + value + "</value>"}
	for range g.IntN(3) {
		fields = append(fields, g.pick("<final>true</final>", "<final>false</final>", "<final> true </final>",
			"<description>d</description>", "<source>s</source>", "<tag>t</tag>", "<value/>", "<value>again</value>"))
	}
	g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	if g.oneIn(10) {
		fields = fields[1:]
	}
	return "<property>" + strings.Join(fields, g.pick("", "\n  ")) + "</property>"
}
