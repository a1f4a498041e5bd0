package hdfsconf

import (
	"regexp"
	"strings"
)

// KeyServicePattern overrides the principal expected of a server of the HA
// protocols. Hadoop fills the key before it from the NameNodes' principal.
const KeyServicePattern = "hadoop.security.service.user.name.key.pattern"

// Identity is how a daemon logs in.
type Identity struct {
	Keytab string
	// Principal may hold _HOST, which stands for the name of Host.
	Principal string
	Host      Address
	// KeytabKey and PrincipalKey are the keys that gave them.
	KeytabKey, PrincipalKey string
}

// Identity returns the Kerberos login of the JournalNode, or, on a NameNode's
// view, of its controller.
func (c *Config) Identity() (Identity, error) {
	r := c.Reader()
	return r.identity(c.program), r.Err()
}

func (r *Reader) identity(program Program) Identity {
	id := Identity{KeytabKey: KeyNameNodeKeytab, PrincipalKey: KeyNameNodePrincipal}
	address := KeyRPCAddress
	if program == JournalNode {
		id.KeytabKey, id.PrincipalKey, address = KeyJournalKeytab, KeyJournalPrincipal, KeyJournalRPCAddress
	}
	id.Keytab, id.Principal, id.Host = r.String(id.KeytabKey), r.principal(id.PrincipalKey), r.Address(address, 0)
	for _, key := range []string{id.KeytabKey, id.PrincipalKey} {
		if r.String(key) == "" {
			r.Failf(key, "not set, and %s needs it under Kerberos", program)
		}
	}
	if start, _ := findReference(id.Keytab); start >= 0 {
		r.reject(r.Value(id.KeytabKey), id.Keytab, "a path")
	}
	return id
}

// principal reads a server's principal, which clients can name only if it has a host.
func (r *Reader) principal(key string) string {
	name := r.String(key)
	first, _, _ := strings.Cut(name, "@")
	service, host, _ := strings.Cut(first, "/")
	if name != "" && (service == "" || host == "" || strings.ContainsAny(name, "${} \t\r\n") || strings.Count(name, "@") > 1) {
		r.reject(r.Value(key), name, "a principal such as nn/_HOST@EXAMPLE.COM")
	}
	return name
}

// ServerPrincipal says who a kind of server must prove to be.
type ServerPrincipal struct {
	// Name may hold _HOST, and is empty if Key is not set.
	Name, Key string
	// Pattern, unless nil, decides instead of Name.
	Pattern    *regexp.Regexp
	PatternKey string
}

// ServerPrincipal reads a principal, and the first of patternKeys that is set.
// Hadoop's default pattern of * for NameNodes, which would let any principal
// pose as one, does not apply.
func (r *Reader) ServerPrincipal(key string, patternKeys ...string) ServerPrincipal {
	server := ServerPrincipal{Name: r.principal(key), Key: r.conf.raw(key).Key}
	for _, key := range patternKeys {
		if glob := r.String(key); glob != "" {
			var err error
			if server.Pattern, err = compileGlob(glob); err != nil {
				r.reject(r.Value(key), glob, "a pattern such as nn/*@EXAMPLE.COM")
			}
			server.PatternKey = key
			break
		}
	}
	return server
}

// compileGlob takes Hadoop's globs: * ? [set] [!set] {one,other} and \ to quote.
func compileGlob(glob string) (*regexp.Regexp, error) {
	var expr strings.Builder
	braces, inSet, quoted, last := 0, false, false, rune(0)
	for _, c := range glob {
		text := regexp.QuoteMeta(string(c))
		switch {
		case quoted:
			quoted = false
		case c == '\\':
			text, quoted = "", true
		case inSet && last == '[' && (c == '!' || c == '^'):
			text = "^"
		case c == '[' || c == ']':
			text, inSet = string(c), c == '['
		case inSet:
		case c == '*':
			text = ".*"
		case c == '?':
			text = "."
		case c == '{':
			text = "(?:"
			braces++
		case c == ',' && braces > 0:
			text = "|"
		case c == '}' && braces > 0:
			text = ")"
			braces--
		}
		expr.WriteString(text)
		last = c
	}
	return regexp.Compile("^" + expr.String() + "$")
}
