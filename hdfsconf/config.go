// Package hdfsconf reads Hadoop's XML configuration as Hadoop does and
// describes the HA cluster in it.
//
// A program parses its generic options, loads, and checks security before it
// does anything else:
//
//	opts := hdfsconf.Options{Program: hdfsconf.ZKFC}
//	rest, err := opts.Parse(os.Args[1:])
//	conf, err := hdfsconf.Load(opts)
//	err = conf.CheckSecurity()
//
// [Config.Nameservice] and [Config.Controller] give typed descriptions, and a
// [Reader] reads any other key. Only what takes a context uses DNS. A Config
// never changes, so it is safe for concurrent use.
package hdfsconf

import (
	"fmt"
	"strings"
)

// Config is a loaded configuration, or one NameNode's view of it.
type Config struct {
	*loaded
	// view shadows loaded.entries with the keys that ForNameNode resolved.
	view map[string]Value
}

// loaded is what all views of one configuration share.
type loaded struct {
	options    Options
	program    Program
	dir        string
	files      []string
	entries    map[string]Value
	properties map[string]Value // stand-ins for the JVM's system properties
	lookupEnv  func(string) (string, bool)
	warnings   []*Error
}

// Origin is where a value was set.
type Origin struct {
	// File is a path, or "default", an option or a variable's name if Line is 0.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// IsDefault reports whether the value is Hadoop's default.
func (o Origin) IsDefault() bool { return o == defaultOrigin }

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Value is the setting of one key.
type Value struct {
	// Key is the name as the operator wrote it, with any suffix or old spelling.
	Key string
	// Text is not trimmed. It may be a secret: print the Value instead.
	Text   string
	Origin Origin
	// Set is false for a key that has neither a value nor a default.
	Set bool
	// secret is true if the key, or a variable expanded into Text, is sensitive.
	secret bool
}

// Error is a mistake in the configuration.
type Error struct {
	Origin         // zero when the mistake is that something is missing
	Key     string `json:"key,omitempty"` // empty when no key is to blame
	Message string `json:"message"`
}

func (e *Error) Error() string {
	var parts []string
	if e.File != "" && !e.IsDefault() {
		parts = append(parts, fmt.Sprint(e.Origin))
	}
	if e.Key != "" {
		parts = append(parts, e.Key)
	}
	return strings.Join(append(parts, e.Message), ": ")
}

// Program returns the program that the configuration was loaded for.
func (c *Config) Program() Program { return c.program }

// Dir returns the configuration directory.
func (c *Config) Dir() string { return c.dir }

// Warnings returns what the files say in vain, such as a key set twice.
func (c *Config) Warnings() []*Error { return c.warnings }

// Get returns a key's value with its variables expanded.
func (c *Config) Get(key string) (Value, error) {
	return c.expand(c.raw(key))
}

// Has reports whether a key has a value or a default.
func (c *Config) Has(key string) bool { return c.raw(key).Set }

// Raw returns every key with its variables unexpanded, secrets included. On a
// NameNode's view, this is what Hadoop gives a shell fencer as its environment.
func (c *Config) Raw() map[string]string {
	all := make(map[string]string, len(c.entries)+len(c.view))
	for _, layer := range []map[string]Value{c.entries, c.view} {
		for key, v := range layer {
			all[key] = v.Text
		}
	}
	return all
}

// Errorf returns an *Error that names the file and line where key was set.
func (c *Config) Errorf(key, format string, args ...any) error {
	return c.raw(key).errorf(format, args...)
}

func (v Value) errorf(format string, args ...any) *Error {
	return &Error{Origin: v.Origin, Key: v.Key, Message: fmt.Sprintf(format, args...)}
}

func (c *Config) raw(key string) Value {
	key = currentName(trim(key))
	v, ok := c.view[key]
	if !ok {
		v, ok = c.entries[key]
	}
	if !ok {
		v.Key = key
	}
	return v
}

// ForNameNode returns the configuration as one NameNode and its controller see
// it: each key that takes a suffix stands for key.NS.NN, else key.NS, else key.
func (c *Config) ForNameNode(nameservice, id string) *Config {
	// Start from the files, so that one NameNode never inherits another's values.
	view := &Config{loaded: c.loaded, view: map[string]Value{
		KeyNameserviceID: newValue(KeyNameserviceID, nameservice, Origin{}),
		KeyNameNodeID:    newValue(KeyNameNodeID, id, Origin{}),
	}}
	for _, key := range perNameNodeKeys {
		view.resolve(key, suffixed(key, nameservice, id), suffixed(key, nameservice))
	}
	view.resolve(KeyAutomaticFailover, suffixed(KeyAutomaticFailover, nameservice))
	if rpc, err := view.Get(KeyRPCAddress); err == nil && rpc.Set {
		rpc.Text = "hdfs://" + rpc.Text
		view.view[KeyDefaultFS] = rpc
	}
	return view
}

// resolve makes key stand for the first of the candidates that is set.
func (c *Config) resolve(key string, candidates ...string) {
	for _, candidate := range candidates {
		v := c.raw(candidate)
		if !v.Set {
			continue
		}
		// A value that cannot be expanded stays raw, and fails whoever reads it.
		if expanded, err := c.expand(v); err == nil {
			v = expanded
		}
		c.view[key] = v
		return
	}
}

func suffixed(key string, suffixes ...string) string {
	return key + "." + strings.Join(suffixes, ".")
}

// trim is Java's String.trim: it strips ASCII space and controls only.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
}
