package kerberos

import (
	"context"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Initiator is the client's side of a context that has been offered to a service.
type Initiator struct {
	credentials   *Credentials
	ticket        *ticket
	authenticator types.Authenticator
}

// Initiate returns a first token for service, which asks for mutual authentication.
func (c *Credentials) Initiate(ctx context.Context, service string) (*Initiator, []byte, error) {
	t, err := c.ticket(ctx, c.qualify(service))
	if err != nil {
		return nil, nil, err
	}
	checksum := make([]byte, gssChecksumSize)
	checksum[0], checksum[gssFlagsAt] = 16, flagMutual|flagsProtected // the size of the bindings, and the flags, little-endian
	i := &Initiator{c, t, newAuthenticator(c.principal, types.Checksum{CksumType: gssChecksum, Checksum: checksum})}
	i.authenticator.SubKey, i.authenticator.SeqNumber = t.session.randomKey().wire(), int64(random30())
	request, err := t.present(i.authenticator, keyusage.AP_REQ_AUTHENTICATOR, flags.APOptionMutualRequired)
	if err != nil {
		return nil, nil, err
	}
	return i, frame(requestToken, request), nil
}

// Refused is for when the service rejects the token, as it does after a change of its key.
// It reports whether there is now another ticket, which is worth one more try.
func (i *Initiator) Refused(ctx context.Context) bool { return i.credentials.replace(ctx, i.ticket) }

// Finish checks that reply comes from the service, and returns the context's layer, at Integrity.
func (i *Initiator) Finish(reply []byte) (*Layer, error) {
	service := i.ticket.service()
	kind, message, err := unframe(reply)
	if err != nil {
		return nil, fmt.Errorf("%s did not prove its identity: %w", service, err)
	}
	if r := asRefusal(message); kind == errorToken && r != nil {
		if r.ErrorCode == errorcode.KRB_AP_ERR_SKEW {
			return nil, skewError(service, r.STime)
		}
		return nil, fmt.Errorf("%s refuses our ticket: %w", service, r)
	}
	var outer messages.APRep
	var part messages.EncAPRepPart
	if err := decode("reply", outer.Unmarshal, message); err != nil {
		return nil, err
	}
	plain, ok := i.ticket.session.decrypt(keyusage.AP_REP_ENCPART, outer.EncPart)
	if !ok || kind != replyToken || decode("reply", part.Unmarshal, plain) != nil {
		return nil, fail(ErrWrongPrincipal, "the peer did not prove that it is %s", service)
	}
	if !part.CTime.Equal(i.authenticator.CTime) || part.Cusec != i.authenticator.Cusec {
		return nil, fail(ErrReplay, "the peer's proof that it is %s belongs to another connection", service)
	}
	subkey, tokenFlags := i.authenticator.SubKey, byte(0)
	if len(part.Subkey.KeyValue) > 0 {
		subkey, tokenFlags = part.Subkey, acceptorSubkey
	}
	k, err := newKey(subkey)
	if err != nil {
		return nil, err
	}
	return newLayer(k, tokenFlags, uint32(i.authenticator.SeqNumber), uint32(part.SequenceNumber)), nil
}
