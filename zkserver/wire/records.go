package wire

// RequestHeader starts every request after the handshake.
type RequestHeader struct {
	Xid int32
	Op  Op
}

// Append encodes the record.
func (r RequestHeader) Append(b []byte) []byte {
	b = AppendInt32(b, r.Xid)
	return AppendInt32(b, int32(r.Op))
}

// Decode reads the record.
func (r *RequestHeader) Decode(d *Decoder) {
	r.Xid = d.Int32()
	r.Op = Op(d.Int32())
}

// ReplyHeader starts every reply and event. A body follows only if Err is OK.
type ReplyHeader struct {
	Xid  int32
	Zxid int64
	Err  Code
}

// Append encodes the record.
func (r ReplyHeader) Append(b []byte) []byte {
	b = AppendInt32(b, r.Xid)
	b = AppendInt64(b, r.Zxid)
	return AppendInt32(b, int32(r.Err))
}

// Decode reads the record.
func (r *ReplyHeader) Decode(d *Decoder) {
	r.Xid = d.Int32()
	r.Zxid = d.Int64()
	r.Err = Code(d.Int32())
}

// Stat is a node's metadata as clients see it.
type Stat struct {
	Czxid          int64
	Mzxid          int64
	Ctime          int64
	Mtime          int64
	Version        int32
	Cversion       int32
	Aversion       int32
	EphemeralOwner int64
	DataLength     int32
	NumChildren    int32
	Pzxid          int64
}

// Append encodes the record.
func (r Stat) Append(b []byte) []byte {
	b = AppendInt64(b, r.Czxid)
	b = AppendInt64(b, r.Mzxid)
	b = AppendInt64(b, r.Ctime)
	b = AppendInt64(b, r.Mtime)
	b = AppendInt32(b, r.Version)
	b = AppendInt32(b, r.Cversion)
	b = AppendInt32(b, r.Aversion)
	b = AppendInt64(b, r.EphemeralOwner)
	b = AppendInt32(b, r.DataLength)
	b = AppendInt32(b, r.NumChildren)
	return AppendInt64(b, r.Pzxid)
}

// Decode reads the record.
func (r *Stat) Decode(d *Decoder) {
	r.Czxid = d.Int64()
	r.Mzxid = d.Int64()
	r.Ctime = d.Int64()
	r.Mtime = d.Int64()
	r.Version = d.Int32()
	r.Cversion = d.Int32()
	r.Aversion = d.Int32()
	r.EphemeralOwner = d.Int64()
	r.DataLength = d.Int32()
	r.NumChildren = d.Int32()
	r.Pzxid = d.Int64()
}

// ACL grants permissions to one identity.
type ACL struct {
	Perms  Perm
	Scheme string
	ID     string
}

// Append encodes the record.
func (r ACL) Append(b []byte) []byte {
	b = AppendInt32(b, int32(r.Perms))
	b = AppendString(b, r.Scheme)
	return AppendString(b, r.ID)
}

// Decode reads the record.
func (r *ACL) Decode(d *Decoder) {
	r.Perms = Perm(d.Int32())
	r.Scheme = d.Text()
	r.ID = d.Text()
}

// WatcherEvent is the body of a notification.
type WatcherEvent struct {
	Type  EventType
	State int32
	Path  string
}

// Append encodes the record.
func (r WatcherEvent) Append(b []byte) []byte {
	b = AppendInt32(b, int32(r.Type))
	b = AppendInt32(b, r.State)
	return AppendString(b, r.Path)
}

// Decode reads the record.
func (r *WatcherEvent) Decode(d *Decoder) {
	r.Type = EventType(d.Int32())
	r.State = d.Int32()
	r.Path = d.Text()
}

// MultiHeader precedes each part of a multi, and ends the list.
type MultiHeader struct {
	Op   Op
	Done bool
	Err  Code
}

// Append encodes the record.
func (r MultiHeader) Append(b []byte) []byte {
	b = AppendInt32(b, int32(r.Op))
	b = AppendBool(b, r.Done)
	return AppendInt32(b, int32(r.Err))
}

// Decode reads the record.
func (r *MultiHeader) Decode(d *Decoder) {
	r.Op = Op(d.Int32())
	r.Done = d.Bool()
	r.Err = Code(d.Int32())
}

// MultiEnd ends the parts of a multi, in requests and replies.
var MultiEnd = MultiHeader{Op: OpError, Done: true, Err: -1}

// OpenACL returns the list that lets anyone do anything.
func OpenACL() []ACL { return []ACL{{Perms: PermAll, Scheme: "world", ID: "anyone"}} }

// AppendACLs appends a vector of ACLs.
func AppendACLs(b []byte, v []ACL) []byte {
	b = AppendInt32(b, int32(len(v)))
	for _, a := range v {
		b = a.Append(b)
	}
	return b
}

// ACLs reads a vector of ACLs.
func (d *Decoder) ACLs() []ACL {
	v := make([]ACL, d.Count(12))
	for i := range v {
		v[i].Decode(d)
	}
	return v
}

// RawACLs consumes a vector of ACLs and returns it still encoded.
func (d *Decoder) RawACLs() []byte {
	start := d.rest
	for range d.Count(12) {
		d.Int32()
		d.Buffer()
		d.Buffer()
	}
	if d.failed {
		return nil
	}
	return start[:len(start)-len(d.rest)]
}
