package tree

import (
	"understudy/zkserver/acl"
	"understudy/zkserver/wire"
)

// Header starts every transaction. The body that follows depends on Op:
//
//	create, create2     path, data, ACLs, bool ephemeral, parent's new cversion
//	createContainer     path, data, ACLs, parent's new cversion
//	createTTL           the same, then long TTL
//	delete(Container)   path
//	setData, reconfig   path, data, new version
//	setACL              path, ACLs, new aversion
//	check               path, version (only inside a multi)
//	multi               vector of (int op, buffer body)
//	createSession       int timeout, then our verifierTag and Verifier
//	closeSession        nothing, or Java's vector of paths
//	error               int code
//
// Java may add a digest after the body, which we ignore.
type Header struct {
	Session    int64
	Cxid       int32
	Zxid       int64
	TimeMillis int64
	Op         wire.Op
}

// Append encodes the header.
func (h Header) Append(b []byte) []byte {
	b = wire.AppendInt64(b, h.Session)
	b = wire.AppendInt32(b, h.Cxid)
	b = wire.AppendInt64(b, h.Zxid)
	b = wire.AppendInt64(b, h.TimeMillis)
	return wire.AppendInt32(b, int32(h.Op))
}

// Decode reads the header.
func (h *Header) Decode(d *wire.Decoder) {
	*h = Header{Session: d.Int64(), Cxid: d.Int32(), Zxid: d.Int64(), TimeMillis: d.Int64(), Op: wire.Op(d.Int32())}
}

// ConfigOf returns the membership text that txn installs, if it is a reconfig.
func ConfigOf(txn []byte) (text []byte, ok bool) {
	var h Header
	d := wire.NewDecoder(txn)
	if h.Decode(d); h.Op != wire.OpReconfig {
		return nil, false
	}
	d.Buffer()
	text = d.Buffer()
	return text, d.Err() == nil
}

// Request is a write on its way to the leader.
type Request struct {
	Session int64
	// Attachment is the Session.Attachment under which the client sent it. The
	// leader drops a request from before a move. 0 skips that check.
	Attachment int64
	Cxid       int32
	Op         wire.Op
	Identities acl.Identities
	// Body is the client's record, a SessionRequest for createSession, or a
	// wire.PathRequest for deleteContainer.
	Body []byte
}

// Size returns the number of bytes that Append adds.
func (r Request) Size() int { return 8 + 8 + 4 + 4 + 4 + len(r.Identities) + len(r.Body) }

// Append encodes the request.
func (r Request) Append(b []byte) []byte {
	b = wire.AppendInt64(b, r.Session)
	b = wire.AppendInt64(b, r.Attachment)
	b = wire.AppendInt32(b, r.Cxid)
	b = wire.AppendInt32(b, int32(r.Op))
	b = wire.AppendBuffer(b, r.Identities)
	return append(b, r.Body...)
}

// Decode reads the request, which then aliases d's input.
func (r *Request) Decode(d *wire.Decoder) {
	*r = Request{Session: d.Int64(), Attachment: d.Int64(), Cxid: d.Int32(), Op: wire.Op(d.Int32()), Identities: d.Buffer()}
	r.Body = d.Bytes(d.Len())
}

// SessionRequest opens a session, or binds a live one to a new connection.
// The member that sends a Resume has checked the password.
type SessionRequest struct {
	TimeoutMillis int32
	Resume        bool
	Verifier      Verifier
}

// Append encodes the request.
func (r SessionRequest) Append(b []byte) []byte {
	return append(wire.AppendBool(wire.AppendInt32(b, r.TimeoutMillis), r.Resume), r.Verifier[:]...)
}

// Decode reads the request.
func (r *SessionRequest) Decode(d *wire.Decoder) {
	r.TimeoutMillis, r.Resume = d.Int32(), d.Bool()
	copy(r.Verifier[:], d.Bytes(len(r.Verifier)))
}
