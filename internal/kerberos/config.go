package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Config is krb5.conf.
type Config struct {
	DefaultRealm string

	source         string
	profile        profile
	clockSkew      time.Duration
	ticketLifetime time.Duration
	// The enctypes to accept, to log in with, and to ask for in service tickets, best first.
	permitted, loginTypes, serviceTypes []int32
}

// LoadConfig reads path (java.security.krb5.conf), or if that is "" the files of KRB5_CONFIG, or /etc/krb5.conf.
func LoadConfig(path string) (*Config, error) {
	c := &Config{source: cmp.Or(path, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"), profile: profile{values: map[string][]string{}}}
	files := []string{path}
	if path == "" {
		files = filepath.SplitList(c.source)
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist)
	})
	if len(files) == 0 {
		return nil, fmt.Errorf("the Kerberos configuration %s does not exist; name the cluster's krb5.conf in KRB5_CONFIG", c.source)
	}
	for _, file := range files {
		if err := c.profile.read(file); err != nil {
			return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
		}
	}
	if err := c.interpret(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.source, err)
	}
	return c, nil
}

func (c *Config) interpret() error {
	c.DefaultRealm = c.setting("default_realm")
	var errs [5]error
	c.clockSkew, errs[0] = c.duration("clockskew", 5*time.Minute)
	c.ticketLifetime, errs[1] = c.duration("ticket_lifetime", 24*time.Hour)
	c.permitted, errs[2] = c.enctypes("permitted_enctypes", allEnctypes())
	c.loginTypes, errs[3] = c.enctypes("default_tkt_enctypes", c.permitted)
	c.serviceTypes, errs[4] = c.enctypes("default_tgs_enctypes", c.permitted)
	return errors.Join(errs[:]...)
}

func (c *Config) setting(name string) string { return c.profile.first("libdefaults", name) }

// Canonicalizes reports whether DNS may complete the host in a service's name. The JDK knows only these two ways to say no.
func (c *Config) Canonicalizes() bool {
	value := strings.ToLower(c.setting("dns_canonicalize_hostname"))
	return value != "false" && value != "no"
}

// duration reads MIT's forms: seconds, h:m[:s], and 1d 2h 3m 4s.
func (c *Config) duration(name string, fallback time.Duration) (time.Duration, error) {
	text := strings.ReplaceAll(c.setting(name), " ", "")
	if text == "" {
		return fallback, nil
	}
	var days uint64
	if count, rest, ok := strings.Cut(text, "d"); ok {
		if n, err := strconv.ParseUint(count, 10, 15); err == nil {
			days, text = n, cmp.Or(rest, "0")
		}
	}
	if strings.Count(text, ":") == 1 {
		text += ":0"
	}
	text = strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1)
	if last := text[len(text)-1]; '0' <= last && last <= '9' {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if d += time.Duration(days) * 24 * time.Hour; err != nil || d <= 0 {
		return 0, fmt.Errorf("%s = %s is not a duration such as 300, 10h or 1d", name, c.setting(name))
	}
	return d, nil
}

// enctypes reads a list of names and families, each of which a minus sign removes. Those that we lack are left out.
func (c *Config) enctypes(name string, fallback []int32) ([]int32, error) {
	if c.setting(name) == "" {
		return fallback, nil
	}
	var list []int32
	for _, word := range words(strings.ToLower(c.setting(name))) {
		for _, e := range enctypes {
			switch alias := strings.TrimLeft(word, "+-"); {
			case alias != "default" && alias != "aes" && !slices.Contains(e.names, alias):
			case word[0] == '-':
				list = slices.DeleteFunc(list, func(id int32) bool { return id == e.id })
			case !slices.Contains(list, e.id):
				list = append(list, e.id)
			}
		}
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("%s = %s allows no AES encryption type, and only those are supported; add aes256-cts", name, c.setting(name))
	}
	return list, nil
}

// realmsBetween returns those that [capaths] puts on the way from a client's realm to a service's.
func (c *Config) realmsBetween(from, to string) []string {
	return slices.DeleteFunc(words(c.profile.all("capaths", from, to)...), func(realm string) bool { return realm == "." })
}

// allowsTransit judges a ticket's list of the realms that it crossed, any of which could have made up its client (RFC 4120, 2.7).
func (c *Config) allowsTransit(from, to, crossed string) bool {
	if crossed = strings.TrimSuffix(crossed, "\x00"); crossed == "" {
		return true
	}
	previous := ""
	for realm := range strings.SplitSeq(crossed, ",") {
		if strings.HasSuffix(realm, ".") { // short for a realm below the previous one
			realm += previous
		}
		if previous = realm; !slices.Contains(c.realmsBetween(from, to), realm) {
			return false
		}
	}
	return true
}

// Qualify adds the realm to a principal that has none.
func (c *Config) Qualify(principal string) string {
	if strings.Contains(principal, "@") || c.DefaultRealm == "" {
		return principal
	}
	return principal + "@" + c.DefaultRealm
}

// qualifyService is Qualify for a peer, whose host [domain_realm] may place in another realm.
func (c *Config) qualifyService(service, ownRealm string) string {
	if strings.Contains(service, "@") {
		return service
	}
	_, host, _ := strings.Cut(strings.ToLower(service), "/")
	for host != "" {
		if realm := c.profile.first("domain_realm", host); realm != "" {
			return service + "@" + realm
		}
		// a.b.c, .b.c, b.c, .c, c
		if dot := strings.IndexByte(host, '.'); dot < 0 {
			break
		} else {
			host = host[max(dot, 1):]
		}
	}
	return service + "@" + cmp.Or(c.DefaultRealm, ownRealm)
}
