package hdfsconf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document yields the tokens of one XML file. It adds the rules of XML that
// encoding/xml leaves out, so that a file which stops a NameNode stops us too.
type document struct {
	path       string
	text       []byte // UTF-8, with LF line ends
	decoder    *xml.Decoder
	line       int   // where the latest token began
	open       []tag // the unclosed elements, outermost first
	rootSeen   bool
	namespaces map[string]bool
	bytesLeft  *int
}

type tag struct {
	name string
	line int
}

var (
	declaration      = regexp.MustCompile(`^<\?xml\s[^>]*\?>`)
	declaredEncoding = regexp.MustCompile(`\sencoding\s*=\s*["']([\w.:-]*)["']`)
	validDeclaration = regexp.MustCompile(`^<\?xml\s+version\s*=\s*("1\.[01]"|'1\.[01]')(\s+encoding\s*=\s*("[\w.:-]+"|'[\w.:-]+'))?(\s+standalone\s*=\s*("(yes|no)"|'(yes|no)'))?\s*\?>$`)
)

func newDocument(path string, data []byte, bytesLeft *int) (*document, error) {
	d := &document{path: path, line: 1, bytesLeft: bytesLeft,
		namespaces: map[string]bool{"": true, "xmlns": true, "http://www.w3.org/XML/1998/namespace": true}}
	text, err := decode(data)
	if err != nil {
		return nil, d.errorf("%v", err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	if err := d.checkCharacters(text); err != nil {
		return nil, err
	}
	if decl := declaration.Find(text); decl != nil {
		if !validDeclaration.Match(decl) {
			return nil, d.errorf(`the XML declaration is malformed; write <?xml version="1.0" encoding="UTF-8"?>`)
		}
		// It has done its work, and encoding/xml would act on it again.
		copy(text, bytes.Map(func(r rune) rune {
			if r == '\n' {
				return r
			}
			return ' '
		}, decl))
	}
	d.text, d.decoder = text, xml.NewDecoder(bytes.NewReader(text))
	return d, nil
}

// decode converts from the encoding that a byte order mark or the declaration names.
func decode(data []byte) ([]byte, error) {
	declared := transform.Transformer(transform.Nop)
	if m := declaredEncoding.FindSubmatch(declaration.Find(data)); m != nil {
		enc, err := htmlindex.Get(string(m[1]))
		if err != nil {
			return nil, fmt.Errorf("the encoding %q is unknown; save the file as UTF-8 and declare that", m[1])
		}
		// UTF-8 passes untouched, so that a bad byte is reported and not replaced.
		if name, _ := htmlindex.Name(enc); strings.HasPrefix(name, "utf-16") {
			return nil, fmt.Errorf("the file declares the encoding %s but is not saved in it; declare UTF-8", m[1])
		} else if name != "utf-8" {
			declared = enc.NewDecoder()
		}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(declared), data)
	return text, err
}

func (d *document) checkCharacters(text []byte) error {
	defer func() { d.line = 1 }()
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\n':
			d.line++
		case r == 0 || r == utf8.RuneError && size == 1:
			return d.errorf("the text is not UTF-8; save the file as UTF-8, or name its encoding in the XML declaration")
		case r < ' ' && r != '\t':
			return d.errorf("XML does not allow the control character %U; remove it", r)
		}
		text = text[size:]
	}
	return nil
}

func (d *document) origin() Origin { return Origin{File: d.path, Line: d.line} }

func (d *document) errorf(format string, args ...any) *Error {
	return &Error{Origin: d.origin(), Message: fmt.Sprintf(format, args...)}
}

