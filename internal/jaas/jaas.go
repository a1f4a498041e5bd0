// Package jaas reads Java's login configuration files, as far as ZooKeeper uses
// them: Kerberos logins and DIGEST-MD5 passwords. Errors never hold a password.
package jaas

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Property is the Java system property that names the file.
const Property = "java.security.auth.login.config"

const maxFileSize = 1 << 20

// ErrNoSection says that a file lacks the section asked for.
var ErrNoSection = errors.New("no section")

// File is a parsed login configuration.
type File struct {
	path       string
	sections   map[string][]module
	properties map[string]string
}

// Section is one named login.
type Section struct {
	// Origin names the file, line and section, for messages.
	Origin string
	// Kerberos is nil for a DIGEST-MD5 section.
	Kerberos *Kerberos
	// Users are the passwords that a server accepts: its user_NAME options.
	Users map[string]string
	// Username and Password are what a client presents.
	Username, Password string
}

// Kerberos holds Krb5LoginModule's options. An empty path means the system's default.
type Kerberos struct {
	Principal      string
	UseKeyTab      bool
	KeyTab         string
	UseTicketCache bool
	TicketCache    string
}

// Load reads the file that Property names. properties are the -D settings, for ${name}.
func Load(location string, properties map[string]string) (*File, error) {
	// A leading = tells the JVM to read this file alone, and a file: URL is allowed.
	path, err := expand(localPath(strings.TrimPrefix(location, "=")), properties)
	if err != nil {
		return nil, fmt.Errorf("-D%s %w", Property, err)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the JAAS file that -D%s names: %w", Property, err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileSize:
		return nil, fmt.Errorf("%s is over 1 MiB, too large to be a JAAS file", path)
	}
	return parse(path, string(text), properties)
}

func parse(path, text string, properties map[string]string) (*File, error) {
	p := parser{path: path, rest: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), line: 1}
	sections := p.sections()
	if p.err != nil {
		return nil, p.err
	}
	return &File{path: path, sections: sections, properties: properties}, nil
}

func localPath(location string) string {
	if path, ok := strings.CutPrefix(location, "file:"); ok {
		return strings.TrimPrefix(path, "//")
	}
	return location
}

// Has reports whether there is a section called name.
func (f *File) Has(name string) bool { return len(f.sections[name]) > 0 }

// Section returns the login called name. Other sections may hold anything, since
// one file often serves several programs.
func (f *File) Section(name string) (Section, error) {
	modules := f.sections[name]
	if len(modules) == 0 {
		return Section{}, fmt.Errorf("%s has %w called %q, only %q", f.path, ErrNoSection, name, slices.Sorted(maps.Keys(f.sections)))
	}
	s := Section{Origin: fmt.Sprintf("%s:%d: section %s", f.path, modules[0].line, name), Users: map[string]string{}}
	for _, m := range modules {
		if err := f.apply(&s, m); err != nil {
			return Section{}, fmt.Errorf("%s:%d: section %s: %w", f.path, m.line, name, err)
		}
	}
	return s, nil
}

func (f *File) apply(s *Section, m module) error {
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(m.options)) {
		value, err := expand(m.options[key], f.properties)
		if err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
		if options[key] = value; strings.HasPrefix(key, "user_") {
			s.Users[strings.TrimPrefix(key, "user_")] = value
		}
	}
	switch m.class {
	case "com.sun.security.auth.module.Krb5LoginModule":
		if s.Kerberos != nil {
			return errors.New("it has two Kerberos logins; keep one")
		}
		on := func(key string) bool { return strings.EqualFold(options[key], "true") }
		s.Kerberos = &Kerberos{
			Principal: options["principal"],
			UseKeyTab: on("useKeyTab"), KeyTab: localPath(options["keyTab"]),
			UseTicketCache: on("useTicketCache"), TicketCache: options["ticketCache"],
		}
		if !s.Kerberos.UseKeyTab && !s.Kerberos.UseTicketCache {
			return errors.New("it needs useKeyTab=true or useTicketCache=true, as nobody can type a password here")
		}
	// Kafka's guides put its own module in ZooKeeper's sections, where it acts alike.
	case "org.apache.zookeeper.server.auth.DigestLoginModule", "org.apache.kafka.common.security.plain.PlainLoginModule":
		if user, ok := options["username"]; ok {
			s.Username, s.Password = user, options["password"]
		}
	default:
		return fmt.Errorf("the login module %s is not supported; use com.sun.security.auth.module.Krb5LoginModule or org.apache.zookeeper.server.auth.DigestLoginModule", m.class)
	}
	return nil
}

// expand replaces each ${name}. Its error does not give the name, which may be part of a password.
func expand(text string, properties map[string]string) (string, error) {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + text, nil
		}
		value, ok := property(name, properties)
		if !ok {
			return "", errors.New("refers to a ${property} that no -D flag sets")
		}
		out.WriteString(before + value)
		if text = after; out.Len() > maxFileSize {
			return "", errors.New("is over 1 MiB")
		}
	}
}

// property adds those that every JVM defines and login files use.
func property(name string, properties map[string]string) (string, bool) {
	if value, ok := properties[name]; ok {
		return value, true
	}
	switch name {
	case "/", "file.separator":
		return "/", true
	case "user.home":
		return os.LookupEnv("HOME")
	case "user.name":
		return os.LookupEnv("USER")
	case "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	}
	return "", false
}
