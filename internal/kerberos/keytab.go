package kerberos

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/keytab"
)

type keytabEntry struct {
	key
	principal string
	version   uint32
	// retired is when the file was first seen without this key.
	retired time.Time
}

// keytabFile follows the keys of some principals through changes to their file.
// A key that leaves the file is kept for one ticket lifetime, to log in with:
// the KDC may not yet have its successor.
type keytabFile struct {
	conf     *Config
	path     string
	patterns []string

	mu      sync.Mutex
	content []byte
	entries []keytabEntry // newest first; replaced, never changed
	edition int64         // counts the changes of content
}

func openKeytab(conf *Config, path string, principals []string) (*keytabFile, error) {
	f := &keytabFile{conf: conf, path: strings.TrimPrefix(strings.TrimPrefix(path, "FILE:"), "WRFILE:")}
	for _, principal := range principals {
		if _, err := ParseName(principal); err != nil {
			return nil, err
		}
		if !strings.HasSuffix(principal, "*") {
			if principal = conf.Qualify(principal); realmOf(principal) == "" {
				return nil, fmt.Errorf("the principal %s has no realm, and %s sets no default_realm", principal, conf.source)
			}
		}
		f.patterns = append(f.patterns, principal)
	}
	if path == "" || len(principals) == 0 {
		return nil, fail(ErrKeytab, "both a keytab and a principal must be configured (found %q and %q)", path, principals)
	}
	_, err := f.keys()
	return f, err
}

func matches(pattern, principal string) bool {
	prefix, wild := strings.CutSuffix(pattern, "*")
	return pattern == principal || wild && strings.HasPrefix(principal, prefix)
}

func (f *keytabFile) covers(principal string) bool {
	return slices.ContainsFunc(f.patterns, func(pattern string) bool { return matches(pattern, principal) })
}

// keys reads the file again. If it is unusable, the keys read earlier come with the error.
func (f *keytabFile) keys() ([]keytabEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.reload()
	lapsed := func(e keytabEntry) bool { return !e.retired.IsZero() && time.Since(e.retired) > f.conf.ticketLifetime }
	if slices.ContainsFunc(f.entries, lapsed) {
		f.entries = slices.DeleteFunc(slices.Clone(f.entries), lapsed)
	}
	return f.entries, err
}

func (f *keytabFile) reload() error {
	content, err := readFile(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fail(ErrKeytab, "the keytab %s does not exist; correct its path, or write it with kadmin's ktadd", f.path)
	case errors.Is(err, fs.ErrPermission):
		return fail(ErrKeytab, "the keytab %s is not readable by uid %d; run as its owner, or change its permissions", f.path, os.Geteuid())
	case err != nil:
		return fail(ErrKeytab, "reading the keytab: %w", err)
	case f.content != nil && bytes.Equal(content, f.content):
		return nil
	}
	entries, err := f.parse(content)
	if err != nil {
		return err
	}
	current := len(entries)
	for _, old := range f.entries {
		if !slices.ContainsFunc(entries[:current], func(e keytabEntry) bool {
			return e.principal == old.principal && e.id == old.id && bytes.Equal(e.value, old.value)
		}) {
			old.retired = cmp.Or(old.retired, time.Now())
			entries = append(entries, old)
		}
	}
	f.content, f.entries = content, entries
	f.edition++
	return nil
}

// currentEdition reads the file again.
func (f *keytabFile) currentEdition() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.reload() // an unusable file is no new edition
	return f.edition
}

func (f *keytabFile) parse(content []byte) ([]keytabEntry, error) {
	var table keytab.Keytab
	if decode("keytab", table.Unmarshal, content) != nil {
		return nil, fail(ErrKeytab, "%s is not a keytab, or is empty or cut short; check it with klist -k", f.path)
	}
	var entries []keytabEntry
	var present []string
	for _, e := range table.Entries {
		principal := fromWire(e.Principal.Components, e.Principal.Realm)
		present = append(present, principal)
		if k, err := newKey(e.Key); err == nil && principal != "" && f.covers(principal) && slices.Contains(f.conf.permitted, k.id) {
			entries = append(entries, keytabEntry{key: k, principal: principal, version: e.KVNO})
		}
	}
	slices.Sort(present)
	present = slices.Compact(present)
	for _, pattern := range f.patterns {
		if slices.ContainsFunc(entries, func(e keytabEntry) bool { return matches(pattern, e.principal) }) {
			continue
		}
		if slices.ContainsFunc(present, func(principal string) bool { return matches(pattern, principal) }) {
			return nil, fail(ErrKeytab, "the keytab %s has no AES key for %s that %s permits; write one with kadmin's ktadd", f.path, pattern, f.conf.source)
		}
		return nil, fail(ErrKeytab, "the keytab %s has no key for %s; it holds %v", f.path, pattern, present[:min(len(present), 10)])
	}
	slices.SortStableFunc(entries, func(a, b keytabEntry) int { return cmp.Compare(b.version, a.version) })
	return entries, nil
}

// versions lists the key versions that the file has for principal.
func versions(entries []keytabEntry, principal string) (list []uint32) {
	for _, e := range entries {
		if e.principal == principal && e.retired.IsZero() && !slices.Contains(list, e.version) {
			list = append(list, e.version)
		}
	}
	return list
}
