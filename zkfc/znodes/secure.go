package znodes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/kerberos"
	"understudy/internal/keystore"
	"understudy/internal/zkauth"
)

// denial matches ErrDenied without taking on its text.
type denial struct{ error }

func (d denial) Unwrap() []error { return []error{ErrDenied, d.error} }

// clients holds a login for the life of the process, so that a new session needs no KDC.
var clients struct {
	sync.Mutex
	byProperties map[string]*zkauth.Client
}

// clientFor returns nil for a plain ensemble.
func clientFor(properties map[string]string, log *zap.Logger) (*zkauth.Client, error) {
	if len(properties) == 0 {
		return nil, nil
	}
	clients.Lock()
	defer clients.Unlock()
	key := fmt.Sprintf("%q", properties)
	if client, ok := clients.byProperties[key]; ok {
		return client, nil
	}
	client, err := zkauth.NewClient(properties, log)
	if err != nil {
		return nil, denial{fmt.Errorf("the settings for ZooKeeper cannot be used: %w", err)}
	}
	if clients.byProperties == nil {
		clients.byProperties = map[string]*zkauth.Client{}
	}
	clients.byProperties[key] = client
	return client, nil
}

// logIn also has a ticket kept ready for every server: moving to another may be part of a failover.
func logIn(config hdfsconf.ZooKeeper, log *zap.Logger) (*zkauth.Client, error) {
	if err := config.Security.Unusable; err != nil {
		return nil, denial{err}
	}
	client, err := clientFor(config.Security.Properties(), log)
	if client != nil && client.Credentials != nil {
		for _, server := range config.Servers {
			go func() {
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				defer cancel()
				client.Credentials.KeepFresh(client.ServerPrincipal(ctx, server.Host))
			}()
		}
	}
	return client, err
}

// DialMember connects to one server's client port, for a four-letter word. That takes TLS, but no login.
func DialMember(ctx context.Context, config hdfsconf.ZooKeeper, server hdfsconf.Address) (net.Conn, error) {
	var client *zkauth.Client
	if config.Security.TLS {
		properties := config.Security.Properties()
		properties["zookeeper.sasl.client"] = "false"
		var err error
		if client, err = clientFor(properties, nil); err != nil {
			return nil, err
		}
	}
	return dialServer(ctx, client, server.String())
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

func dialServer(ctx context.Context, client *zkauth.Client, address string) (net.Conn, error) {
	conn, err := names.DialContext(ctx, "tcp", address)
	if err != nil || client == nil || client.Stores == nil {
		return conn, err
	}
	secured, err := client.Secure(ctx, conn, hostOf(address))
	if err != nil {
		conn.Close()
		return nil, markTLSDenial(fmt.Errorf("%s: %w", address, err))
	}
	return tlsConn{secured}, nil
}

// tlsConn is needed because in TLS 1.3 a server refuses our certificate only after our handshake has ended.
type tlsConn struct{ net.Conn }

func (c tlsConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		err = markTLSDenial(err)
	}
	return n, err
}

func markTLSDenial(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return denial{fmt.Errorf("%w; the server must trust the certificate in our key store", err)}
	}
	_, refused := errors.AsType[*keystore.RefusedError](err)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); refused || notTLS {
		return denial{err}
	}
	return err
}

// proveIdentity runs SASL, if that is on. Any failure but the network's is a denial.
func proveIdentity(ctx context.Context, client *zkauth.Client, conn net.Conn, address string) error {
	err := client.Authenticate(ctx, conn, hostOf(address))
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", address, err)
	if _, network := errors.AsType[net.Error](err); !errors.Is(err, kerberos.ErrUnreachable) && (network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return brokenLogin{err}
	}
	return denial{err}
}

// brokenLogin is a SASL exchange that the server did not finish.
type brokenLogin struct{ error }
