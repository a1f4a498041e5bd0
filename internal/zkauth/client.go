package zkauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"go.uber.org/zap"

	"understudy/internal/digestmd5"
	"understudy/internal/hostname"
	"understudy/internal/jaas"
	"understudy/internal/kerberos"
	"understudy/internal/keystore"
)

// Client secures connections to ZooKeeper. A nil one leaves them as they are.
// It is safe for concurrent use.
type Client struct {
	// Stores is nil without TLS, Section without SASL, and Credentials without Kerberos.
	Stores      *Stores
	Section     *jaas.Section
	Credentials *kerberos.Credentials

	principal, service, realm string // of the servers
	canonicalize              bool
	canonical                 sync.Map // by host, so that reconnecting never waits for DNS
}

// NewClient follows the properties as Java's client does, except that it never
// goes on without what they ask for. It returns nil if that is nothing. log may be nil.
func NewClient(properties map[string]string, log *zap.Logger) (*Client, error) {
	r := reader{properties: properties, prefix: "zookeeper."}
	c := &Client{
		principal: r.text("server.principal"), service: cmp.Or(r.text("sasl.client.username"), "zookeeper"), realm: r.text("server.realm"),
		canonicalize: r.boolean("sasl.client.canonicalize.hostname", true),
	}
	secure, sasl := r.boolean("client.secure", false), r.boolean("sasl.client", true)
	err := errors.Join(r.errs...)
	if err == nil && secure {
		err = c.openStores(properties, log)
	}
	if err == nil && sasl {
		err = c.login(properties, r.text("sasl.clientconfig"), log)
	}
	if err != nil || c.Stores == nil && c.Section == nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) openStores(properties map[string]string, log *zap.Logger) error {
	t, err := ParseTLS(properties, ClientPrefix)
	if err != nil {
		return err
	}
	if err := t.FollowJVM(properties, keystore.ClientSide); err != nil {
		return err
	}
	c.Stores, err = t.Open(log)
	return err
}

func (c *Client) login(properties map[string]string, name string, log *zap.Logger) error {
	location := properties[jaas.Property]
	if location == "" {
		if name != "" {
			return fmt.Errorf("zookeeper.sasl.clientconfig names a JAAS section, but -D%s names no file", jaas.Property)
		}
		return nil
	}
	file, err := jaas.Load(location, properties)
	if err != nil {
		return err
	}
	section, err := file.Section(cmp.Or(name, "Client"))
	switch {
	case name == "" && errors.Is(err, jaas.ErrNoSection):
		return nil // the file is there for another purpose
	case err != nil:
		return err
	case section.Kerberos != nil:
		c.Credentials, err = Login(section, properties, log)
	case section.Username == "":
		err = fmt.Errorf("%s: a client needs a username and a password", section.Origin)
	}
	c.Section = &section
	return err
}

// Close stops the renewal of tickets.
func (c *Client) Close() {
	if c != nil && c.Credentials != nil {
		c.Credentials.Close()
	}
}

// Secure runs the TLS handshake with host, if TLS is on. The caller closes conn after an error.
func (c *Client) Secure(ctx context.Context, conn net.Conn, host string) (net.Conn, error) {
	if c == nil || c.Stores == nil {
		return conn, nil
	}
	secured, err := c.Stores.Connect(ctx, conn, host)
	if err != nil {
		return nil, fmt.Errorf("TLS failed (is this the server's secureClientPort?): %w", err)
	}
	return secured, nil
}

// ServerPrincipal returns the principal that the server on host must have. It needs Credentials.
func (c *Client) ServerPrincipal(ctx context.Context, host string) string {
	principal := c.principal
	if principal == "" {
		principal = c.service + "/" + c.canonicalName(ctx, host)
	}
	if strings.Contains(principal, "@") {
		return principal
	}
	own := c.Credentials.Principal()
	return principal + "@" + cmp.Or(c.realm, own[strings.LastIndexByte(own, '@')+1:])
}

// canonicalName is Java's: the name of host's address, if that name leads back to it.
func (c *Client) canonicalName(ctx context.Context, host string) string {
	if !c.canonicalize {
		return strings.ToLower(host)
	}
	if name, ok := c.canonical.Load(host); ok {
		return name.(string)
	}
	name := strings.ToLower(hostname.Canonical(ctx, host))
	c.canonical.Store(host, name)
	return name
}

// Authenticate logs in to the server on host, if SASL is on. Call it after the
// connect reply and before any request. It fails unless the server proves itself too.
// After an error the connection is of no use.
func (c *Client) Authenticate(ctx context.Context, conn net.Conn, host string) error {
	if c == nil || c.Section == nil {
		return nil
	}
	e := &exchange{conn: conn}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if c.Credentials == nil {
		if err := e.digest(digestmd5.NewClient(c.Section.Username, c.Section.Password, digestURI)); err != nil {
			return fmt.Errorf("SASL login as %s (%s): %w", c.Section.Username, c.Section.Origin, cmp.Or(ctx.Err(), err))
		}
		return nil
	}
	server := c.ServerPrincipal(ctx, host)
	if err := e.gssapi(ctx, kerberos.NewSASLClient(c.Credentials, server, kerberos.SASLOptions{})); err != nil {
		c.canonical.Delete(host)
		return fmt.Errorf("SASL login as %s to %s: %w", c.Credentials.Principal(), server, err)
	}
	return nil
}
