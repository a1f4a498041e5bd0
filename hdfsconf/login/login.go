// Package login turns Hadoop's configuration into the credentials of zkfc,
// haadmin and journalnode: who we are, whom we believe and whom we admit.
package login

import (
	"context"
	"net"
	"sync"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
)

// Login is one program's identity. It is safe for concurrent use.
type Login struct {
	life     context.Context
	conf     *hdfsconf.Config
	log      *zap.Logger
	security hdfsconf.Security
	user     string
	client   *ipc.ClientKerberos // nil under simple authentication

	// These are set under Kerberos.
	krb5          *kerberos.Config
	credentials   *kerberos.Credentials
	rules         *kerberos.Rules
	servers       *servers
	webPrincipals sync.Map // by host
	// These are set for a daemon under Kerberos. host is what _HOST stands for.
	keytab, host string
	server       *ipc.ServerKerberos
	// gate is set for a daemon under hadoop.security.authorization.
	gate *gate
}

// Open logs in as the Program that conf was loaded for: a daemon from its
// keytab, anything else from the user's ticket cache. A controller passes its
// NameNode's view. Credentials are kept fresh until ctx ends. log may be nil.
func Open(ctx context.Context, conf *hdfsconf.Config, log *zap.Logger) (*Login, error) {
	if log == nil {
		log = zap.NewNop()
	}
	l := &Login{life: ctx, conf: conf, log: log}
	var err error
	if l.security, err = conf.Security(); err != nil {
		return nil, err
	}
	if l.security.Kerberos {
		err = l.openKerberos(ctx)
	} else {
		l.user, err = ha.UserName()
	}
	if err == nil && l.security.Authorization && l.isDaemon() {
		l.gate, err = l.openGate(ctx)
	}
	if err != nil {
		if l.credentials != nil {
			l.credentials.Close()
		}
		return nil, err
	}
	return l, nil
}

func (l *Login) isDaemon() bool {
	return l.conf.Program() == hdfsconf.ZKFC || l.conf.Program() == hdfsconf.JournalNode
}

// User returns our short name.
func (l *Login) User() string { return l.user }

// Principal returns our Kerberos name, or "" under simple authentication.
func (l *Login) Principal() string {
	if l.credentials == nil {
		return ""
	}
	return l.credentials.Principal()
}

// Security returns the settings in force.
func (l *Login) Security() hdfsconf.Security { return l.security }

// IPCClient returns options for a client of any NameNode, controller or
// JournalNode. The caller adds its own timeouts and limits.
func (l *Login) IPCClient() ipc.ClientOptions {
	return ipc.ClientOptions{User: l.user, Kerberos: l.client}
}

// IPCServer completes a daemon's options with authentication and service ACLs.
func (l *Login) IPCServer(options ipc.ServerOptions) ipc.ServerOptions {
	if l.security.Kerberos && l.server == nil {
		panic("login: only a daemon can serve under Kerberos")
	}
	options.Kerberos = l.server
	if l.gate != nil {
		options.Authorize = l.gate.admit
	}
	return options
}

// DialNameNode is a NamenodeDialFunc for colinmarc/hdfs, which is then given
// User and no Kerberos settings: the connection authenticates and wraps for it.
func (l *Login) DialNameNode(ctx context.Context, _, addr string) (net.Conn, error) {
	return ipc.Tunnel(ctx, addr, ha.ClientProtocol, l.IPCClient())
}
