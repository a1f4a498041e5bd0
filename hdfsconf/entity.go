package hdfsconf

import (
	"bytes"
	"encoding/xml"
	"regexp"
	"strings"
)

var (
	textEntity      = regexp.MustCompile(`<!ENTITY\s+([\w.:-]+)\s+("[^"]*"|'[^']*')\s*>`)
	entityReference = regexp.MustCompile(`&([\w.:-]+);`)
)

// declareEntities defines the entities of a DOCTYPE that stand for plain text.
// What their uses expand to counts towards the size limit before it is built.
func (d *document) declareEntities(doctype string) error {
	rest := textEntity.ReplaceAllString(doctype, "")
	for _, unsupported := range []string{"SYSTEM", "PUBLIC", "<!ENTITY", "<!ATTLIST"} {
		if strings.Contains(rest, unsupported) {
			return d.errorf("a DOCTYPE may only declare entities of plain text, and external ones are never read; use xi:include")
		}
	}
	entities := map[string]string{}
	for _, m := range textEntity.FindAllStringSubmatch(doctype, -1) {
		name, literal := m[1], m[2][1:len(m[2])-1]
		if _, ok := entities[name]; ok {
			continue
		}
		if err := d.chargeEntities([]byte(literal), entities); err != nil {
			return err
		}
		decoder := xml.NewDecoder(strings.NewReader("<e>" + literal + "</e>"))
		decoder.Entity = entities
		var text string
		if strings.Contains(literal, "<") || decoder.Decode(&text) != nil {
			return d.errorf("the entity %s may hold only text and entities declared before it; for elements use xi:include", name)
		}
		entities[name] = text
	}
	d.decoder.Entity = entities
	return d.chargeEntities(d.text[d.decoder.InputOffset():], entities)
}

func (d *document) chargeEntities(text []byte, entities map[string]string) error {
	for {
		at := entityReference.FindIndex(text)
		if at == nil {
			return nil
		}
		*d.bytesLeft -= len(entities[string(bytes.Trim(text[at[0]:at[1]], "&;"))])
		if *d.bytesLeft < 0 {
			return d.errorf("entities expand the configuration past the limit of %d MiB", maxTotalBytes>>20)
		}
		text = text[at[1]:]
	}
}
