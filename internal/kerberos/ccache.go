package kerberos

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
)

// cachePath returns the file behind a ticket cache's name, or behind the default one.
func cachePath(conf *Config, name string) (string, error) {
	uid := strconv.Itoa(os.Getuid())
	usual := "/tmp/krb5cc_" + uid
	explicit := cmp.Or(name, os.Getenv("KRB5CCNAME"))
	if name = explicit; name == "" {
		name = strings.NewReplacer("%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid()), "%{TEMP}", os.TempDir()).
			Replace(cmp.Or(conf.setting("default_ccache_name"), usual))
		if strings.Contains(name, "%{username}") {
			if current, err := user.Current(); err == nil {
				name = strings.ReplaceAll(name, "%{username}", current.Username)
			}
		}
	}
	kind, path, typed := strings.Cut(name, ":")
	switch {
	case !typed || strings.Contains(kind, "/"):
		return name, nil
	case kind == "FILE":
		return path, nil
	case kind == "DIR" && strings.HasPrefix(path, ":"):
		return path[1:], nil
	case kind == "DIR":
		primary, _ := readFile(filepath.Join(path, "primary")) // without one, the cache is tkt
		return filepath.Join(path, cmp.Or(strings.TrimSpace(string(primary)), "tkt")), nil
	}
	// Java reads this file whatever krb5.conf says, so Hadoop's users have it.
	if _, err := os.Stat(usual); err == nil && explicit == "" {
		return usual, nil
	}
	return "", fail(ErrNoTicket, "the ticket cache %s is of type %s, and only FILE and DIR can be read; run: export KRB5CCNAME=FILE:%s; kinit", name, kind, usual)
}

// readCache returns a cache's owner, and its tickets by service.
func readCache(path string) (string, map[string]*ticket, error) {
	content, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, fail(ErrNoTicket, "there is no Kerberos ticket cache at %s; run kinit", path)
	} else if err != nil {
		return "", nil, fail(ErrNoTicket, "reading the Kerberos ticket cache: %w", err)
	}
	owner, tickets, ok := parseCache(content)
	if !ok {
		return "", nil, fail(ErrNoTicket, "%s is not a Kerberos ticket cache, or is cut short; run kinit", path)
	}
	return owner, tickets, nil
}

// cacheReader reads MIT's file format, versions 3 and 4. gokrb5's reader allocates whatever a damaged count asks for.
type cacheReader struct {
	cryptobyte.String
	bad bool
}

func (r *cacheReader) take(n int) (data []byte) {
	r.bad = r.bad || !r.ReadBytes(&data, n)
	return data
}

func (r *cacheReader) number(size int) (n int) {
	for _, b := range r.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

func (r *cacheReader) data() []byte { return r.take(r.number(4)) }

func (r *cacheReader) principal() string {
	r.take(4)
	count, realm := r.number(4), string(r.data())
	var parts []string
	for ; count > 0 && !r.bad; count-- {
		parts = append(parts, string(r.data()))
	}
	return fromWire(parts, realm)
}

func parseCache(content []byte) (owner string, tickets map[string]*ticket, ok bool) {
	r := cacheReader{String: content}
	version := r.number(2)
	if version == 0x504 {
		r.take(r.number(2))
	} else if version != 0x503 {
		return "", nil, false
	}
	owner, tickets = r.principal(), map[string]*ticket{}
	for !r.Empty() && !r.bad {
		client := r.principal()
		r.principal() // the name asked for, which may lack a realm; the ticket has the true one
		if version == 0x503 {
			r.take(2)
		}
		t := new(ticket)
		sessionKey := types.EncryptionKey{KeyType: int32(r.number(2)), KeyValue: r.data()}
		r.take(8) // the times of login and start
		t.expires = time.Unix(int64(r.number(4)), 0)
		r.take(9) // renewal, user-to-user and flags
		for range 2 {
			for count := r.number(4); count > 0 && !r.bad; count-- { // addresses, then authorization data
				r.take(2)
				r.data()
			}
		}
		encoded := r.data()
		r.data()
		// What does not decode is one of MIT's notes to itself.
		if client != owner || decode("ticket", t.Unmarshal, encoded) != nil {
			continue
		}
		var err error
		if t.session, err = newKey(sessionKey); err != nil {
			continue
		}
		if other := tickets[t.service()]; other == nil || !other.expires.After(t.expires) {
			tickets[t.service()] = t
		}
	}
	return owner, tickets, !r.bad && owner != ""
}
