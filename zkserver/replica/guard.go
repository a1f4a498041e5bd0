package replica

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"go.uber.org/zap"

	"understudy/internal/kerberos"
	"understudy/internal/keystore"
	"understudy/internal/zkauth"
	"understudy/zkserver/config"
	"understudy/zkserver/socket"
)

// guard is how members know one another. A connection goes through TLS and then
// SASL, as far as they are on, and only then is there a hello.
type guard struct {
	config.QuorumSecurity
	self     int64
	reconfig bool
	stores   *zkauth.Stores
	// These are nil unless their JAAS section is for Kerberos.
	credentials *kerberos.Credentials
	acceptor    *kerberos.Acceptor
	// own are the principals that this member goes by.
	own []kerberos.Name
}

func openGuard(cfg *config.Config, log *zap.Logger) (g *guard, err error) {
	g = &guard{QuorumSecurity: cfg.Quorum, self: cfg.ID, reconfig: cfg.ReconfigEnabled}
	if cfg.Standalone() {
		return g, nil
	}
	if g.TLS != nil {
		if g.stores, err = g.TLS.Open(log); err != nil {
			return nil, err
		}
	}
	if g.SASL {
		if err := g.logIn(cfg.Properties, log); err != nil {
			return nil, err
		}
	}
	if (g.TLS != nil || g.SASL) && !g.ServerRequireSASL && (g.TLS == nil || g.PortUnification || g.TLS.ClientAuth != keystore.Need) {
		log.Warn("the quorum port still admits anyone; finish with quorum.auth.serverRequireSasl=true, or with sslQuorum=true, portUnification=false and ssl.quorum.clientAuth=need")
	}
	return g, nil
}

func (g *guard) close() {
	if g.credentials != nil {
		g.credentials.Close()
	}
}

// channel is a connection to a peer, with or without TLS.
type channel struct {
	*socket.Conn
	tls    *socket.TLS // nil for plain text
	sealed []byte
	// authenticated says that the peer has passed SASL, and principal is its name if that was Kerberos.
	authenticated bool
	principal     string
}

func newChannel(conn net.Conn) (*channel, error) {
	s, err := socket.New(conn.(*net.TCPConn))
	return &channel{Conn: s}, err
}

func (c *channel) Read(b []byte) (int, error) {
	if c.tls != nil {
		return c.tls.Read(b)
	}
	return c.Conn.Read(b)
}

func (c *channel) Write(b []byte) (int, error) {
	sealed, err := c.seal(b)
	if err == nil {
		_, err = c.Conn.Write(sealed)
	}
	return len(b), err
}

// seal returns what the socket must carry for b, which lasts until the next call.
func (c *channel) seal(b []byte) (_ []byte, err error) {
	if c.tls == nil {
		return b, nil
	}
	c.sealed, err = c.tls.Seal(emptied(c.sealed), b, false)
	return c.sealed, err
}

// enter proves this member to the one that it has dialled, and that one to it.
func (g *guard) enter(ctx context.Context, c *channel, peer int64, host string) (err error) {
	if g.DialTLS {
		c.tls, err = socket.AcceptTLS(c.Conn, nil, func(raw net.Conn) (*tls.Conn, error) { return g.stores.Connect(ctx, raw, host) })
		if err != nil {
			return fmt.Errorf("TLS (does it have sslQuorum or portUnification?): %w", err)
		}
	}
	if g.LearnerRequireSASL {
		if err := g.offerSASL(ctx, c, peer, host); err != nil {
			return fmt.Errorf("SASL: %w", err)
		}
	}
	return nil
}

// admit returns the hello of one who has dialled us, once it has passed TLS and SASL.
func (g *guard) admit(ctx context.Context, c *channel) (hello, error) {
	magic := make([]byte, len(helloMagic))
	_, err := io.ReadFull(c, magic)
	switch {
	case err != nil:
		return hello{}, err
	case socket.StartsTLS(magic) && g.stores == nil:
		return hello{}, errors.New("it speaks TLS, but neither sslQuorum nor portUnification is set here")
	case socket.StartsTLS(magic):
		if c.tls, err = socket.AcceptTLS(c.Conn, magic, func(raw net.Conn) (*tls.Conn, error) { return g.stores.Accept(ctx, raw) }); err != nil {
			return hello{}, fmt.Errorf("TLS: %w", err)
		}
		if _, err := io.ReadFull(c, magic); err != nil {
			return hello{}, err
		}
	case g.DialTLS && !g.PortUnification:
		return hello{}, errors.New("it speaks plain text, and sslQuorum requires TLS")
	}
	if string(magic) == saslMagic {
		if err := g.answerSASL(c); err != nil {
			return hello{}, fmt.Errorf("SASL: %w", err)
		}
		c.authenticated = true
		return readHello(c)
	}
	if g.ServerRequireSASL {
		return hello{}, errors.New("it has not authenticated, and quorum.auth.serverRequireSasl is true")
	}
	return readHello(io.MultiReader(strings.NewReader(string(magic)), c))
}

// authorize checks that what the peer has proved makes it a member. A certificate
// from a trusted authority, or a ticket from the realm, is one that any host may have.
func (g *guard) authorize(c *channel, claimed int64, members []config.Server) error {
	if c.principal != "" && !g.isMember(c.principal, members) {
		return fmt.Errorf("the principal %s is not a member's: it must be %v, or that with the host of another server line", c.principal, g.own[0])
	}
	if c.tls == nil || !g.TLS.VerifyServerHost {
		return nil
	}
	certificates := c.tls.ConnectionState().PeerCertificates
	i := slices.IndexFunc(members, func(s config.Server) bool { return s.ID == claimed })
	switch {
	case len(certificates) == 0: // clientAuth allows it
	case i >= 0:
		// The check that we make when it is we who dial.
		if err := keystore.ZooKeeperHostCheck(g.TLS.ReverseDNS)(members[i].Host, certificates[0]); err != nil {
			return fmt.Errorf("the certificate %q is not that of server.%d: %w", certificates[0].Subject, claimed, err)
		}
	case !g.reconfig || !c.authenticated:
		// A link carries the history and can announce a membership, so only SASL lets a new member in before it is added.
		return fmt.Errorf("the certificate %q is trusted, but there is no line for server.%d; if it is a new member, add it first", certificates[0].Subject, claimed)
	}
	return nil
}

func (g *guard) isMember(principal string, members []config.Server) bool {
	name, err := kerberos.ParseName(principal)
	listed := slices.ContainsFunc(members, func(s config.Server) bool { return strings.EqualFold(s.Host, name.Host) })
	return err == nil && slices.ContainsFunc(g.own, func(own kerberos.Name) bool {
		return name.Service == own.Service && name.Realm == own.Realm && (listed || name.Host == own.Host)
	})
}
