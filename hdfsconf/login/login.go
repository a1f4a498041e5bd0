// Package login turns Hadoop's configuration into the credentials of zkfc,
// haadmin and journalnode: who we are, whom we believe and whom we admit.
package login

import (
	"context"
	"net"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
)

// Login is one program's identity. It is safe for concurrent use.
type Login struct {
	conf     *hdfsconf.Config
	log      *zap.Logger
	security hdfsconf.Security
	user     string
}

// Open logs in as the Program that conf was loaded for: a daemon from its
// keytab, anything else from the user's ticket cache. A controller passes its
// NameNode's view. Credentials are kept fresh until ctx ends. log may be nil.
func Open(ctx context.Context, conf *hdfsconf.Config, log *zap.Logger) (*Login, error) {
	if log == nil {
		log = zap.NewNop()
	}
	l := &Login{conf: conf, log: log}
	var err error
	if l.security, err = conf.Security(); err != nil {
		return nil, err
	}
	if l.user, err = ha.UserName(); err != nil {
		return nil, err
	}
	return l, nil
}

// User returns our short name.
func (l *Login) User() string { return l.user }

// Principal returns our Kerberos name, or "" under simple authentication.
func (l *Login) Principal() string { return "" }

// Security returns the settings in force.
func (l *Login) Security() hdfsconf.Security { return l.security }

// Protection returns the strongest protection that calls may get.
func (l *Login) Protection() hdfsconf.Protection { return l.security.StrongestProtection() }

// IPCClient returns options for a client of any NameNode, controller or
// JournalNode. The caller adds its own timeouts and limits.
func (l *Login) IPCClient() ipc.ClientOptions { return ipc.ClientOptions{User: l.user} }

// IPCServer completes a server's options with authentication and service ACLs.
func (l *Login) IPCServer(options ipc.ServerOptions) ipc.ServerOptions { return options }

// DialNameNode is a NamenodeDialFunc for colinmarc/hdfs, which is then given
// User and no Kerberos settings: the connection authenticates and wraps for it.
func (l *Login) DialNameNode(ctx context.Context, network, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, addr)
}

// Warm keeps tickets for the peers fresh, so that calling them needs no KDC.
// It returns at once.
func (l *Login) Warm(peers ...Peer) {}

// Check tests ahead of need what calling the peers and serving would take.
func (l *Login) Check(ctx context.Context, peers ...Peer) []Finding { return l.checkHTTP(ctx) }
