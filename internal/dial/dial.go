// Package dial opens TCP connections in a way that a slow name server cannot hold up.
package dial

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// patience is how long a dial waits for a lookup when it has an earlier answer to fall back on.
	patience      = 20 * time.Millisecond
	lookupTimeout = time.Minute
)

// Dialer looks a name up on every dial. The lookup outlives the dial, and
// until it ends the last answer serves. The zero Dialer is ready for use.
type Dialer struct {
	// Lookup stands in for the system's resolver if set.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

	mu    sync.Mutex
	hosts map[string]*host
}

type host struct {
	ips []netip.Addr
	err error
	// looking is closed when the lookup under way ends, and nil if there is none.
	looking chan struct{}
}

// refresh starts a lookup unless one is under way.
func (d *Dialer) refresh(name string) (h *host, done <-chan struct{}, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hosts == nil {
		d.hosts = map[string]*host{}
	}
	if h = d.hosts[name]; h == nil {
		h = new(host)
		d.hosts[name] = h
	}
	if h.looking == nil {
		h.looking = make(chan struct{})
		go d.lookUp(name, h)
	}
	return h, h.looking, len(h.ips) > 0
}

func (d *Dialer) lookUp(name string, h *host) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	lookup := d.Lookup
	if lookup == nil {
		lookup = net.DefaultResolver.LookupNetIP
	}
	ips, err := lookup(ctx, "ip", name)

	d.mu.Lock()
	defer d.mu.Unlock()
	// An address whose name has been withdrawn may be another's by now.
	if dns, ok := errors.AsType[*net.DNSError](err); err == nil || ok && dns.IsNotFound {
		h.ips = ips
	}
	close(h.looking)
	h.err, h.looking = err, nil
}

// Warm looks a host up ahead of need, and does not wait.
func (d *Dialer) Warm(name string) { d.refresh(name) }

func (d *Dialer) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{ip}, nil
	}
	h, done, known := d.refresh(name)
	var impatience <-chan time.Time
	if known {
		impatience = time.After(patience)
	}
	select {
	case <-done:
	case <-impatience:
	case <-ctx.Done():
		return nil, &net.DNSError{Name: name, Err: "no answer yet from the name server", UnwrapErr: ctx.Err(), IsTimeout: true}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(h.ips) == 0 {
		return nil, h.err
	}
	return h.ips, nil
}

// DialContext is net.Dialer's. It tries all of a name's addresses at once, so that a silent one costs nothing.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	ips, err := d.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		wg   sync.WaitGroup
		once sync.Once
		won  net.Conn
		errs = make([]error, len(ips))
	)
	for i, ip := range ips {
		wg.Go(func() {
			var conn net.Conn
			if conn, errs[i] = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); errs[i] != nil {
				return
			}
			once.Do(func() { won = conn; cancel() })
			if won != conn {
				_ = conn.Close()
			}
		})
	}
	if wg.Wait(); won != nil {
		return won, nil
	}
	return nil, errors.Join(errs...)
}
