package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"understudy/zkfc/znodes"
)

// lease is a session that holds the drill locks, and so shows that a coordinator lives.
type lease struct {
	*znodes.Session
	owner string
	// scope says in words whom the locks keep out.
	scope string
}

const (
	ownScope     = "this nameservice (ZooKeeper's ACLs keep us from the others)"
	clusterScope = "the cluster"
)

// lock takes the nameservice's lock, and the cluster's too unless ACLs forbid
// it. A drill that has begun already must be finished even without the second.
func (d *Drills) lock(ctx context.Context, id string, begun bool) (_ *lease, err error) {
	session, err := znodes.Open(ctx, d.Config.ZooKeeper, d.Log, func() {})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, zooKeeperTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, session.Close)
	l := &lease{Session: session, scope: clusterScope}
	l.owner = fmt.Sprintf("drill %s of %s, coordinated by %s's controller (%s)", id, d.Config.Nameservice.ID, d.self(), rand.Text()[:8])
	if err = l.take(znodes.NameserviceLock); err == nil {
		if err = l.take(znodes.ClusterLock); errors.Is(err, znodes.ErrDenied) || err != nil && begun {
			l.scope, err = ownScope, nil
		}
	}
	if !keep() {
		return nil, fmt.Errorf("%w: it has not answered in time", znodes.ErrUnreachable)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return l, nil
}

func (l *lease) take(lock znodes.DrillLock) error {
	if taken, err := l.LockDrills(lock, l.owner); taken || err != nil {
		return err
	}
	holder, err := l.DrillLockHolder(lock)
	if holder == "" || err != nil {
		holder = "another drill"
	}
	return heldBy(holder)
}

func heldBy(holder string) error { return fmt.Errorf("the drill lock is held by %s", holder) }

// vacant is what a dry run does in place of lock.
func (s store) vacant(ctx context.Context) error {
	for _, lock := range []znodes.DrillLock{znodes.NameserviceLock, znodes.ClusterLock} {
		if holder, err := s.lockHolder(ctx, lock); err != nil {
			return err
		} else if holder != "" {
			return heldBy(holder)
		}
	}
	return nil
}

// idle returns our record, and an error if any shows a drill that has lost its locks but is not over.
func (s store) idle(ctx context.Context) (record, error) {
	own, err := s.read(ctx)
	if err != nil {
		return own, err
	}
	if own.Running != nil {
		return own, unfinished(own.Running, "this nameservice")
	}
	others, err := ask(ctx, s, (*znodes.Session).OtherDrillRecords)
	for name, data := range others {
		if other, err := decodeRecord(data); err != nil {
			return own, fmt.Errorf("in nameservice %s, %w", name, err)
		} else if other.Running != nil {
			return own, unfinished(other.Running, name)
		}
	}
	return own, err
}

func unfinished(p *progress, nameservice string) error {
	return fmt.Errorf("drill %s of %s is not over, and waits for a controller to finish it", p.Report.ID, nameservice)
}
