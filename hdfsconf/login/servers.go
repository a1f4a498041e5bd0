package login

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
)

const journalProtocols = "org.apache.hadoop.hdfs.qjournal.protocol."

// servers decides whom to believe at the other end of a call.
type servers struct {
	conf *hdfsconf.Config
	krb5 *kerberos.Config
	// nameNodes holds each NameNode under all its addresses, and its controller's.
	nameNodes func() map[string]*hdfsconf.NameNode

	mu sync.Mutex
	// trusted has the last good claim of each server, so that a failover needs no reverse lookup.
	trusted map[endpoint]trustedClaim
}

type endpoint struct{ protocol, addr string }

type trustedClaim struct {
	claim     ipc.Claim
	principal string
}

func newServers(conf *hdfsconf.Config, krb5 *kerberos.Config) *servers {
	return &servers{conf: conf, krb5: krb5, trusted: map[endpoint]trustedClaim{}, nameNodes: sync.OnceValue(func() map[string]*hdfsconf.NameNode {
		// Mistakes are reported by whoever needs the NameNode that they concern.
		byAddress := map[string]*hdfsconf.NameNode{}
		nameservices, _ := conf.NameserviceIDs()
		for _, nameservice := range nameservices {
			_, ids, _ := conf.NameNodeIDs(nameservice)
			for _, id := range ids {
				nn, _ := conf.Contact(nameservice, id)
				for _, address := range []hdfsconf.Address{nn.RPC, nn.Service, nn.Health(), nn.ZKFC} {
					byAddress[address.String()] = nn
				}
			}
		}
		return byAddress
	})}
}

// trust implements ipc.ClientKerberos.Trust.
func (s *servers) trust(ctx context.Context, claim ipc.Claim) (string, error) {
	at := endpoint{claim.Protocol, claim.Addr}
	s.mu.Lock()
	last, found := s.trusted[at]
	s.mu.Unlock()
	if found && last.claim == claim {
		return last.principal, nil
	}
	principal, err := s.judge(ctx, claim)
	if err == nil {
		s.mu.Lock()
		s.trusted[at] = trustedClaim{claim, principal}
		s.mu.Unlock()
	}
	return principal, err
}

func (s *servers) judge(ctx context.Context, claim ipc.Claim) (string, error) {
	host, _, _ := net.SplitHostPort(claim.Addr)
	conf, own := s.conf, hdfsconf.Address{Host: host}
	key, patternKeys := hdfsconf.KeyJournalPrincipal, []string{hdfsconf.KeyJournalPrincipal + ".pattern"}
	if !strings.HasPrefix(claim.Protocol, journalProtocols) {
		key, patternKeys = hdfsconf.KeyNameNodePrincipal, []string{hdfsconf.KeyServicePattern}
		if claim.Protocol != ha.ServiceProtocol && claim.Protocol != ha.ZKFCProtocol {
			patternKeys = slices.Insert(patternKeys, 0, key+".pattern")
		}
		if nn := s.nameNodes()[claim.Addr]; nn != nil {
			// On all its ports a NameNode goes by the host of its rpc-address.
			conf, own = nn.Config, nn.RPC
		}
	}
	r := conf.Reader()
	want := r.ServerPrincipal(key, patternKeys...)
	if err := r.Err(); err != nil {
		return "", err
	}

	claimed := claim.Service + "/" + claim.Host
	if len(claimed) > 512 || strings.Count(claimed, "/") != 1 || strings.ContainsFunc(claimed, func(c rune) bool { return c <= ' ' || c > '~' || c == '@' || c == '\\' }) {
		return "", fmt.Errorf("%w: the server presents %.100q, which is no service's name", kerberos.ErrWrongPrincipal, claimed)
	}
	// A server does not state its realm.
	if _, realm, ok := strings.Cut(want.Name, "@"); ok {
		claimed += "@" + realm
	}
	claimed = s.krb5.Qualify(claimed)
	switch {
	case want.Pattern != nil && want.Pattern.MatchString(claimed):
		return claimed, nil
	case want.Pattern != nil:
		return "", fmt.Errorf("%w: the server presents %s, which does not match %s", kerberos.ErrWrongPrincipal, claimed, want.PatternKey)
	case want.Name == "":
		return "", fmt.Errorf("%w: the server presents %s, and %s is not set to say who it should be", kerberos.ErrWrongPrincipal, claimed, want.Key)
	}
	var expected string
	// The names that need no DNS come first. The last is the one that Hadoop expects.
	for _, name := range []func(context.Context) string{
		func(context.Context) string { return host },
		own.HostName,
		hdfsconf.Address{Host: claim.IP.String()}.HostName,
	} {
		if expected = s.krb5.Qualify(kerberos.ReplaceHost(want.Name, name(ctx))); expected == claimed {
			return claimed, nil
		}
	}
	return "", fmt.Errorf("%w: the server presents %s, but %s makes it %s", kerberos.ErrWrongPrincipal, claimed, want.Key, expected)
}
