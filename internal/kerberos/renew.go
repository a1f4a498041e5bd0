package kerberos

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/zap"
)

const (
	minRenewPause = 200 * time.Millisecond
	// maxOutagePause bounds how long we are without tickets once the KDC is back.
	maxOutagePause = 2 * time.Second
	// maxRenewPause also bounds the loop's sleep, since timers stand still while a host is suspended.
	maxRenewPause = time.Minute
)

// KeepFresh has tickets for services fetched now, in the background, and renewed ahead of expiry.
// From then on, so is any other ticket once it has been used.
func (c *Credentials) KeepFresh(services ...string) {
	c.mu.Lock()
	for _, service := range services {
		if service = c.qualify(service); c.slots[service] == nil {
			c.slots[service] = new(slot)
		}
	}
	c.mu.Unlock()
	c.renewing.Do(func() { c.renewer.Go(c.renew) })
	c.nudge()
}

func (c *Credentials) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// halfway is when to renew t: the other half of its life is for riding out an outage of the KDC.
func halfway(t *ticket) time.Time {
	return time.Now().Round(0).Add(max(time.Until(t.expires)/2, minRenewPause))
}

func (c *Credentials) renew() {
	for c.life.Err() == nil {
		due, pause := c.due()
		var outage error
		for _, service := range due {
			if outage != nil && realmOf(service) == realmOf(c.principal) {
				c.record(service, nil, outage) // spares each of them the same wait
			} else if _, err := c.fetch(c.life, service); errors.Is(err, ErrUnreachable) && realmOf(service) == realmOf(c.principal) {
				outage = err
			}
		}
		if len(due) == 0 {
			select {
			case <-time.After(pause):
			case <-c.wake:
			case <-c.life.Done():
			}
		}
	}
}

// due returns the services to renew now, the login first, and how long it is until the next.
func (c *Credentials) due() (services []string, pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pause = maxRenewPause
	for service, s := range c.slots {
		switch left := time.Until(s.renewAt); {
		case left > 0:
			pause = min(pause, left)
		case service == c.granting:
			services = slices.Insert(services, 0, service)
		default:
			services = append(services, service)
		}
	}
	return services, pause
}

// record keeps the outcome of an exchange. A failure never costs a ticket that we hold.
func (c *Credentials) record(service string, t *ticket, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.nudge()
	s := c.slots[service]
	if err != nil {
		if s != nil && c.life.Err() == nil {
			c.failed(service, s, err)
		}
		return
	}
	if s == nil {
		s = new(slot)
		c.slots[service] = s
	}
	if s.err != nil {
		c.log.Info("got a Kerberos ticket again", zap.String("service", service), zap.Time("expires", t.expires))
	} else if service == c.granting && s.current == nil {
		c.log.Info("logged in to Kerberos", zap.String("principal", c.principal), zap.Time("expires", t.expires))
	}
	if service == c.granting {
		// No ticket outlasts the login that got it, so a longer login renews them all.
		if s.err != nil || s.current != nil && t.expires.Sub(s.current.expires) > time.Until(t.expires)/4 {
			for _, other := range c.slots {
				other.renewAt = time.Time{}
			}
		}
	} else if !sameKey(t, s.current) {
		s.spare = s.current
	}
	s.current, s.renewAt, s.failures, s.err = t, halfway(t), 0, nil
}

func (c *Credentials) failed(service string, s *slot, err error) {
	// Each failure of the login is told once, not again for each service that it holds up.
	login := c.slots[c.granting]
	if (s.err == nil || s.err.Error() != err.Error() && s.failures%10 == 0) && (s == login || login.err == nil) {
		fields := []zap.Field{zap.String("principal", c.principal), zap.String("service", service), zap.Error(err)}
		if s.current.valid() {
			fields = append(fields, zap.Time("heldTicketExpires", s.current.expires))
		}
		c.log.Warn("cannot get a Kerberos ticket; will keep trying", fields...)
	}
	pause := min(minRenewPause<<min(s.failures, 10), maxRenewPause)
	if errors.Is(err, ErrKeytab) {
		pause = maxRenewPause // a KDC may count wrong keys towards a lockout
	} else if errors.Is(err, ErrUnreachable) {
		pause = min(pause, maxOutagePause)
	}
	if s.current.valid() {
		pause = min(pause, max(time.Until(s.current.expires)/4, minRenewPause))
	}
	s.failures++
	s.renewAt, s.err = time.Now().Add(pause/2+rand.N(pause/2)), err
}
