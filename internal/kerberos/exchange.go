package kerberos

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	maxRealmHops = 10
	// maxLoginKeys bounds the wrong keys in one login, since a KDC may count them towards a lockout.
	maxLoginKeys = 3
)

// ticket is never changed once it is made.
type ticket struct {
	messages.Ticket
	session key
	expires time.Time
}

func (t *ticket) service() string { return fromWire(t.SName.NameString, t.Realm) }

func (t *ticket) valid() bool { return t != nil && time.Now().Before(t.expires) }

// random30 suits nonces and first sequence numbers: some peers read them as signed, and 0 is not encoded.
func random30() uint32 {
	var b [4]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint32(b[:])>>2 | 1
}

func newAuthenticator(client string, checksum types.Checksum) types.Authenticator {
	name, realm := toWire(client)
	now := time.Now().UTC()
	return types.Authenticator{AVNO: iana.PVNO, CRealm: realm, CName: name, Cksum: checksum, CTime: now.Truncate(time.Second), Cusec: now.Nanosecond() / 1000}
}

// present returns an AP-REQ.
func (t *ticket) present(authenticator types.Authenticator, usage uint32, options ...int) ([]byte, error) {
	plain, err := authenticator.Marshal()
	if err != nil {
		return nil, err
	}
	request := messages.APReq{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REQ, APOptions: types.NewKrbFlags(),
		Ticket: t.Ticket, EncryptedAuthenticator: t.session.encrypt(usage, plain)}
	types.SetFlags(&request.APOptions, options)
	return request.Marshal()
}

func (c *Config) newRequest(kind int, service string, enctypes []int32) messages.KDCReqFields {
	name, realm := toWire(service)
	return messages.KDCReqFields{PVNO: iana.PVNO, MsgType: kind, ReqBody: messages.KDCReqBody{
		KDCOptions: types.NewKrbFlags(), Realm: realm, SName: name, Nonce: int(random30()), EType: enctypes,
		// A short life must not end before it begins by the KDC's clock.
		Till: time.Now().UTC().Add(max(c.ticketLifetime, 2*c.clockSkew)),
	}}
}

// granted checks the decrypted part of a KDC's reply, and returns the ticket.
func (c *Config) granted(request messages.KDCReqFields, reply messages.KDCRepFields, plain []byte) (*ticket, error) {
	var part messages.EncKDCRepPart
	if err := decode("reply from the KDC", part.Unmarshal, plain); err != nil {
		return nil, err
	}
	t := &ticket{Ticket: reply.Ticket}
	if part.Nonce != request.ReqBody.Nonce || t.service() == "" || t.service() != fromWire(part.SName.NameString, part.SRealm) {
		return nil, fail(ErrToken, "the KDC's reply does not answer our request")
	}
	issued := cmp.Or(part.StartTime, part.AuthTime)
	offset := time.Since(issued)
	if offset.Abs() > c.clockSkew+kdcTimeout {
		return nil, skewError("the KDC", issued)
	}
	// By our own clock, where that differs by more than the KDC's rounding.
	t.expires = part.EndTime.Add(offset.Truncate(2 * time.Second))
	var err error
	t.session, err = newKey(part.Key)
	return t, err
}

// login is the AS exchange. It tries the newest key first.
func (c *Config) login(ctx context.Context, client string, file *keytabFile) (*ticket, error) {
	keys, fileErr := file.keys()
	var enctypes []int32
	for _, e := range keys {
		if slices.Contains(c.loginTypes, e.id) && !slices.Contains(enctypes, e.id) {
			enctypes = append(enctypes, e.id)
		}
	}
	if len(enctypes) == 0 {
		return nil, fail(ErrKeytab, "the keytab %s has no key for %s that default_tkt_enctypes in %s allows", file.path, client, c.source)
	}
	slices.SortFunc(enctypes, func(a, b int32) int { return slices.Index(c.loginTypes, a) - slices.Index(c.loginTypes, b) })

	t, err := c.loginWith(ctx, client, enctypes, keys, nil)
	if r, ok := errors.AsType[*refusal](err); ok && r.ErrorCode == errorcode.KDC_ERR_PREAUTH_REQUIRED {
		wanted := preauthEnctypes(r.EData)
		var tried []uint32
		err = errWrongKey
		for _, e := range keys {
			// One key of each version; a key that has left the file may share its version with the one that replaced it.
			if len(wanted) > 0 && !slices.Contains(wanted, e.id) || !slices.Contains(enctypes, e.id) || slices.Contains(tried, e.version) && e.retired.IsZero() {
				continue
			}
			tried = append(tried, e.version)
			if t, err = c.loginWith(ctx, client, enctypes, keys, &e.key); !isWrongKey(err) || len(tried) == maxLoginKeys {
				break
			}
		}
	}
	granting := grantingService(realmOf(client), realmOf(client))
	switch {
	case isWrongKey(err) && fileErr != nil:
		return nil, fileErr
	case isWrongKey(err):
		return nil, fail(ErrKeytab, "the KDC does not accept the keys for %s in the keytab %s (kvno %v): the keytab is stale; compare with `kvno %[1]s`, and install the current one", client, file.path, versions(keys, client))
	case err != nil:
		return nil, explain(err, client, granting)
	case t.service() != granting: // the request has no checksum, so it may have been changed on the way
		return nil, fail(ErrToken, "the KDC answered the login of %s with a ticket for %s, not %s; check how the realm is spelt", client, t.service(), granting)
	}
	return t, nil
}

var errWrongKey = errors.New("wrong key")

func isWrongKey(err error) bool {
	code := refusalCode(err)
	return errors.Is(err, errWrongKey) || code == errorcode.KDC_ERR_PREAUTH_FAILED || code == errorcode.KRB_AP_ERR_BAD_INTEGRITY
}

