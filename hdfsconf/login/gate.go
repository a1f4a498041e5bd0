package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
)

// services has, for each protocol that we serve, the key of its ACL and that of
// the one principal that may call it, if there is one.
var services = map[string]struct{ acl, client string }{
	ha.ZKFCProtocol:                            {hdfsconf.KeyZKFCACL, ""},
	journalProtocols + "QJournalProtocol":      {hdfsconf.KeyJournalACL, hdfsconf.KeyNameNodePrincipal},
	journalProtocols + "InterQJournalProtocol": {hdfsconf.KeyInterJournalACL, hdfsconf.KeyJournalPrincipal},
}

const (
	policyPoll = time.Second
	// resolveAgain is how soon a policy that did not load, or resolve, is tried again.
	resolveAgain   = time.Minute
	resolveTimeout = 10 * time.Second
)

// gate enforces hadoop-policy.xml, and follows it as it changes.
type gate struct {
	// opened is the files' stamp just after they were first read.
	opened string

	*Login
	// clients holds the principal for each key in services, under Kerberos.
	clients map[string]string
	state   atomic.Pointer[policyState]

	mu sync.Mutex
	// names holds the hosts of callers that the rule for principals has admitted.
	names map[netip.Addr]string
}

type policyState struct {
	policy *hdfsconf.Policy
	// stamp tells whether the files have changed since they were last read, at read.
	stamp string
	read  time.Time
	// problem is why the files are not in force, and unknown lists the hosts without an address.
	problem error
	unknown []string
}

func (l *Login) openGate(ctx context.Context) (*gate, error) {
	g := &gate{Login: l, clients: map[string]string{}, names: map[netip.Addr]string{}}
	r := l.conf.Reader()
	for _, service := range services {
		if l.security.Kerberos && service.client != "" && l.conf.Program() == hdfsconf.JournalNode {
			g.clients[service.client] = r.ServerPrincipal(service.client).Name
		}
	}
	policy, err := l.conf.Policy()
	if err = errors.Join(err, r.Err()); err != nil {
		return nil, err
	}
	g.opened = stampOf(append([]string{policy.Path}, policy.Files...))
	// With no stamp, the first poll reads again what may have changed meanwhile.
	g.adopt(ctx, &policyState{policy: policy})
	go g.follow(ctx)
	return g, nil
}

func (g *gate) adopt(ctx context.Context, state *policyState) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	state.unknown, state.read = state.policy.Resolve(ctx), time.Now()
	if old := g.state.Swap(state); len(state.unknown) > 0 && (old == nil || !slices.Equal(old.unknown, state.unknown)) {
		g.log.Warn("hosts in "+state.policy.Path+" do not resolve, and match nobody", zap.Strings("hosts", state.unknown))
	}
}

func (g *gate) follow(ctx context.Context) {
	poll := time.NewTicker(policyPoll)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			g.reload(ctx)
		}
	}
}

func (g *gate) reload(ctx context.Context) {
	old := g.state.Load()
	stamp := stampOf(append([]string{old.policy.Path}, old.policy.Files...))
	changed := stamp != old.stamp
	if retry := old.problem != nil || len(old.unknown) > 0; !changed && (!retry || time.Since(old.read) < resolveAgain) {
		return
	}
	policy, err := g.conf.Policy()
	if err == nil && old.policy.Found && !policy.Found {
		// Its absence would admit everyone, and may be a step in replacing it.
		err = fmt.Errorf("%s is gone", policy.Path)
	}
	if err != nil {
		g.log.Error("the service ACLs stay as they were", zap.Error(err))
		g.state.Store(&policyState{policy: old.policy, stamp: stamp, read: time.Now(), problem: err, unknown: old.unknown})
		return
	}
	g.adopt(ctx, &policyState{policy: policy, stamp: stamp})
	if changed && (old.stamp != "" || stamp != g.opened) {
		g.log.Info("read the service ACLs again", zap.String("file", policy.Path))
	}
}

func stampOf(paths []string) string {
	var stamp strings.Builder
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano(), info.Mode())
		} else {
			fmt.Fprintln(&stamp, err)
		}
	}
	return stamp.String()
}

// admit implements ipc.ServerOptions.Authorize.
func (g *gate) admit(ctx context.Context, caller ipc.Caller, protocol string) error {
	var ip netip.Addr
	if tcp, ok := caller.Addr.(*net.TCPAddr); ok {
		ip = tcp.AddrPort().Addr().Unmap()
	}
	service := services[protocol]
	err := g.admitPrincipal(ctx, service.client, caller.Principal, ip)
	if err == nil {
		err = g.state.Load().policy.Admit(ctx, service.acl, caller.User, ip)
	}
	if err != nil {
		who := caller.Principal
		if who == "" {
			who = caller.User
		}
		// The sentence opens as Hadoop's does.
		return fmt.Errorf("User %.200s is not authorized for protocol %.200s: %w", who, protocol, err)
	}
	return nil
}

// admitPrincipal applies Hadoop's rule that some protocols serve one principal
// alone, in which _HOST is the name of the caller's address.
func (g *gate) admitPrincipal(ctx context.Context, key, principal string, ip netip.Addr) error {
	pattern := g.clients[key]
	if pattern == "" {
		return nil
	}
	at := func(host string) string { return g.krb5.Qualify(kerberos.ReplaceHost(pattern, host)) }
	g.mu.Lock()
	host, known := g.names[ip]
	g.mu.Unlock()
	if known && at(host) == principal {
		return nil
	}
	if host = (hdfsconf.Address{Host: ip.String()}).HostName(ctx); at(host) != principal {
		return fmt.Errorf("this service is only accessible by %s (%s)", at(host), key)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.names[ip] = host
	return nil
}
