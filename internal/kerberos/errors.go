// Package kerberos is GSSAPI with Kerberos 5: credentials, contexts and the SASL
// mechanism. Principals are strings, such as "nn/host@REALM"; without a realm
// they are in the default one.
//
// gokrb5 supplies the message encodings and the keytab format. The rest is here because:
//   - its client cannot be cancelled, and tries KDCs one at a time;
//   - its configuration reader knows no includes;
//   - its ticket cache reader trusts the file's counts;
//   - its ciphers derive their keys anew for each message, and copy it;
//   - its GSSAPI and SPNEGO neither make an AP-REP nor seal a wrap token, and its replay cache has no bound.
package kerberos

import (
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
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

type failure struct {
	error
	cause error
}

func (f failure) Unwrap() []error { return []error{f.cause, f.error} }

// fail returns an error that matches cause without repeating its text.
func fail(cause error, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), cause}
}

// decode runs one of gokrb5's decoders. They can panic on bad input, and their
// errors can quote it, keys and all, so neither gets out.
func decode(what string, unmarshal func([]byte) error, data []byte) (err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = fail(ErrToken, "malformed Kerberos %s", what)
		}
	}()
	return unmarshal(data)
}

// refusal is a KRB-ERROR, from a KDC or a service.
type refusal struct{ messages.KRBError }

func (r *refusal) Error() string {
	if r.EText == "" {
		return errorcode.Lookup(r.ErrorCode)
	}
	return fmt.Sprintf("%s (%.200q)", errorcode.Lookup(r.ErrorCode), r.EText)
}

// asRefusal returns the KRB-ERROR in message, or nil if it is something else.
func asRefusal(message []byte) *refusal {
	const tag = 0x7e
	var r refusal
	if len(message) == 0 || message[0] != tag || decode("error", r.Unmarshal, message) != nil {
		return nil
	}
	return &r
}

// refusalCode returns the code of the KRB-ERROR behind err, or 0.
func refusalCode(err error) int32 {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.ErrorCode
	}
	return 0
}

func skewError(peer string, theirs time.Time) error {
	gap, side := time.Until(theirs), "ahead of"
	if gap < 0 {
		side = "behind"
	}
	return fail(ErrClockSkew, "clock skew too great: the clock of %s is %v %s this host's; synchronize both with NTP", peer, gap.Abs().Round(time.Second), side)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
