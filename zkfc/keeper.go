package zkfc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// rereadInterval is how long a lost watch could hide a change.
const rereadInterval = 5 * time.Second

// keeper is the one goroutine that talks to ZooKeeper, so that the core's views arrive in order.
type keeper struct {
	c        *controller
	identity *identity
	// writes has room for the one write that the core has in flight.
	writes chan core.Write
	// reread and relink are signalled by every ZooKeeper event.
	reread, relink chan struct{}
	session        atomic.Pointer[znodes.Session]

	// These are work's own: its latest view, the session that gave it, and why that failed if it did.
	last        core.Viewed
	lastSession *znodes.Session
	lastFailure string

	mu sync.Mutex // orders what is posted
	// holding says that the last view showed the lock ours.
	holding bool
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func newKeeper(ctx context.Context, c *controller) (*keeper, error) {
	k := &keeper{c: c, writes: make(chan core.Write, 1), reread: make(chan struct{}, 1), relink: make(chan struct{}, 1)}
	session, err := k.connect(ctx)
	if err != nil {
		return nil, err
	}
	k.session.Store(session)
	defer context.AfterFunc(ctx, session.Close)()
	if _, err := session.Read(); errors.Is(err, znodes.ErrNotFormatted) || errors.Is(err, znodes.ErrDenied) {
		session.Close()
		return nil, err
	}
	k.identity = newIdentity(ctx, c.config)
	return k, nil
}

func (k *keeper) connect(ctx context.Context) (*znodes.Session, error) {
	return znodes.Open(ctx, k.c.config.ZooKeeper, k.c.log, func() {
		signal(k.reread)
		signal(k.relink)
	})
}

// leave closes the session, unless it holds the lock: then a restarted
// controller can adopt that, and the active is not disturbed.
func (k *keeper) leave() {
	k.mu.Lock()
	defer k.mu.Unlock()
	session := k.session.Load()
	if k.holding {
		k.c.log.Info("stopped, leaving the lock in place: a controller that starts here in time adopts it, and otherwise there is a failover",
			zap.Duration("within", session.Timeout()*2/3))
		return
	}
	session.Close()
	k.c.log.Info("stopped")
}

func (k *keeper) post(session *znodes.Session, viewed core.Viewed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if viewed.Connected = viewed.Connected && session.Connected(); viewed.Connected {
		k.holding = viewed.View.Lock.Ours
	}
	k.c.post(viewed)
}

// run returns when ctx ends, perhaps leaving behind a call that ZooKeeper has yet to answer.
func (k *keeper) run(ctx context.Context) {
	go k.work(ctx)
	k.supervise(ctx)
}

func (k *keeper) work(ctx context.Context) {
	timer := time.NewTimer(0)
	for {
		var write core.Write
		select {
		case <-ctx.Done():
			return
		case <-k.reread:
		case <-timer.C:
		case write = <-k.writes:
		}
		if write.Call == 0 {
			select {
			case write = <-k.writes: // it need not wait for the read
			default:
			}
		}
		var viewed core.Viewed
		if write.Call != 0 {
			viewed = k.write(write)
		}
		select {
		case <-k.reread: // the read below covers it
		default:
		}
		if k.read(ctx, viewed) {
			timer.Reset(rereadInterval)
		} else {
			timer.Reset(time.Second)
		}
	}
}

// write returns the answer that the next view must carry, unless it has posted that already.
func (k *keeper) write(write core.Write) core.Viewed {
	session := k.session.Load()
	crumb, err := session.Write(k.identity.info, write.Ops...)
	if err != nil {
		return core.Viewed{Call: write.Call, Err: err.Error()}
	}
	viewed := k.last
	if lock := viewed.View.Lock; !crumb.Exists() || session != k.lastSession || !lock.Ours || write.Ops[0].Node != lock.Marker {
		return core.Viewed{Call: write.Call}
	}
	// The multi has checked the lock and told us the breadcrumb, so the promotion need not wait for a read.
	crumb.NameNode = k.c.config.Local.ID
	viewed.Call, viewed.Err, viewed.View.Breadcrumb = write.Call, "", crumb
	k.post(session, viewed)
	return core.Viewed{}
}

// read completes viewed and posts it, and reports whether ZooKeeper could be read.
func (k *keeper) read(ctx context.Context, viewed core.Viewed) bool {
	session := k.session.Load()
	reading, err := session.Read()
	if viewed.Connected = err == nil; viewed.Connected {
		viewed.View, viewed.Holds, k.lastFailure = reading.View, reading.Holds, ""
		viewed.View.Breadcrumb.MovedFrom = k.identity.movedFrom(ctx, reading.BreadcrumbInfo)
		// A controller elsewhere that has our id is no earlier run of this one.
		if lock := &viewed.View.Lock; !lock.Ours && !proto.Equal(reading.LockInfo, k.identity.own) {
			lock.Marker = ""
		}
	} else {
		if session.Connected() && err.Error() != k.lastFailure {
			k.c.log.Warn("cannot read the election's znodes", zap.Error(err))
		}
		k.lastFailure = err.Error()
	}
	k.post(session, viewed)
	k.last, k.lastSession = viewed, session
	if lock := viewed.View.Lock; lock.Ours && lock.Marker == "" {
		k.c.log.Warn("our lock's marker has been deleted; giving up the session, and the lock with it")
		session.Close()
	}
	return viewed.Connected
}

// supervise reports a lost connection, which blocks work, and replaces a session that cannot come back.
func (k *keeper) supervise(ctx context.Context) {
	var giveUp <-chan time.Time
	for {
		session := k.session.Load()
		if session.Connected() {
			giveUp = nil
		} else if giveUp == nil {
			k.post(session, core.Viewed{})
			signal(k.reread)
			giveUp = time.After(session.Timeout())
		}
		select {
		case <-ctx.Done():
			return
		case <-k.relink:
		case <-giveUp:
			giveUp = nil
			k.replace(ctx, session)
		}
	}
}

// replace tries for a new session beside the old. An ensemble restored to an
// earlier state turns the old one away for ever, for having seen its future.
func (k *keeper) replace(ctx context.Context, old *znodes.Session) {
	fresh, err := k.connect(ctx)
	if err != nil {
		if ctx.Err() == nil && !old.Connected() {
			k.c.log.Error("automatic failover is unavailable", zap.Error(err))
		}
		return
	}
	// The old session is the better one, so it gets a full lap of the servers more.
	select {
	case <-ctx.Done():
	case <-time.After(old.Timeout() / 3):
	}
	if old.Connected() || ctx.Err() != nil {
		fresh.Close()
		return
	}
	k.c.log.Warn("ZooKeeper takes new sessions but not ours; starting afresh")
	k.session.Store(fresh)
	old.Close()
	signal(k.reread)
}
