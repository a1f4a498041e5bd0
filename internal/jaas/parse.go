package jaas

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// module is one entry of a section: CLASS FLAG name=value...;
type module struct {
	class   string
	line    int
	options map[string]string // with ${property} still to expand
}

type tokenKind int

const (
	end tokenKind = iota
	word
	quoted
	mark // any other single character
)

type token struct {
	kind tokenKind
	text string
	line int
}

func (t token) is(text string) bool { return t.kind == mark && t.text == text }

// parser keeps its first fault, after which it sees only the end of the text.
// No message quotes a token that could be part of a password.
type parser struct {
	path string
	rest string
	line int
	next token
	err  error
}

func (p *parser) fail(line int, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.path, line, fmt.Sprintf(format, args...))
	}
	p.rest, p.next = "", token{line: line}
}

func (p *parser) sections() map[string][]module {
	sections := map[string][]module{}
	for p.take(); p.next.kind != end; {
		name := p.name("the name of a section")
		p.expect("{", "after the section's name")
		if _, twice := sections[name.text]; twice {
			p.fail(name.line, "there is a section called %q already; keep one", name.text)
		}
		var modules []module
		for p.next.kind != end && !p.next.is("}") {
			modules = append(modules, p.module())
		}
		p.expect("}", "at the end of the section")
		p.expect(";", "after the section's }")
		sections[name.text] = modules
	}
	return sections
}

func (p *parser) module() module {
	class := p.name("the class of a login module")
	flag := p.take()
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(flag.text)) {
		p.fail(class.line, `expected a login module's class and then "required"; only the module's last option ends with ;`)
	}
	m := module{class: class.text, line: class.line, options: map[string]string{}}
	for last := flag.line; !p.next.is(";") && p.err == nil; {
		if p.next.is("}") || p.next.kind == end {
			p.fail(last, "expected ; after the module's last option")
		}
		key := p.name(`an option's name; a value with anything but letters, digits and . _ - needs "straight quotes"`)
		p.expect("=", "after an option's name; a value with a space needs quotes")
		value := p.name(`an option's value, in "straight quotes"`)
		m.options[key.text], last = value.text, value.line
	}
	p.take()
	return m
}

func (p *parser) name(what string) token {
	t := p.take()
	switch {
	case t.is("#"):
		p.fail(t.line, "# does not start a comment in a JAAS file; use //")
	case t.kind != word && t.kind != quoted:
		p.fail(t.line, "expected %s", what)
	}
	return t
}

func (p *parser) expect(text, where string) {
	if t := p.take(); !t.is(text) {
		p.fail(t.line, "expected %s %s", text, where)
	}
}

// take returns the next token, and scans the one after it.
func (p *parser) take() token {
	t := p.next
	p.skipBlanks()
	p.next = token{line: p.line}
	first, size := utf8.DecodeRuneInString(p.rest)
	switch {
	case p.rest == "":
		p.next.line = max(t.line, 1)
	case first == '"' || first == '\'':
		p.next.kind = quoted
		p.scanQuoted(p.rest[0])
	case inWord(first):
		after := strings.TrimLeftFunc(p.rest, inWord)
		p.next.kind, p.next.text, p.rest = word, p.rest[:len(p.rest)-len(after)], after
	default:
		p.next.kind, p.next.text, p.rest = mark, p.rest[:size], p.rest[size:]
	}
	return t
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("$_-*.", r)
}

func (p *parser) skipBlanks() {
	for {
		rest := strings.TrimLeftFunc(p.rest, unicode.IsSpace)
		if strings.HasPrefix(rest, "//") {
			_, rest, _ = strings.Cut(rest, "\n")
		} else if body, ok := strings.CutPrefix(rest, "/*"); ok {
			if _, rest, ok = strings.Cut(body, "*/"); !ok {
				p.fail(p.line+strings.Count(p.rest[:len(p.rest)-len(body)], "\n"), "the comment has no */")
				return
			}
		}
		if len(rest) == len(p.rest) {
			return
		}
		p.line += strings.Count(p.rest[:len(p.rest)-len(rest)], "\n")
		p.rest = rest
	}
}

// scanQuoted follows the escapes of Java's tokenizer: C's letters, octal, and
// otherwise the character itself.
func (p *parser) scanQuoted(quote byte) {
	var text strings.Builder
	for s := p.rest[1:]; s != "" && s[0] != '\n'; {
		c := s[0]
		s = s[1:]
		switch {
		case c == quote:
			p.next.text, p.rest = text.String(), s
			return
		case c != '\\' || s == "" || s[0] == '\n':
			text.WriteByte(c)
		case s[0] >= '0' && s[0] <= '7':
			var r rune
			for digits := 0; digits < 3 && r < 0o40 && s != "" && s[0] >= '0' && s[0] <= '7'; digits++ {
				r, s = r*8+rune(s[0]-'0'), s[1:]
			}
			text.WriteRune(r)
		default:
			c, s = s[0], s[1:]
			if i := strings.IndexByte("abfnrtv", c); i >= 0 {
				c = "\a\b\f\n\r\t\v"[i]
			}
			text.WriteByte(c)
		}
	}
	p.fail(p.line, "a quote is not closed on its line")
}