// preauthEnctypes returns the types of the client's keys that the KDC names in asking for pre-authentication.
func preauthEnctypes(data []byte) (ids []int32) {
	var methods types.PADataSequence
	_ = decode("hint", methods.Unmarshal, data) // without a hint, any key is tried
	for _, method := range methods {
		var info types.ETypeInfo2
		if method.PADataType == patype.PA_ETYPE_INFO2 && decode("hint", info.Unmarshal, method.PADataValue) == nil {
			for _, entry := range info {
				ids = append(ids, entry.EType)
			}
		}
	}
	return ids
}

func (c *Config) loginWith(ctx context.Context, client string, enctypes []int32, keys []keytabEntry, preauth *key) (*ticket, error) {
	name, realm := toWire(client)
	request := messages.ASReq{KDCReqFields: c.newRequest(msgtype.KRB_AS_REQ, grantingService(realm, realm), enctypes)}
	request.ReqBody.CName = name
	if preauth != nil {
		now, err := types.GetPAEncTSEncAsnMarshalled()
		if err != nil {
			return nil, err
		}
		encrypted := preauth.encrypt(keyusage.AS_REQ_PA_ENC_TIMESTAMP, now)
		proof, err := encrypted.Marshal()
		if err != nil {
			return nil, err
		}
		request.PAData = types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: proof}}
	}
	var reply messages.ASRep
	if err := c.call(ctx, realm, request.Marshal, reply.Unmarshal); err != nil {
		return nil, err
	}
	for _, e := range keys {
		if plain, ok := e.decrypt(keyusage.AS_REP_ENCPART, reply.EncPart); ok {
			return c.granted(request.KDCReqFields, reply.KDCRepFields, plain)
		}
	}
	return nil, errWrongKey
}

func (c *Config) call(ctx context.Context, realm string, marshal func() ([]byte, error), unmarshal func([]byte) error) error {
	request, err := marshal()
	if err != nil {
		return err
	}
	reply, err := c.ask(ctx, realm, request)
	if err != nil {
		return err
	}
	return decode("reply from the KDC", unmarshal, reply)
}

// serviceTicket gets a ticket from the KDC of the service's realm, by way of those that lead there.
func (c *Config) serviceTicket(ctx context.Context, client string, granting *ticket, service string) (*ticket, error) {
	at, target := realmOf(client), realmOf(service)
	path := c.realmsBetween(at, target)
	for hops := 0; at != target; hops++ {
		next := target
		if i := slices.Index(path, at) + 1; i < len(path) {
			next = path[i]
		}
		t, err := c.grant(ctx, client, granting, grantingService(next, at))
		if refusalCode(err) == errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN || err == nil && (hops == maxRealmHops || len(t.SName.NameString) != 2 || t.SName.NameString[0] != "krbtgt") {
			return nil, fail(ErrWrongPrincipal, "no trust leads from the realm %s to that of %s; check the name, and [capaths] in %s", at, service, c.source)
		} else if err != nil {
			return nil, explain(err, client, service)
		}
		granting, at = t, t.SName.NameString[1] // the KDC may send us to a realm on the way
	}
	t, err := c.grant(ctx, client, granting, service)
	if err != nil {
		return nil, explain(err, client, service)
	}
	if t.service() != service {
		return nil, fail(ErrWrongPrincipal, "the KDC answered a request for %s with a ticket for %s; name the service with its own realm", service, t.service())
	}
	return t, nil
}

// grant is one TGS exchange.
func (c *Config) grant(ctx context.Context, client string, granting *ticket, service string) (*ticket, error) {
	request := messages.TGSReq{KDCReqFields: c.newRequest(msgtype.KRB_TGS_REQ, service, c.serviceTypes)}
	body, err := request.ReqBody.Marshal()
	if err != nil {
		return nil, err
	}
	checksum := types.Checksum{CksumType: granting.session.checksumID,
		Checksum: granting.session.suite(keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR_CHKSUM).checksum(body, nil)}
	proof, err := granting.present(newAuthenticator(client, checksum), keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR)
	if err != nil {
		return nil, err
	}
	request.PAData = types.PADataSequence{{PADataType: patype.PA_TGS_REQ, PADataValue: proof}}
	var reply messages.TGSRep
	if err := c.call(ctx, realmOf(service), request.Marshal, reply.Unmarshal); err != nil {
		return nil, err
	}
	plain, ok := granting.session.decrypt(keyusage.TGS_REP_ENCPART_SESSION_KEY, reply.EncPart)
	if !ok {
		return nil, fail(ErrToken, "the KDC's reply cannot be decrypted")
	}
	return c.granted(request.KDCReqFields, reply.KDCRepFields, plain)
}

// explain puts a KDC's refusal in an operator's words.
func explain(err error, client, service string) error {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return err
	}
	switch r.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN:
		return fail(ErrWrongPrincipal, "the KDC does not know the principal %s; correct the name, or add it", client)
	case errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN:
		return fail(ErrWrongPrincipal, "the KDC does not know the service principal %s; check the configured principal and the host's name in DNS", service)
	case errorcode.KRB_AP_ERR_SKEW, errorcode.KDC_ERR_NEVER_VALID, errorcode.KRB_AP_ERR_TKT_NYV:
		return skewError("the KDC", r.STime)
	case errorcode.KRB_AP_ERR_TKT_EXPIRED:
		return fail(ErrExpired, "the KDC says that the login of %s has expired; run kinit: %w", client, r)
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		return fmt.Errorf("%s and %s have no permitted AES encryption type in common; give both AES keys: %w", client, service, r)
	}
	return fmt.Errorf("the KDC refuses %s a ticket for %s: %w", client, service, r)
}
