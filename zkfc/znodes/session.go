// Package znodes is a nameservice's corner of ZooKeeper: the session, and the
// reading and writing of the election's znodes.
package znodes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/zkauth"
)

// ErrUnreachable is matched when no ZooKeeper server gave us a session in time.
var ErrUnreachable = errors.New("cannot reach ZooKeeper")

// ErrDenied is matched when a znode's ACL turns us away, or SASL or TLS fails.
var ErrDenied = zk.ErrNoAuth

// maxReplyBytes is four times what a stock server lets a znode hold.
const maxReplyBytes = 4 << 20

// Session is one go-zookeeper connection, which outlives the ZooKeeper session
// that it starts with: on expiry it silently opens another.
type Session struct {
	config  hdfsconf.ZooKeeper
	acl     []zk.ACL
	conn    *zk.Conn
	servers *servers
	client  *zkauth.Client // nil without SASL and TLS
	// timeout is the negotiated session timeout.
	timeout atomic.Int64
	// marker is one that we have just created, for the next Read.
	marker atomic.Pointer[string]
	// reading keeps Reads apart, and guards synced.
	reading sync.Mutex
	// synced is the session for which catchUp has run.
	synced int64

	mu sync.Mutex
	// watches holds the channel of each watch that is set. The library keeps one
	// for every request, so a watch is asked for again only once it has fired.
	watches map[string]<-chan zk.Event
}

type libraryLog struct{ *zap.SugaredLogger }

func (l libraryLog) Printf(format string, args ...any) { l.Debugf(format, args...) }

// Open connects and authenticates within one session timeout, as stock does. It calls
// changed, which must not block, whenever a watch fires or the connection comes or goes.
func Open(ctx context.Context, config hdfsconf.ZooKeeper, log *zap.Logger, changed func()) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, config.SessionTimeout)
	defer cancel()
	client, err := logIn(config, log)
	if err != nil {
		return nil, err
	}
	s := &Session{config: config, client: client, servers: newServers(), watches: map[string]<-chan zk.Event{}}
	for _, entry := range config.ACL {
		s.acl = append(s.acl, zk.ACL(entry))
	}
	var addresses []string
	for _, server := range config.Servers {
		addresses = append(addresses, server.String())
		names.Warm(server.Host)
	}
	connected := make(chan struct{}, 1)
	s.conn, _, err = zk.Connect(addresses, config.SessionTimeout,
		zk.WithHostProvider(s.servers), zk.WithDialer(s.dial),
		zk.WithLogger(libraryLog{log.Sugar()}), zk.WithMaxBufferSize(maxReplyBytes), zk.WithMaxConnBufferSize(256<<10),
		zk.WithEventCallback(func(e zk.Event) {
			if e.State == zk.StateHasSession {
				select {
				case connected <- struct{}{}:
				default:
				}
			}
			changed()
		}))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, s.Close)
	for {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w at %s (%s): %w", ErrUnreachable, strings.Join(addresses, ","), hdfsconf.KeyZKQuorum, s.servers.failures())
		case <-s.servers.denied:
			return nil, fmt.Errorf("cannot authenticate with ZooKeeper: %w", s.servers.failures()) // cancel closes s
		case <-connected:
		}
		err := s.authenticate()
		if errors.Is(err, zk.ErrAuthFailed) {
			stop()
			s.Close()
			return nil, fmt.Errorf("ZooKeeper rejects a scheme or identity in %s", hdfsconf.KeyZKAuth)
		}
		if err == nil && stop() {
			return s, nil
		}
	}
}

func (s *Session) authenticate() error {
	for _, auth := range s.config.Auth {
		if err := s.conn.AddAuth(auth.Scheme, auth.Secret.Reveal()); err != nil {
			return err
		}
	}
	return nil
}

// Connected reports whether a server has our session just now.
func (s *Session) Connected() bool { return s.conn.State() == zk.StateHasSession }

// Timeout returns the negotiated session timeout.
func (s *Session) Timeout() time.Duration { return time.Duration(s.timeout.Load()) }

// Close ends the session, and with it any lock. Calls in progress fail.
func (s *Session) Close() {
	s.servers.close()
	s.conn.Close()
}

// catchUp keeps the reads of a new session from going back in time: only
// within one session does ZooKeeper promise that.
func (s *Session) catchUp() error {
	id := s.conn.SessionID()
	if id == s.synced && id != 0 {
		return nil
	}
	if _, err := s.conn.Sync("/"); err != nil {
		return s.explain(s.config.Znode, err)
	}
	s.synced = id
	return nil
}

func (s *Session) path(node string) string { return s.config.Znode + "/" + node }

func (s *Session) identities() string {
	text := "the identities in " + hdfsconf.KeyZKAuth
	switch c := s.client; {
	case c == nil:
	case c.Credentials != nil:
		text = "the SASL login " + c.Credentials.Principal() + " or " + text
	case c.Section != nil:
		text = "the SASL login " + c.Section.Username + " or " + text
	default:
		text = "our certificate or " + text
	}
	return text
}

// explain adds the way out to the errors that an operator can mend.
func (s *Session) explain(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, zk.ErrNoAuth):
		return fmt.Errorf("%s: %w: its ACL does not admit %s", path, err, s.identities())
	case strings.HasSuffix(err.Error(), "error: -124"): // the library has no name for this code
		return denial{fmt.Errorf("%s: the ensemble requires authentication, and does not accept %s; name a JAAS file in HDFS_ZKFC_OPTS", path, s.identities())}
	case errors.Is(err, zk.ErrInvalidACL):
		return fmt.Errorf("%s: %w: check %s, and that %s is set if it uses the auth scheme", path, err, hdfsconf.KeyZKACL, hdfsconf.KeyZKAuth)
	}
	return fmt.Errorf("%s: %w", path, err)
}
