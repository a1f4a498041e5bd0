package kerberos

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Acceptor verifies clients with a keytab, which it reads again when it changes. It never needs the KDC.
// Share one among the connections of a server: it holds the replay cache.
type Acceptor struct {
	conf    *Config
	keytab  *keytabFile
	replays *replayCache
}

// NewAcceptor accepts tickets for any of principals. "*" is every one in the keytab, "HTTP/*" every one of that service.
func NewAcceptor(conf *Config, keytab string, principals ...string) (*Acceptor, error) {
	file, err := openKeytab(conf, keytab, principals)
	if err != nil {
		return nil, err
	}
	return &Acceptor{conf, file, newReplayCache(conf.clockSkew, maxRemembered)}, nil
}

// Accepted is the service's side of an established context.
type Accepted struct {
	// Peer is the client's full principal.
	Peer string
	// Reply proves our identity. It is nil unless the client asked for that.
	Reply []byte

	layer *Layer
}

// Accept verifies a client's first token, on which alone the caller may act.
func (a *Acceptor) Accept(token []byte) (*Accepted, error) { return a.accept(token, false) }

// accept is told by confirming that the caller trusts nobody until it has unwrapped a message from them.
func (a *Acceptor) accept(token []byte, confirming bool) (*Accepted, error) {
	kind, message, err := unframe(token)
	if err != nil {
		return nil, err
	}
	var request messages.APReq
	if kind != requestToken || decode("request", request.Unmarshal, message) != nil {
		return nil, fail(ErrToken, "malformed Kerberos request")
	}
	peer, session, err := a.verifyTicket(request.Ticket)
	if err != nil {
		return nil, err
	}
	var authenticator types.Authenticator
	plain, ok := session.decrypt(keyusage.AP_REQ_AUTHENTICATOR, request.EncryptedAuthenticator)
	if !ok || decode("authenticator", authenticator.Unmarshal, plain) != nil || fromWire(authenticator.CName.NameString, authenticator.CRealm) != peer {
		return nil, fail(ErrToken, "the client has a ticket of %s, but did not prove that it owns it", peer)
	}
	checksum := authenticator.Cksum
	if checksum.CksumType != gssChecksum || len(checksum.Checksum) < gssChecksumSize {
		return nil, fail(ErrToken, "the token of %s was not made for GSSAPI", peer)
	}
	sent := authenticator.CTime.Add(time.Duration(authenticator.Cusec) * time.Microsecond)
	if time.Since(sent).Abs() > a.conf.clockSkew {
		return nil, skewError(peer, sent)
	}
	// Our reply has a new key, so a recording of a mutual exchange cannot pass the confirmation.
	mutual := checksum.Checksum[gssFlagsAt]&flagMutual != 0
	if err := a.replays.admit(peer, sent, request.EncryptedAuthenticator.Cipher, mutual && confirming); err != nil {
		return nil, err
	}

	k, theirs := session, uint32(authenticator.SeqNumber)
	if len(authenticator.SubKey.KeyValue) > 0 {
		if k, err = a.permittedKey(peer, authenticator.SubKey); err != nil {
			return nil, err
		}
	}
	if !mutual {
		return &Accepted{Peer: peer, layer: newLayer(k, sentByAcceptor, theirs, theirs)}, nil
	}
	k, ours := k.randomKey(), random30()
	reply, err := marshalReply(session, messages.EncAPRepPart{CTime: authenticator.CTime, Cusec: authenticator.Cusec, Subkey: k.wire(), SequenceNumber: int64(ours)})
	if err != nil {
		return nil, err
	}
	return &Accepted{peer, frame(replyToken, reply), newLayer(k, sentByAcceptor|acceptorSubkey, ours, theirs)}, nil
}

func (a *Acceptor) verifyTicket(t messages.Ticket) (peer string, session key, err error) {
	plain, err := a.decryptTicket(t)
	if err != nil {
		return "", key{}, err
	}
	var part messages.EncTicketPart
	if err := decode("ticket", part.Unmarshal, plain); err != nil {
		return "", key{}, err
	}
	peer = fromWire(part.CName.NameString, part.CRealm)
	switch start := cmp.Or(part.StartTime, part.AuthTime); {
	case peer == "" || strings.HasPrefix(peer, "WELLKNOWN/"):
		err = fail(ErrWrongPrincipal, "the client %.200q is anonymous, or has a name that could be mistaken for another", part.CName.NameString)
	case part.Flags.At(flags.Invalid) != 0:
		err = fail(ErrToken, "the ticket of %s is postdated, and has not been validated", peer)
	case time.Until(start) > a.conf.clockSkew:
		err = skewError("the KDC of "+peer, start)
	case time.Since(part.EndTime) > a.conf.clockSkew:
		err = fail(ErrExpired, "the ticket of %s expired at %s, and it is now %s here; it must log in again", peer, stamp(part.EndTime), stamp(time.Now()))
	case part.Flags.At(flags.TransitedPolicyChecked) == 0 && !a.conf.allowsTransit(part.CRealm, t.Realm, string(part.Transited.Contents)):
		err = fail(ErrWrongPrincipal, "the ticket of %s came by way of the realms %.200q, which the KDC has not vouched for; if they are to be trusted, list them under [capaths] in %s",
			peer, part.Transited.Contents, a.conf.source)
	default:
		session, err = a.permittedKey(peer, part.Key)
	}
	return peer, session, err
}

func (a *Acceptor) permittedKey(peer string, offered types.EncryptionKey) (key, error) {
	k, err := newKey(offered)
	if err == nil && !slices.Contains(a.conf.permitted, k.id) {
		return key{}, fail(ErrToken, "%s uses a key of %s, which permitted_enctypes in %s leaves out", peer, enctypeName(k.id), a.conf.source)
	}
	return k, err
}

func (a *Acceptor) decryptTicket(t messages.Ticket) ([]byte, error) {
	service := fromWire(t.SName.NameString, t.Realm)
	if service == "" || !a.keytab.covers(service) {
		return nil, fail(ErrWrongPrincipal, "the client presented a ticket for %.200q, but this service is %s; check the principal that it is configured with, and this host's name in DNS",
			service, strings.Join(a.keytab.patterns, " or "))
	}
	keys, fileErr := a.keytab.keys()
	// Any version is tried: tools that write keytabs from passwords often number the keys wrongly.
	// A retired key is not: whoever has it can forge any client's ticket, and taking it out is how it is revoked.
	for _, e := range keys {
		if e.principal == service && e.retired.IsZero() {
			if plain, ok := e.decrypt(keyusage.KDC_REP_TICKET, t.EncPart); ok {
				return plain, nil
			}
		}
	}
	if fileErr != nil {
		return nil, fileErr
	}
	return nil, fail(ErrKeytab, "no key in the keytab %s opens the client's ticket for %.200q (kvno %d, %s); it has kvno %v: install the current keytab if this one is stale, or else have the client log in again",
		a.keytab.path, service, t.EncPart.KVNO, enctypeName(t.EncPart.EType), versions(keys, service))
}

// marshalReply returns an AP-REP, which gokrb5 can only read.
func marshalReply(session key, part messages.EncAPRepPart) ([]byte, error) {
	plain, err := asn1.Marshal(part)
	if err != nil {
		return nil, err
	}
	reply, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP,
		EncPart: session.encrypt(keyusage.AP_REP_ENCPART, asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart))})
	return asn1tools.AddASNAppTag(reply, asnAppTag.APREP), err
}