// next returns the next token, or nil at the end of a well-formed file.
func (d *document) next() (xml.Token, error) {
	d.line, _ = d.decoder.InputPos()
	start := d.decoder.InputOffset()
	token, err := d.decoder.Token()
	if errors.Is(err, io.EOF) {
		if !d.rootSeen {
			return nil, d.errorf("the file has no <configuration> element")
		}
		return nil, nil
	}
	if err != nil {
		return nil, d.syntaxError(err, d.text[start:])
	}
	switch t := token.(type) {
	case xml.StartElement:
		return d.start(t, d.text[start:d.decoder.InputOffset()])
	case xml.EndElement:
		d.open = d.open[:len(d.open)-1]
	case xml.CharData:
		if stray := bytes.TrimLeft(t, " \t\n"); len(d.open) == 0 && len(stray) > 0 {
			d.line += bytes.Count(t[:len(t)-len(stray)], []byte("\n"))
			return nil, d.errorf("there is text outside <configuration>; remove it or make it a comment")
		}
	case xml.ProcInst:
		if strings.EqualFold(t.Target, "xml") {
			return nil, d.errorf("the XML declaration must come first, with not even a space or blank line before it")
		}
	case xml.Directive:
		if d.rootSeen || !bytes.HasPrefix(t, []byte("DOCTYPE")) {
			return nil, d.errorf("broken XML: a comment starts with <!--")
		}
		return token, d.declareEntities(string(t))
	}
	return token, nil
}

func (d *document) start(e xml.StartElement, source []byte) (xml.Token, error) {
	if len(d.open) == 0 && d.rootSeen {
		return nil, d.errorf("<%s> comes after the end of <configuration>; move it inside", e.Name.Local)
	}
	if len(d.open) == maxElementDepth {
		return nil, d.errorf("elements nest deeper than the limit of %d", maxElementDepth)
	}
	d.rootSeen = true
	d.open = append(d.open, tag{e.Name.Local, d.line})
	if len(e.Attr) > 0 && bytes.ContainsAny(source, "\t\n") {
		// In an attribute, a literal tab or line end is a space but &#10; is not.
		again := xml.NewDecoder(strings.NewReader(strings.NewReplacer("\t", " ", "\n", " ").Replace(string(source))))
		again.Entity = d.decoder.Entity
		token, _ := again.RawToken()
		if flat, ok := token.(xml.StartElement); ok {
			for i := range e.Attr {
				e.Attr[i].Value = flat.Attr[i].Value
			}
		}
	}
	seen := map[xml.Name]bool{}
	for _, a := range e.Attr {
		if seen[a.Name] {
			return nil, d.errorf("the attribute %s appears twice", a.Name.Local)
		}
		seen[a.Name] = true
		if a.Name.Space == "xmlns" || a.Name.Local == "xmlns" {
			d.namespaces[a.Value] = true
		}
	}
	if !d.namespaces[e.Name.Space] {
		return nil, d.errorf(`a prefix is not declared; for xi:include, add xmlns:xi="http://www.w3.org/2001/XInclude" to <configuration>`)
	}
	return e, nil
}

// syntaxError rewords encoding/xml's messages, which may quote part of a secret.
func (d *document) syntaxError(err error, from []byte) *Error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	if !ok {
		return d.errorf("broken XML: %v", err)
	}
	if bytes.HasPrefix(from, []byte("<!--")) {
		return d.errorf("broken XML: this comment is not closed, or has -- inside it (comments cannot nest)")
	}
	began := d.line
	d.line = syntax.Line
	unclosed := strings.HasPrefix(syntax.Msg, "element <") || syntax.Msg == "unexpected EOF"
	switch {
	case strings.HasPrefix(syntax.Msg, "invalid character entity"):
		return d.errorf("broken XML: an & starts no known entity; write it as &amp;")
	case unclosed && len(d.open) > 0:
		inner := d.open[len(d.open)-1]
		d.line = inner.line
		if d.insideValue() && inner.name == "value" {
			return d.errorf("broken XML: a <value> opens inside another; end the first with </value>")
		}
		if d.insideValue() {
			return d.errorf("broken XML: a value holds a tag that is not closed; write < as &lt;")
		}
		return d.errorf("broken XML: <%s> is not closed by line %d", inner.name, syntax.Line)
	case strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		d.line = began
		return d.errorf("broken XML: what starts here does not end")
	case len(d.open) > 0 && d.open[len(d.open)-1].name == "value" || d.insideValue():
		return d.errorf("broken XML in a value; write < as &lt; and > as &gt;")
	}
	return d.errorf("broken XML: %s", syntax.Msg)
}

// insideValue reports whether the innermost element is a child of a <value>.
func (d *document) insideValue() bool {
	for _, outer := range d.open[:max(len(d.open)-1, 0)] {
		if outer.name == "value" {
			return true
		}
	}
	return false
}
