package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

// Load reads the configuration of the server that is about to start. environ is
// usually os.Environ().
func Load(path string, environ []string) (*Config, error) {
	flags, err := jvmFlags(flagVariables, filepath.Dir(path), environ)
	if err != nil {
		return nil, err
	}
	c, err := read(path, flags, (*settings).security)
	if err != nil {
		return nil, err
	}
	if err := c.identify(); err != nil {
		return nil, err
	}
	return c, nil
}

// LoadDefault is Default with the JVM flags in environ applied, so that flags
// that ask for security never give an open server.
func LoadDefault(dataDir string, environ []string) (*Config, error) {
	flags, err := jvmFlags(flagVariables, "", environ)
	if err != nil {
		return nil, err
	}
	s := defaultSettings(dataDir, flags)
	c := s.config()
	c.ID = 1
	s.security(c)
	return c, errors.Join(s.errs...)
}

// Read reads zoo.cfg and its dynamic file alone, for a tool that may not be on
// a member's host. ID stays 0, Members is as the files give it, and of Security
// only Properties is set.
func Read(path string) (*Config, error) { return read(path, nil, func(*settings, *Config) {}) }

func read(path string, flags map[string]string, secure func(*settings, *Config)) (*Config, error) {
	values, err := readProperties(path)
	if err != nil {
		return nil, err
	}
	s := newSettings(path, values, flags)
	c := s.config()
	c.Path = path
	// The server line decides the role, as in stock.
	s.file("peerType").oneOf("participant", "observer")
	if err := c.readMembers(values); err != nil {
		s.errs = append(s.errs, err)
	}
	if !c.Standalone() && (c.InitLimit == 0 || c.SyncLimit == 0) {
		s.fail("%s: an ensemble needs initLimit and syncLimit, in ticks; 10 and 5 are usual", path)
	}
	secure(s, c)
	if err := errors.Join(s.errs...); err != nil {
		return nil, err
	}
	c.Warnings = append(c.Warnings, s.unused()...)
	return c, nil
}

func (c *Config) readMembers(values map[string]string) error {
	path := c.Path
	m, err := membership(values)
	if err == nil && c.DynamicFile != "" {
		if len(m.Servers) > 0 {
			return fmt.Errorf("%s has both dynamicConfigFile and server lines; move the lines to %s", c.Path, c.DynamicFile)
		}
		path = c.DynamicFile
		if values, err = readProperties(path); err != nil {
			return fmt.Errorf("%s: dynamicConfigFile: %w", c.Path, err)
		}
		m, err = dynamicMembership(path, values)
	}
	if err == nil && (len(m.Servers) > 0 || !c.StandaloneEnabled) {
		err = m.Validate()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	switch {
	case m.Voters() > 1 || !c.StandaloneEnabled:
		c.Members = m
	case len(m.Servers) > 1:
		return fmt.Errorf("%s: observers need two participants, or standaloneEnabled=false", path)
	case len(m.Servers) == 1 && c.ClientAddr == "":
		c.ClientAddr = listenable(m.Servers[0].Client)
	}
	return nil
}

// identify reads myid and settles this member's client address.
func (c *Config) identify() error {
	path := filepath.Join(c.DataDir, "myid")
	data, err := readText(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && c.Standalone():
		c.ID = 1
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing; write this member's number there, the N of its server.N line in %s", path, c.Path)
	case err != nil:
		return err
	default:
		line, _, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
		if c.ID, err = strconv.ParseInt(strings.TrimSpace(line), 10, 64); err != nil {
			return fmt.Errorf("%s holds %.40q; it must hold this member's number alone", path, line)
		}
	}

	if !c.Standalone() {
		self, ok := c.Members.Find(c.ID)
		if !ok {
			return fmt.Errorf("%s holds %d, but %s has no server.%[2]d line; correct one of them, or add the line to join the ensemble",
				path, c.ID, cmp.Or(c.DynamicFile, c.Path))
		}
		if err := c.settleClientAddr(self); err != nil {
			return err
		}
	}
	if c.ClientAddr == "" && c.SecureAddr == "" {
		return fmt.Errorf("%s: clientPort is not set; 2181 is usual", c.Path)
	}
	return nil
}

func (c *Config) settleClientAddr(self Server) error {
	if self.Client == "" {
		return nil
	}
	listen := listenable(self.Client)
	_, port, _ := net.SplitHostPort(listen)
	if c.ClientAddr != "" && c.ClientAddr != listen && c.ClientAddr != ":"+port {
		return fmt.Errorf("%s: clientPort and clientPortAddress give %s, but server.%d gives %s; remove one", c.Path, c.ClientAddr, c.ID, self.Client)
	}
	c.ClientAddr = listen
	return nil
}

func listenable(addr string) string { return Dialable(addr, "") }

func readProperties(path string) (map[string]string, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	values, err := parseProperties(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

// readText decodes a file as Java does, from ISO 8859-1, unless it has a byte order mark.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(charmap.ISO8859_1.NewDecoder())), maxFileSize+1))
	if err == nil && len(data) > maxFileSize {
		err = fmt.Errorf("%s is over 1 MiB, too large to be a ZooKeeper configuration", path)
	}
	return data, err
}

func parseProperties(text []byte) (map[string]string, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The library would end a continued line at the \r of a \r\n.
	p, err := loader.LoadBytes([]byte(strings.ReplaceAll(string(text), "\r\n", "\n")))
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, key := range p.Keys() {
		value, _ := p.Get(key)
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return values, nil
}
