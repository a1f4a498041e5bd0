package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
)

// checkTimeout bounds each test, all of which run side by side.
const checkTimeout = 5 * time.Second

// shortTicket is too little for an operator to see a handover or a drill through.
const shortTicket = 15 * time.Minute

// Check tests ahead of need what calling the peers and serving would take. It
// asks the KDC and connects to each peer, so it is not for frequent polling.
func (l *Login) Check(ctx context.Context, peers ...Peer) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	tests := []func(context.Context) []Finding{l.checkLogin, l.checkKeytabMode, l.checkPolicy}
	tests = append(tests, l.certificateTests(peers)...)
	for _, peer := range peers {
		// Under authorization the JournalNodes admit daemons only.
		mayCall := l.isDaemon() || !l.security.Authorization || !strings.HasPrefix(peer.Protocol, journalProtocols)
		if mayCall && (l.security.Kerberos || l.security.Authorization) {
			tests = append(tests, func(ctx context.Context) []Finding { return l.checkPeer(ctx, peer) })
		}
	}
	results := make([][]Finding, len(tests))
	var running sync.WaitGroup
	for i, test := range tests {
		running.Go(func() { results[i] = test(ctx) })
	}
	running.Wait()
	return slices.Concat(results...)
}

func (l *Login) checkLogin(ctx context.Context) []Finding {
	if l.credentials == nil {
		return nil
	}
	err := l.credentials.Check(ctx)
	expires, _ := l.credentials.State()
	f := Finding{Topic: TopicTicket, Level: OK, Expires: expires, Message: l.Principal() + " has a ticket"}
	if l.isDaemon() {
		f.Topic, f.Message = TopicKeytab, fmt.Sprintf("%s logs in with %s", l.Principal(), l.keytab)
	}
	switch left := time.Until(expires).Round(time.Second); {
	case err != nil && left > 0 && (errors.Is(err, kerberos.ErrUnreachable) || ctx.Err() != nil):
		f.Topic, f.Level, f.Message = TopicTicket, Warning, fmt.Sprintf("%s cannot renew its ticket, which lasts another %v: %v", l.Principal(), left, err)
		f.Remedy = "bring the KDC back before any handover: a NameNode needs it to be promoted, and exits without it"
	case err != nil:
		f.Topic, f.Level, f.Message = topicOf(err, f.Topic), Failure, fmt.Sprintf("%s cannot log in: %v", l.Principal(), err)
	case !l.isDaemon() && left < shortTicket:
		f.Level, f.Message, f.Remedy = Warning, fmt.Sprintf("the ticket of %s expires in %v", l.Principal(), left), "run kinit"
	}
	return []Finding{f}
}

func (l *Login) checkKeytabMode(context.Context) []Finding {
	if info, err := os.Stat(l.keytab); err == nil && info.Mode().Perm()&0o004 != 0 {
		return []Finding{{
			Topic: TopicKeytab, Level: Warning, Remedy: "chmod o-r " + l.keytab,
			Message: fmt.Sprintf("%s is readable by all, and whoever reads it can act as %s", l.keytab, l.Principal()),
		}}
	}
	return nil
}

func (l *Login) checkPolicy(context.Context) (findings []Finding) {
	if l.gate == nil {
		return nil
	}
	state := l.gate.state.Load()
	if state.problem != nil {
		findings = append(findings, Finding{
			Topic: TopicACL, Level: Warning, Message: "the service ACLs in force are older than the files: " + state.problem.Error(),
			Remedy: "mend " + state.policy.Path + " before the next restart",
		})
	}
	if len(state.unknown) > 0 {
		findings = append(findings, Finding{
			Topic: TopicACL, Level: Warning, Message: fmt.Sprintf("%s names hosts that do not resolve: %s", state.policy.Path, strings.Join(state.unknown, ", ")),
		})
	}
	return findings
}

func (l *Login) checkPeer(ctx context.Context, peer Peer) []Finding {
	who, protocol := l.Principal(), peer.Protocol[strings.LastIndex(peer.Protocol, ".")+1:]
	if who == "" {
		who = l.user
	}
	f := Finding{Topic: TopicACL, Level: OK, Message: fmt.Sprintf("%s admits %s to %s", peer.Address, who, protocol)}
	switch err := ipc.Probe(ctx, peer.Address.String(), peer.Protocol, l.IPCClient()); {
	case ipc.IsClass(err, ipc.ClassAuthorization):
		f.Level, f.Message = Failure, err.Error()
		f.Remedy = "see the ACL of " + protocol + " in that host's hadoop-policy.xml"
	case ipc.IsDenied(err):
		f.Topic, f.Level, f.Message = topicOf(err, TopicPrincipal), Failure, err.Error()
		if errors.Is(err, kerberos.ErrProtection) {
			f.Remedy = "give both hosts a level in common in " + hdfsconf.KeyRPCProtection
		}
	case err != nil:
		return nil // a peer that is down is no fault of our credentials
	}
	return []Finding{f}
}

func topicOf(err error, otherwise Topic) Topic {
	switch {
	case errors.Is(err, kerberos.ErrClockSkew), strings.Contains(strings.ToLower(err.Error()), "clock skew"): // a server's verdict is only text
		return TopicClock
	case errors.Is(err, kerberos.ErrKeytab):
		return TopicKeytab
	case errors.Is(err, kerberos.ErrNoTicket), errors.Is(err, kerberos.ErrExpired), errors.Is(err, kerberos.ErrUnreachable):
		return TopicTicket
	}
	return otherwise
}
