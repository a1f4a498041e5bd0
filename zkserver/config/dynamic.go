package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"understudy/internal/vfs"
)

// dynamicMembership reads a dynamic file, whose name ends in its version.
func dynamicMembership(path string, values map[string]string) (Membership, error) {
	m, err := membership(values)
	if err != nil {
		return m, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !strings.HasPrefix(key, serverPrefix) {
			return m, fmt.Errorf("%s does not belong in a dynamic configuration file, which holds server lines alone", key)
		}
	}
	if version, err := strconv.ParseInt(strings.TrimPrefix(filepath.Ext(path), "."), 16, 64); err == nil {
		m.Version = version
	}
	return m, nil
}

// SaveMembership makes m the membership that the next start finds, ours or
// stock's. It writes ZOO_CFG.dynamic.VERSION and then points zoo.cfg at it,
// keeping the file that first held the server lines as ZOO_CFG.bak. It does not
// change c, and calls must not overlap.
func (c *Config) SaveMembership(m Membership) error {
	if c.Path == "" {
		return errors.New("there is no zoo.cfg in which to record the membership")
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return err
	}
	values, err := readProperties(c.Path)
	if err != nil {
		return err
	}
	if values["dynamicConfigFile"] == "" {
		original, err := os.ReadFile(c.Path)
		if err != nil {
			return err
		}
		if err := replaceFile(c.Path+".bak", original, info.Mode()); err != nil {
			return err
		}
	}
	dynamic, err := filepath.Abs(fmt.Sprintf("%s.dynamic.%x", c.Path, m.Version))
	if err != nil {
		return err
	}
	if err := replaceFile(dynamic, []byte(m.lines()), info.Mode()); err != nil {
		return err
	}

	values["dynamicConfigFile"] = dynamic
	self, _ := m.Find(c.ID)
	var static bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(values)) {
		inServerLine := key == "peerType" || self.Client != "" && (key == "clientPort" || key == "clientPortAddress")
		if !inServerLine && !strings.HasPrefix(key, serverPrefix) {
			fmt.Fprintf(&static, "%s=%s\n", escape(key, `\=:#! `), escape(values[key], `\`))
		}
	}
	return replaceFile(c.Path, static.Bytes(), info.Mode())
}

// escape writes text for a properties file, in ASCII. The library's writer garbles Latin-1.
func escape(text, special string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit < ' ' || unit > '~':
			fmt.Fprintf(&b, `\u%04x`, unit)
		case strings.ContainsRune(special, rune(unit)):
			b.WriteString(`\` + string(rune(unit)))
		default:
			b.WriteRune(rune(unit))
		}
	}
	return b.String()
}

func replaceFile(path string, data []byte, mode os.FileMode) error {
	return vfs.WriteAtomic(vfs.OS, path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
