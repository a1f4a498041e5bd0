package replica

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"understudy/internal/digestmd5"
	"understudy/internal/jaas"
	"understudy/internal/kerberos"
	"understudy/internal/zkauth"
)

// A dialer that authenticates sends "UZSA". Tokens then go back and forth, each
// after its 32-bit length, and a length of -1 is a refusal. The JAAS sections
// decide the mechanism. Either names the member dialled, so that whoever has taken
// over its address cannot pass the exchange on to another.
const (
	saslMagic   = "UZSA"
	refusal     = 1<<32 - 1
	digestRealm = "zk-quorum-sasl-md5"
)

var (
	errRefused = errors.New("it refuses our credentials, or lacks quorum.auth.enableSasl; its log says which")
	gssOptions = kerberos.SASLOptions{Protections: []kerberos.Protection{kerberos.Integrity}}
)

func memberURI(id int64) string { return fmt.Sprint("zookeeper-quorum/server.", id) }

func (g *guard) logIn(properties map[string]string, log *zap.Logger) error {
	switch {
	case (g.Learner.Kerberos == nil) != (g.Server.Kerberos == nil):
		return fmt.Errorf("%s and %s must both use Kerberos, or both passwords", g.Learner.Origin, g.Server.Origin)
	case g.Learner.Kerberos == nil && g.Learner.Username == "":
		return fmt.Errorf("%s: it needs a username and a password", g.Learner.Origin)
	case g.Learner.Kerberos == nil && len(g.Server.Users) == 0:
		return fmt.Errorf("%s: it needs a user_NAME entry for the members' password", g.Server.Origin)
	case g.Learner.Kerberos == nil:
		return nil
	}
	conf, err := zkauth.KerberosConfig(properties)
	if err != nil {
		return err
	}
	if g.acceptor, err = zkauth.Acceptor(g.Server, conf); err != nil {
		return err
	}
	if g.credentials, err = zkauth.Login(g.Learner, properties, log); err != nil {
		return err
	}
	for _, section := range []jaas.Section{g.Learner, g.Server} {
		name, _ := kerberos.ParseName(conf.Qualify(cmp.Or(section.Kerberos.Principal, g.credentials.Principal()))) // both have been accepted above
		g.own = append(g.own, name)
	}
	return nil
}

// expect has a ticket kept ready for a member, so that a link to it comes back without the KDC.
func (g *guard) expect(host string) {
	if g.credentials != nil && g.LearnerRequireSASL {
		g.credentials.KeepFresh(kerberos.ReplaceHost(g.ServicePrincipal, host))
	}
}

func writeToken(w io.Writer, token []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...))
	return err
}

func readToken(r io.Reader) ([]byte, error) {
	var size uint32
	switch err := binary.Read(r, binary.BigEndian, &size); {
	case err != nil:
		return nil, err
	case size == refusal:
		return nil, errRefused
	case size > kerberos.MaxToken:
		return nil, fmt.Errorf("it sent a token of %d bytes", size)
	}
	token := make([]byte, size)
	_, err := io.ReadFull(r, token)
	return token, err
}

func roundTrip(c io.ReadWriter, token []byte) ([]byte, error) {
	if err := writeToken(c, token); err != nil {
		return nil, err
	}
	return readToken(c)
}

func (g *guard) offerSASL(ctx context.Context, c *channel, peer int64, host string) error {
	if _, err := io.WriteString(c, saslMagic); err != nil {
		return err
	}
	var challenge []byte
	if g.credentials == nil {
		for client := digestmd5.NewClient(g.Learner.Username, g.Learner.Password, memberURI(peer)); ; {
			response, done, err := client.Step(challenge)
			if done || err != nil {
				return err
			}
			if challenge, err = roundTrip(c, response); err != nil {
				return err
			}
		}
	}
	service := kerberos.ReplaceHost(g.ServicePrincipal, host)
	client := kerberos.NewSASLClient(g.credentials, service, gssOptions)
	for !client.Done() {
		response, err := client.Step(ctx, challenge)
		if err == nil {
			challenge, err = roundTrip(c, response)
		}
		if errors.Is(err, errRefused) {
			client.Refused(ctx) // the next dial has the new ticket, if there is one
		}
		if err != nil {
			return fmt.Errorf("as %s to %s: %w", g.credentials.Principal(), service, err)
		}
	}
	return writeToken(c, client.Layer().Wrap(nil, []byte(memberURI(peer))))
}

func (g *guard) answerSASL(c *channel) error {
	// The token is read even if it is of no use: closing with input unread could lose the refusal.
	response, err := readToken(c)
	switch {
	case err != nil:
	case !g.SASL:
		err = errors.New("it authenticates, but quorum.auth.enableSasl is not set here")
	case g.acceptor == nil:
		err = g.answerDigest(c, response)
	default:
		err = g.answerKerberos(c, response)
	}
	if err != nil {
		_ = binary.Write(c, binary.BigEndian, uint32(refusal))
	}
	return err
}

func (g *guard) answerDigest(c *channel, response []byte) error {
	for server := digestmd5.NewServer(digestRealm, memberURI(g.self), g.Server.Users); ; {
		challenge, done, err := server.Step(response)
		if err != nil {
			return fmt.Errorf("%s: %w", g.Server.Origin, err)
		}
		if done {
			return writeToken(c, challenge)
		}
		if response, err = roundTrip(c, challenge); err != nil {
			return err
		}
	}
}

func (g *guard) answerKerberos(c *channel, response []byte) error {
	server := kerberos.NewSASLServer(g.acceptor, gssOptions)
	for !server.Done() {
		challenge, err := server.Step(response)
		if err != nil {
			return err
		}
		if response, err = roundTrip(c, challenge); err != nil {
			return err
		}
	}
	dialled, err := server.Layer().Unwrap(response)
	if err == nil && string(dialled) != memberURI(g.self) {
		err = fmt.Errorf("%s meant to reach %.60q, and this is server.%d; check myid and the server lines", server.Peer(), dialled, g.self)
	}
	c.principal = server.Peer()
	return err
}
