// Package kerberos is GSSAPI with Kerberos 5: credentials, contexts and the SASL mechanism.
// Principals are strings, such as "nn/host@REALM"; without a realm they are in the default one.
package kerberos

import (
	"context"
	"errors"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"go.uber.org/zap"
)

// Causes, for errors.Is. The text of each error has the details and the way out.
var (
	ErrKeytab         = errors.New("keytab")
	ErrNoTicket       = errors.New("no Kerberos ticket")
	ErrExpired        = errors.New("ticket expired")
	ErrUnreachable    = errors.New("KDC unreachable")
	ErrClockSkew      = errors.New("clock skew")
	ErrWrongPrincipal = errors.New("wrong principal")
	ErrReplay         = errors.New("replayed token")
	ErrToken          = errors.New("bad token")
	ErrProtection     = errors.New("no common protection level")
)

var errPending = errors.New("kerberos: not implemented")

// Config is krb5.conf.
type Config struct{ DefaultRealm string }

// LoadConfig reads path (java.security.krb5.conf), or if that is "" the files of KRB5_CONFIG, or /etc/krb5.conf.
func LoadConfig(path string) (*Config, error) { return nil, errPending }

// Qualify adds the realm to a principal that has none.
func (c *Config) Qualify(principal string) string { return principal }

// Name is a principal's parts. Host and Realm may be empty.
type Name struct{ Service, Host, Realm string }

// ParseName splits service[/host][@REALM].
func ParseName(principal string) (Name, error) { return Name{}, errPending }

func (n Name) String() string { return "" }

// ReplaceHost puts host, in lower case, in place of _HOST in service/_HOST[@REALM].
func ReplaceHost(principal, host string) string { return principal }

// Rules are auth_to_local rules.
type Rules struct{}

// ParseRules reads rules ("" is DEFAULT). Mechanism is "hadoop" (or "") or "mit".
func ParseRules(rules, mechanism, defaultRealm string) (*Rules, error) { return nil, errPending }

// ShortName returns the local user of a principal.
func (r *Rules) ShortName(principal string) (string, error) { return "", errPending }

// Credentials get and hold the tickets of one principal. They are safe for concurrent use.
type Credentials struct{}

// FromKeytab checks that keytab has keys for principal, and logs in and renews in the background until Close.
// It does not wait for the KDC. Log may be nil.
func FromKeytab(conf *Config, keytab, principal string, log *zap.Logger) (*Credentials, error) {
	return nil, errPending
}

// FromCache reads a ticket cache; "" is KRB5CCNAME, default_ccache_name or /tmp/krb5cc_UID.
func FromCache(conf *Config, name string) (*Credentials, error) { return nil, errPending }

// Principal returns the full name of the owner.
func (c *Credentials) Principal() string { return "" }

// KeepFresh has tickets for services fetched now, in the background, and renewed ahead of expiry.
func (c *Credentials) KeepFresh(services ...string) {}

// Check asks the KDC afresh for a login and for a ticket to each of services.
func (c *Credentials) Check(ctx context.Context, services ...string) error { return errPending }

// State returns when the login expires (zero if there is none), and why the last renewal failed, if it did.
func (c *Credentials) State() (expires time.Time, err error) { return time.Time{}, errPending }

// Client returns a gokrb5 client for colinmarc/hdfs that holds the login and tickets for services. Make one for each use.
func (c *Credentials) Client(ctx context.Context, services ...string) (*client.Client, error) {
	return nil, errPending
}

// Close stops the renewal.
func (c *Credentials) Close() {}

// Acceptor verifies clients with a keytab, which it reads again when it changes. It never needs the KDC.
// Share one among the connections of a server: it holds the replay cache.
type Acceptor struct{}

// NewAcceptor accepts tickets for any of principals. "*" is every one in the keytab, "HTTP/*" every one of that service.
func NewAcceptor(conf *Config, keytab string, principals ...string) (*Acceptor, error) {
	return nil, errPending
}

// Protection is a SASL quality of protection.
type Protection uint8

// The values are RFC 4752's bits.
const (
	Authentication Protection = 1
	Integrity      Protection = 2
	Privacy        Protection = 4
)

// String returns Hadoop's word for the level.
func (p Protection) String() string { return "" }

// SASLOptions adjust either side. The zero value is authentication alone.
type SASLOptions struct {
	// Protections are the levels allowed; a client takes the first that the server offers.
	Protections []Protection
	// MaxBuffer is the largest token that we ask the peer to send. The default is 65536, as in Java.
	MaxBuffer int
}

// SASLClient is the client of one GSSAPI exchange. It always authenticates the server.
type SASLClient struct{}

// NewSASLClient begins an exchange with service.
func NewSASLClient(credentials *Credentials, service string, options SASLOptions) *SASLClient {
	return nil
}

// Step answers a challenge; the first is nil. Send every response, even an empty one.
// Only the first step may need the KDC. After the third, Done is true.
func (c *SASLClient) Step(ctx context.Context, challenge []byte) ([]byte, error) {
	return nil, errPending
}

// Done reports that the server is authenticated, and that the last response has been returned.
func (c *SASLClient) Done() bool { return false }

// Refused is for when the server rejects the first token, as it does after a change of its key.
// It reports whether there is now another ticket, which is worth one more connection.
func (c *SASLClient) Refused(ctx context.Context) bool { return false }

// Layer returns the agreed protection, once Done.
func (c *SASLClient) Layer() *Layer { return nil }

// SASLServer is the server of one GSSAPI exchange.
type SASLServer struct{}

// NewSASLServer begins an exchange.
func NewSASLServer(acceptor *Acceptor, options SASLOptions) *SASLServer { return nil }

// Step takes a response and returns the next challenge, which is nil once Done. An error is final.
// An authorization id other than the client's own principal is refused.
func (s *SASLServer) Step(response []byte) ([]byte, error) { return nil, errPending }

// Done reports that the client is authenticated.
func (s *SASLServer) Done() bool { return false }

// Peer returns the client's full principal, once Done.
func (s *SASLServer) Peer() string { return "" }

// Layer returns the agreed protection, once Done.
func (s *SASLServer) Layer() *Layer { return nil }

// Layer protects messages under Integrity and Privacy. One goroutine may wrap
// while another unwraps. Tokens must be sent in the order in which they were wrapped.
type Layer struct{}

// Protection returns the agreed level. Under Authentication nothing is wrapped.
func (l *Layer) Protection() Protection { return 0 }

// MaxMessage is the longest message whose token fits the buffer that the peer named. Wrap does not enforce it.
func (l *Layer) MaxMessage() int { return 0 }

// WrappedLen returns the length of the token for a message of n bytes.
func (l *Layer) WrappedLen(n int) int { return 0 }

// Wrap appends to dst the token for message, which must not overlap dst. It allocates only to grow dst.
func (l *Layer) Wrap(dst, message []byte) []byte { return nil }

// Unwrap verifies token in place and returns the part of it that is the message.
// It refuses a token out of sequence, and an unsealed one under Privacy.
func (l *Layer) Unwrap(token []byte) ([]byte, error) { return nil, errPending }
