package kerberos

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxFileSize = 16 << 20
	maxIncludes = 1000
	maxNesting  = 16
)

// profile is the syntax of krb5.conf: the values of each path of names, in the order read.
type profile struct {
	values  map[string][]string
	reading []string // the chain of includes
	files   int
}

func profileKey(path []string) string { return strings.Join(path, "\n") }

func (p *profile) all(path ...string) []string { return p.values[profileKey(path)] }

// first returns the value that counts where only one can.
func (p *profile) first(path ...string) string {
	if values := p.all(path...); len(values) > 0 {
		return values[0]
	}
	return ""
}

// words splits each value of a list.
func words(values ...string) []string {
	return strings.FieldsFunc(strings.Join(values, " "), func(r rune) bool { return r == ' ' || r == '\t' || r == ',' })
}

// readFile refuses what is too large to be a configuration, keytab or ticket cache.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

func (p *profile) read(path string) error {
	if p.files++; slices.Contains(p.reading, path) || p.files > maxIncludes {
		return fmt.Errorf("%s includes itself, or more than %d files are included", path, maxIncludes)
	}
	text, err := readFile(path)
	if err != nil {
		return err
	}
	p.reading = append(p.reading, path)
	defer func() { p.reading = p.reading[:len(p.reading)-1] }()
	return p.parse(path, string(text), p.include)
}

func (p *profile) include(directive, path string) error {
	switch directive {
	case "module":
		return fmt.Errorf("configuration modules cannot be loaded; name a plain file in KRB5_CONFIG")
	case "include":
		return p.read(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	// MIT's rule, which leaves out editors' and package managers' copies.
	wanted := regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	for _, entry := range entries {
		if !entry.IsDir() && wanted.MatchString(entry.Name()) {
			if err := p.read(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *profile) parse(file, text string, include func(directive, path string) error) error {
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s has NUL bytes; save it as UTF-8 text", file)
	}
	var path []string
	var bare string // the last name without a value, whose brace may be on the next line
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		line = strings.TrimSpace(line)
		if strings.Contains(line, "\r") {
			return fmt.Errorf("%s:%d: lines end in a bare carriage return; save the file with Unix line ends", file, number)
		}
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		name, value, isRelation := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, "* \t"), unquote(strings.TrimSpace(value))
		directive := strings.Fields(line)[0]
		switch {
		case !isRelation && (directive == "include" || directive == "includedir" || directive == "module"):
			if err := include(directive, strings.TrimSpace(line[len(directive):])); err != nil {
				return fmt.Errorf("%s:%d: %w", file, number, err)
			}
		case line[0] == '[' && strings.Contains(line, "]"):
			section, _, _ := strings.Cut(line[1:], "]")
			path = []string{strings.TrimSpace(section)}
		case len(path) == 0: // all before the first section is comment
		case line[0] == '}' && len(path) > 1:
			path = path[:len(path)-1]
		case line[0] == '{' && bare != "":
			path = append(path, bare)
		case !isRelation || name == "":
			return fmt.Errorf("%s:%d: expected [section] or name = value", file, number)
		case value == "{":
			path = append(path, name)
		case value == "":
			bare = name
			continue
		default:
			key := profileKey(append(path, name))
			p.values[key] = append(p.values[key], value)
		}
		if bare = ""; len(path) > maxNesting || len(profileKey(path)) > 1024 {
			return fmt.Errorf("%s:%d: sections are nested too deeply, or their names are too long", file, number)
		}
	}
	return nil
}

// unquote also drops a comment after the value: no setting that we read can hold one.
func unquote(value string) string {
	if quoted, err := strconv.QuotedPrefix(value); err == nil && value[0] == '"' {
		value, _ = strconv.Unquote(quoted)
		return value
	}
	for _, mark := range []string{" #", "\t#", " ;", "\t;"} {
		value, _, _ = strings.Cut(value, mark)
	}
	return strings.TrimSpace(value)
}
