package check

import (
	"encoding/xml"
	"fmt"
	"strings"

	"understudy/zkfc/status"
)

// Audience is whose files a setting belongs in.
type Audience string

const (
	Daemons Audience = "daemons"
	Clients Audience = "clients"
)

// Mend is one setting that helps to clear a finding.
type Mend struct {
	Code  status.Code `json:"code"`
	For   Audience    `json:"for"`
	File  string      `json:"file"`
	Name  string      `json:"name"`
	Value string      `json:"value"`
}

func (n *notes) mend(code status.Code, audience Audience, name, value string) {
	// Parts of Hadoop read core-site.xml alone, and HDFS's defaults override it.
	file := "core-site.xml"
	if strings.HasPrefix(name, "dfs.") {
		file = "hdfs-site.xml"
	}
	n.mends = append(n.mends, Mend{code, audience, file, name, value})
}

// XML returns the mends as properties, under a comment that says where each group goes.
func XML(mends []Mend) string {
	var text strings.Builder
	element := func(tag, content string) {
		fmt.Fprintf(&text, "  <%s>", tag)
		_ = xml.EscapeText(&text, []byte(content)) // a Builder never fails
		fmt.Fprintf(&text, "</%s>\n", tag)
	}
	for _, audience := range []Audience{Daemons, Clients} {
		for _, file := range []string{"core-site.xml", "hdfs-site.xml"} {
			heading := fmt.Sprintf("<!-- In the %s' %s, in place of any present value: -->\n", audience, file)
			for _, m := range mends {
				if m.For == audience && m.File == file {
					text.WriteString(heading + "<property>\n")
					element("name", m.Name)
					element("value", m.Value)
					text.WriteString("</property>\n")
					heading = ""
				}
			}
		}
	}
	return text.String()
}
