package kerberos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
)

// refetchPause keeps a peer that refuses every ticket from turning our retries into load on the KDC.
const refetchPause = time.Second

// Credentials get and hold the tickets of one principal. They are safe for concurrent use.
type Credentials struct {
	conf      *Config
	principal string
	granting  string // the service of the login's own ticket
	keytab    *keytabFile
	cache     string // the file, if there is no keytab
	log       *zap.Logger

	life     context.Context
	stop     context.CancelFunc
	renewing sync.Once
	renewer  sync.WaitGroup
	wake     chan struct{}
	flights  singleflight.Group
	// tried is the keytab's edition at the last login that failed.
	tried atomic.Int64

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is what we hold for one service. Once there, it is kept fresh.
type slot struct {
	current *ticket
	// spare is for another version of the service's key. During a rotation either may be the one that works.
	spare     *ticket
	refetched time.Time
	renewAt   time.Time
	failures  int
	err       error
}

func newCredentials(conf *Config, principal string, log *zap.Logger) *Credentials {
	if log == nil {
		log = zap.NewNop()
	}
	realm := realmOf(principal)
	c := &Credentials{conf: conf, principal: principal, granting: grantingService(realm, realm), log: log, wake: make(chan struct{}, 1)}
	c.slots = map[string]*slot{c.granting: {}}
	c.life, c.stop = context.WithCancel(context.Background())
	return c
}

// FromKeytab checks that keytab has keys for principal, and logs in and renews in the background until Close.
// It does not wait for the KDC. Log may be nil.
func FromKeytab(conf *Config, keytab, principal string, log *zap.Logger) (*Credentials, error) {
	principal = conf.Qualify(principal)
	file, err := openKeytab(conf, keytab, []string{principal})
	if err != nil {
		return nil, err
	}
	c := newCredentials(conf, principal, log)
	c.keytab = file
	c.KeepFresh()
	return c, nil
}

// FromCache reads a ticket cache; "" is KRB5CCNAME, default_ccache_name or /tmp/krb5cc_UID.
// The file is read again when its login expires, and never written.
func FromCache(conf *Config, name string) (*Credentials, error) {
	path, err := cachePath(conf, name)
	if err != nil {
		return nil, err
	}
	owner, tickets, err := readCache(path)
	if err != nil {
		return nil, err
	}
	c := newCredentials(conf, owner, nil)
	c.cache = path
	usable := false
	for service, t := range tickets {
		if t.valid() {
			usable = true
			c.slots[service] = &slot{current: t, renewAt: halfway(t)}
		}
	}
	if !usable {
		c.Close()
		return nil, c.noLogin(tickets[c.granting])
	}
	return c, nil
}

func (c *Credentials) noLogin(expired *ticket) error {
	if expired == nil {
		return fail(ErrNoTicket, "the ticket cache %s holds no login of %s with an AES session key; run kinit", c.cache, c.principal)
	}
	return fail(ErrExpired, "the Kerberos ticket of %s in %s expired at %s; run kinit", c.principal, c.cache, stamp(expired.expires))
}

// Principal returns the full name of the owner.
func (c *Credentials) Principal() string { return c.principal }

func (c *Credentials) qualify(service string) string {
	return c.conf.qualifyService(service, realmOf(c.principal))
}

// Check asks the KDC afresh for a login and for a ticket to each of services.
func (c *Credentials) Check(ctx context.Context, services ...string) error {
	if c.keytab != nil {
		// The keys in memory would hide this until the next start.
		if _, err := c.keytab.keys(); err != nil {
			return err
		}
	}
	if _, err := c.fetch(ctx, c.granting); err != nil {
		return err
	}
	errs := make([]error, len(services))
	for i, service := range services {
		if _, errs[i] = c.fetch(ctx, c.qualify(service)); errors.Is(errs[i], ErrUnreachable) {
			break
		}
	}
	return errors.Join(errs...)
}

// State returns when the login expires (zero if there is none), and why the last renewal failed, if it did.
func (c *Credentials) State() (expires time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[c.granting]
	if s.current != nil {
		expires = s.current.expires
	}
	return expires, s.err
}

// Close stops the renewal.
func (c *Credentials) Close() {
	c.stop()
	c.renewing.Do(func() {})
	c.renewer.Wait()
}

// ticket waits for the KDC only if we hold no valid ticket for service.
func (c *Credentials) ticket(ctx context.Context, service string) (*ticket, error) {
	c.mu.Lock()
	var held *ticket
	var rejected error
	if s := c.slots[service]; s != nil {
		if !s.current.valid() && s.spare.valid() {
			s.current, s.spare = s.spare, nil
		}
		held = s.current
		if service == c.granting && errors.Is(s.err, ErrKeytab) && time.Now().Before(s.renewAt) {
			rejected = s.err
		}
	}
	c.mu.Unlock()
	if held.valid() {
		return held, nil
	}
	// A KDC may count wrong keys towards a lockout, so only the renewal tries the same ones again.
	if rejected != nil && c.keytab.currentEdition() == c.tried.Load() {
		return nil, rejected
	}
	t, err := c.fetch(ctx, service)
	// A ticket cache tells of its own expiry, and the login's adds nothing to that of a service's ticket.
	if err != nil && held != nil && c.keytab != nil && service != c.granting {
		err = fail(ErrExpired, "the ticket for %s expired at %s: %w", service, stamp(held.expires), err)
	}
	return t, err
}

// fetch gets a new ticket and keeps it. Callers share one exchange, which outlasts any that give up.
func (c *Credentials) fetch(ctx context.Context, service string) (*ticket, error) {
	flight := c.flights.DoChan(service, func() (any, error) {
		t, err := c.obtain(service)
		c.record(service, t, err)
		return t, err
	})
	select {
	case result := <-flight:
		return result.Val.(*ticket), result.Err
	case <-ctx.Done():
		return nil, fail(ErrUnreachable, "the KDC has not yet answered a request for a ticket for %s: %w", service, ctx.Err())
	}
}

func (c *Credentials) obtain(service string) (*ticket, error) {
	if service == c.granting {
		return c.login()
	}
	if _, err := ParseName(service); err != nil {
		return nil, err
	}
	granting, err := c.ticket(c.life, c.granting)
	if err != nil {
		return nil, err
	}
	t, err := c.conf.serviceTicket(c.life, c.principal, granting, service)
	if refusalCode(err) != 0 {
		// The login may be at fault: revoked, or sealed with a key that the KDC has dropped.
		if granting, loginErr := c.fetch(c.life, c.granting); loginErr == nil {
			return c.conf.serviceTicket(c.life, c.principal, granting, service)
		}
	}
	return t, err
}

func (c *Credentials) login() (*ticket, error) {
	if c.keytab != nil {
		edition := c.keytab.currentEdition()
		t, err := c.conf.login(c.life, c.principal, c.keytab)
		if err != nil {
			c.tried.Store(edition)
		}
		return t, err
	}
	owner, tickets, err := readCache(c.cache)
	switch {
	case err != nil:
		return nil, err
	case owner != c.principal:
		return nil, fmt.Errorf("the ticket cache %s now belongs to %s, not %s", c.cache, owner, c.principal)
	case !tickets[c.granting].valid():
		return nil, c.noLogin(tickets[c.granting])
	}
	return tickets[c.granting], nil
}

// replace reports whether there is a ticket for another key than that of refused, and makes it the current one.
func (c *Credentials) replace(ctx context.Context, refused *ticket) bool {
	service := refused.service()
	c.mu.Lock()
	s := c.slots[service]
	if s.current == refused && s.spare.valid() {
		s.current, s.spare = s.spare, refused
	}
	replaced, due := s.current != refused, time.Since(s.refetched) > refetchPause
	if due {
		s.refetched = time.Now()
	}
	if due && replaced {
		// The spare may be no better, so look for a newer key too, but do not wait.
		go c.fetchIfNewer(service)
	}
	c.mu.Unlock()
	if replaced || !due {
		return replaced
	}
	_, err := c.fetch(ctx, service)
	return err == nil
}

// fetchIfNewer keeps a new ticket only if it is for a key that neither held one is for.
func (c *Credentials) fetchIfNewer(service string) {
	t, err := c.obtain(service)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[service]; !sameKey(t, s.current) && !sameKey(t, s.spare) {
		s.spare = t
	}
}

func sameKey(a, b *ticket) bool { return a != nil && b != nil && a.EncPart.KVNO == b.EncPart.KVNO }
