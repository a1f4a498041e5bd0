package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// maxSrvrBytes is many times the ten lines of an answer.
const maxSrvrBytes = 16 << 10

type ensembleLines struct {
	config hdfsconf.ZooKeeper
	// unusable is why there is no config.
	unusable error
	// pinned is a session with one member that was seen serving. Left to choose
	// for itself, a client would spend whole surveys on a silent member.
	pinned *znodes.Shared

	members []Member
	askedAt []time.Time
}

func newEnsemble(config hdfsconf.ZooKeeper, unusable error) *ensembleLines {
	return &ensembleLines{config: config, unusable: unusable, members: make([]Member, len(config.Servers)), askedAt: make([]time.Time, len(config.Servers))}
}

// unpin forgets the session, and returns the function that closes it, which may take a second.
func (e *ensembleLines) unpin() (closeSession func()) {
	session := e.pinned
	if e.pinned = nil; session == nil {
		return func() {}
	}
	return session.Close
}

func (e *ensembleLines) survey(ctx context.Context, r *round) (members []Member, election *Election) {
	if e.unusable != nil {
		r.delegation.want()
		return []Member{}, &Election{Contact: Contact{Reach: Denied, Error: e.unusable.Error()}, Maintenance: []core.Hold{}}
	}
	maxAge := r.maxAge
	if e.pinned != nil {
		deadline, _ := ctx.Deadline()
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/3)
		election = e.readElection(share, r)
		cancel()
	}
	if election == nil || election.Lost() {
		go e.unpin()()
		election, maxAge = nil, 0
	}

	serving := make(chan hdfsconf.Address, len(e.members))
	go func() {
		e.askMembers(ctx, maxAge, serving)
		close(serving)
	}()
	for server := range serving {
		if election == nil {
			config := e.config
			config.Servers = []hdfsconf.Address{server}
			e.pinned = znodes.NewShared(config, zap.NewNop())
			election = e.readElection(ctx, r)
		}
	}
	if election == nil {
		r.delegation.want() // a firewall may admit only the controllers
		election = &Election{Contact: Contact{e.config.Znode, Down, "no member of the ensemble serves us"}, Maintenance: []core.Hold{}}
	}
	return slices.Clone(e.members), election
}

// askMembers refreshes members, and sends each one that serves as soon as it says so.
func (e *ensembleLines) askMembers(ctx context.Context, maxAge time.Duration, serving chan<- hdfsconf.Address) {
	now := time.Now()
	reusable := func(i int) bool { return e.members[i].Maker == Java && now.Sub(e.askedAt[i]) < maxAge }
	var wg sync.WaitGroup
	reused := false
	for i, server := range e.config.Servers {
		if reusable(i) {
			reused = true
			continue
		}
		wg.Go(func() {
			if e.members[i], e.askedAt[i] = e.askMember(ctx, server), now; e.members[i].Serving() {
				serving <- server
			}
		})
	}
	wg.Wait()
	// Lag is a difference between answers of the same moment.
	if !reused {
		setMemberLag(e.members)
	}
}

func (e *ensembleLines) askMember(ctx context.Context, server hdfsconf.Address) Member {
	answer, err := e.srvr(ctx, server)
	var m Member
	if err == nil {
		m, err = parseSrvr(answer)
	} else if ctx.Err() != nil {
		err = ctx.Err()
	}
	m.Contact = contact(server.String(), err)
	return m
}

// srvr is the one four-letter word that no whitelist bars.
func (e *ensembleLines) srvr(ctx context.Context, server hdfsconf.Address) (string, error) {
	conn, err := znodes.DialMember(ctx, e.config, server)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, maxSrvrBytes))
	if len(answer) > 0 && ctx.Err() == nil {
		err = nil // a server may reset the connection once it has answered
	}
	return string(answer), err
}

func parseSrvr(answer string) (m Member, err error) {
	if strings.Contains(answer, "not currently serving") {
		// Only ours gives a reason.
		if m.Maker = Java; strings.Contains(answer, "Reason: ") {
			m.Maker = Ours
		}
		m.Mode = Looking
		return m, nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		key, value, _ := strings.Cut(line, ": ")
		fields[key] = strings.TrimSpace(value)
	}
	zxid, err := strconv.ParseInt(fields["Zxid"], 0, 64)
	if err != nil || fields["Mode"] == "" {
		return m, fmt.Errorf("its answer to srvr is not ZooKeeper's: %.60q", answer)
	}
	m = Member{Maker: Java, Mode: fields["Mode"], Zxid: zxid}
	version, _, _ := strings.Cut(fields["Zookeeper version"], ",")
	if m.Version, _, _ = strings.Cut(version, "-"); strings.HasSuffix(version, "-understudy") {
		m.Maker, m.Version = Ours, "" // that is the release which it follows
	}
	return m, nil
}

// setMemberLag counts within the leader's epoch, which is a zxid's upper half.
func setMemberLag(members []Member) {
	i := slices.IndexFunc(members, Member.leads)
	if i < 0 {
		return
	}
	leader := members[i].Zxid
	for i, m := range members {
		if m.Serving() {
			members[i].Lag = new(max(0, leader-max(m.Zxid, leader>>32<<32)))
		}
	}
}

func (e *ensembleLines) readElection(ctx context.Context, r *round) *Election {
	election, err := znodes.With(ctx, e.pinned, func(session *znodes.Session) (election Election, err error) {
		// A member that has just been cut off would still answer reads.
		if err := session.Sync(); err != nil {
			return election, err
		}
		election.Voters, election.Weighted = session.Voters()
		view, err := session.Read()
		election.Holder, election.Breadcrumb, election.Proof = view.Lock.NameNode, view.Breadcrumb.NameNode, view.Proof()
		election.Maintenance = core.InForce(view.Holds, time.Now())
		if err == nil {
			election.Drill, err = session.DrillLockHolder(znodes.NameserviceLock)
		}
		if err == nil && r.depth == deep {
			var guardErr error
			election.Guards, guardErr = session.Guards()
			r.delegation.note(guardErr)
		}
		return election, err
	})
	if election.Unformatted = errors.Is(err, znodes.ErrNotFormatted); election.Unformatted {
		err = nil
	}
	if election.Maintenance == nil {
		election.Maintenance = []core.Hold{}
	}
	if election.Contact = contact(e.config.Znode, err); err != nil {
		// A member serves, so the controllers may get the session that we did not.
		r.delegation.want()
	}
	return &election
}
