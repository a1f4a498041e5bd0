package wire

// ConnectRequest is the first frame that a client sends. It has no header.
type ConnectRequest struct {
	Protocol      int32
	LastZxidSeen  int64
	TimeoutMillis int32
	SessionID     int64 // 0 asks for a new session
	Password      []byte
	HasReadOnly   bool // whether the optional last field is present
	ReadOnly      bool
}

// Append encodes the record.
func (r ConnectRequest) Append(b []byte) []byte {
	b = AppendInt32(b, r.Protocol)
	b = AppendInt64(b, r.LastZxidSeen)
	b = AppendInt32(b, r.TimeoutMillis)
	b = AppendInt64(b, r.SessionID)
	b = AppendBuffer(b, r.Password)
	if r.HasReadOnly {
		b = AppendBool(b, r.ReadOnly)
	}
	return b
}

// Decode reads the record.
func (r *ConnectRequest) Decode(d *Decoder) {
	r.Protocol = d.Int32()
	r.LastZxidSeen = d.Int64()
	r.TimeoutMillis = d.Int32()
	r.SessionID = d.Int64()
	r.Password = d.Buffer()
	r.HasReadOnly = d.Len() > 0
	r.ReadOnly = r.HasReadOnly && d.Bool()
}

// ConnectReply answers a ConnectRequest. A timeout of 0 means that the session has expired.
type ConnectReply struct {
	Protocol      int32
	TimeoutMillis int32
	SessionID     int64
	Password      []byte
	HasReadOnly   bool // as in the request
	ReadOnly      bool
}

// Append encodes the record.
func (r ConnectReply) Append(b []byte) []byte {
	b = AppendInt32(b, r.Protocol)
	b = AppendInt32(b, r.TimeoutMillis)
	b = AppendInt64(b, r.SessionID)
	b = AppendBuffer(b, r.Password)
	if r.HasReadOnly {
		b = AppendBool(b, r.ReadOnly)
	}
	return b
}

// Decode reads the record.
func (r *ConnectReply) Decode(d *Decoder) {
	r.Protocol = d.Int32()
	r.TimeoutMillis = d.Int32()
	r.SessionID = d.Int64()
	r.Password = d.Buffer()
	r.HasReadOnly = d.Len() > 0
	r.ReadOnly = r.HasReadOnly && d.Bool()
}
