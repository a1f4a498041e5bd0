package hdfsconf

import (
	"encoding/xml"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// parser finds the properties and includes of one document. Like Hadoop it
// goes by local names alone and ignores nesting: a NameNode and its controller
// must agree even about an odd file.
type parser struct {
	*loader
	doc  *document
	base string

	text     []byte // character data since the latest field began
	property Value
	named    bool
	isFinal  bool

	missing    *Error // the open include's file was not found
	inFallback bool
}

func (p *parser) run() error {
	for {
		token, err := p.doc.next()
		if e, ok := errors.AsType[*Error](err); ok && p.inProperty() {
			e.Key = p.property.Key
		}
		if err != nil || token == nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			err = p.start(t)
		case xml.CharData:
			p.text = append(p.text, t...)
		case xml.EndElement:
			err = p.end(t.Name.Local)
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) inProperty() bool {
	for _, t := range p.doc.open {
		if t.name == "property" {
			return true
		}
	}
	return false
}

func (p *parser) start(e xml.StartElement) error {
	switch e.Name.Local {
	case "property":
		p.property, p.named, p.isFinal = Value{Origin: p.doc.origin()}, false, false
		for _, a := range e.Attr {
			switch a.Name.Local {
			case "name":
				p.property.Key, p.named = a.Value, true
			case "value":
				p.property.Text, p.property.Set = a.Value, true
			case "final":
				p.isFinal = a.Value == "true"
			}
		}
	case "value":
		p.property.Origin = p.doc.origin()
		p.text = p.text[:0]
	case "name", "final", "source", "tag":
		p.text = p.text[:0]
	case "include":
		for _, a := range e.Attr {
			if a.Name.Local == "href" {
				return p.include(a.Value)
			}
		}
	case "fallback":
		p.inFallback = true
	}
	return nil
}

func (p *parser) end(name string) error {
	switch name {
	case "name":
		if len(p.text) > 0 {
			p.property.Key, p.named = trim(string(p.text)), true
		}
	case "value":
		if len(p.text) > 0 {
			p.property.Text, p.property.Set = string(p.text), true
		}
	case "final":
		p.isFinal = string(p.text) == "true"
	case "property":
		switch {
		case p.inFallback && p.missing == nil:
		case !p.named:
			p.warn(p.property.errorf("a property with no <name> is ignored"))
		default:
			p.property.secret = sensitive(p.property.Key)
			p.define(p.property, p.isFinal)
		}
	case "include":
		if p.missing != nil && !p.inFallback {
			return p.missing
		}
		p.missing, p.inFallback = nil, false
	}
	return nil
}

// include reads the first place that href can mean, or notes that it is missing.
func (p *parser) include(href string) error {
	places, err := p.places(href)
	if err != nil {
		return err
	}
	for _, path := range places {
		if !exists(path) {
			continue
		}
		if info, err := os.Stat(path); err == nil {
			if !info.Mode().IsRegular() {
				return p.doc.errorf("the include %s is not a regular file", path)
			}
			for _, outer := range p.open {
				if os.SameFile(outer, info) {
					return p.doc.errorf("include loop: %s is already being read; remove this include", path)
				}
			}
		}
		if len(p.open) > maxIncludeDepth {
			return p.doc.errorf("includes nest deeper than the limit of %d", maxIncludeDepth)
		}
		if p.filesRead >= maxFiles {
			return p.doc.errorf("more files are included than the limit of %d", maxFiles)
		}
		return p.readFile(path, p.base)
	}
	p.missing = p.doc.errorf("the include is not at %s; correct its href or give it an <xi:fallback>", strings.Join(places, " or "))
	return nil
}

// places lists where Hadoop looks for an include. The configuration directory
// stands for its class path, which a relative path cannot climb out of.
func (p *parser) places(href string) ([]string, error) {
	if u, err := url.Parse(href); err == nil && u.Scheme != "" {
		if u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			return nil, p.doc.errorf("only local files can be included, not a %s: URL; copy the file to this host", u.Scheme)
		}
		return []string{u.Path + u.Opaque}, nil
	}
	if filepath.IsAbs(href) {
		return []string{href}, nil
	}
	beside, inDir := filepath.Join(p.base, href), filepath.Join(p.dir, href)
	if rel, err := filepath.Rel(p.dir, inDir); err != nil || !filepath.IsLocal(rel) || inDir == beside {
		return []string{beside}, nil
	}
	return []string{inDir, beside}, nil
}
