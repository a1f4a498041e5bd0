package znodes

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"understudy/hdfsconf"
)

// Shared is a session for work that is no part of an election, so that none of
// it can queue ahead of one. It is opened on first use and replaced whenever it
// is found disconnected, so it must own no ephemeral znode.
type Shared struct {
	config hdfsconf.ZooKeeper
	log    *zap.Logger
	// slot holds the session, or nil, while nobody is looking at it.
	slot chan *Session
}

// NewShared does no I/O.
func NewShared(config hdfsconf.ZooKeeper, log *zap.Logger) *Shared {
	s := &Shared{config: config, log: log, slot: make(chan *Session, 1)}
	s.slot <- nil
	return s
}

func (s *Shared) session(ctx context.Context) (session *Session, err error) {
	select {
	case session = <-s.slot:
	case <-ctx.Done():
		return nil, fmt.Errorf("%w (%s): no session in time", ErrUnreachable, hdfsconf.KeyZKQuorum)
	}
	defer func() { s.slot <- session }()
	if session != nil {
		if session.Connected() {
			return session, nil
		}
		go session.Close()
	}
	return Open(ctx, s.config, s.log, func() {})
}

// Close ends the present session, if there is one.
func (s *Shared) Close() {
	if session := <-s.slot; session != nil {
		session.Close()
	}
	s.slot <- nil
}

// With runs work on the shared session, and returns when it does or ctx ends.
// The library's calls have no deadlines, so work that is given up may still take effect.
func With[T any](ctx context.Context, s *Shared, work func(*Session) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var none T
	session, err := s.session(ctx)
	if err != nil {
		return none, err
	}
	done := make(chan result, 1)
	go func() {
		value, err := work(session)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, fmt.Errorf("%w: it has not answered in time, and may have no quorum", ErrUnreachable)
	}
}
