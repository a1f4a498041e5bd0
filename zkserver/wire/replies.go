package wire

// The replies to exists, setData and setACL are a bare Stat.

// PathReply answers create and sync.
type PathReply struct {
	Path string
}

// Append encodes the record.
func (r PathReply) Append(b []byte) []byte {
	return AppendString(b, r.Path)
}

// Decode reads the record.
func (r *PathReply) Decode(d *Decoder) {
	r.Path = d.Text()
}

// Create2Reply answers create2, createContainer and createTTL.
type Create2Reply struct {
	Path string
	Stat Stat
}

// Append encodes the record.
func (r Create2Reply) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	return r.Stat.Append(b)
}

// Decode reads the record.
func (r *Create2Reply) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Stat.Decode(d)
}

// DataReply answers getData and reconfig.
type DataReply struct {
	Data []byte
	Stat Stat
}

// Append encodes the record.
func (r DataReply) Append(b []byte) []byte {
	b = AppendBuffer(b, r.Data)
	return r.Stat.Append(b)
}

// Decode reads the record.
func (r *DataReply) Decode(d *Decoder) {
	r.Data = d.Buffer()
	r.Stat.Decode(d)
}

// ACLReply answers getACL.
type ACLReply struct {
	ACL  []ACL
	Stat Stat
}

// Append encodes the record.
func (r ACLReply) Append(b []byte) []byte {
	b = AppendACLs(b, r.ACL)
	return r.Stat.Append(b)
}

// Decode reads the record.
func (r *ACLReply) Decode(d *Decoder) {
	r.ACL = d.ACLs()
	r.Stat.Decode(d)
}

// NamesReply answers getChildren and getEphemerals.
type NamesReply struct {
	Names []string
}

// Append encodes the record.
func (r NamesReply) Append(b []byte) []byte {
	return AppendStrings(b, r.Names)
}

// Decode reads the record.
func (r *NamesReply) Decode(d *Decoder) {
	r.Names = d.Strings()
}

// Children2Reply answers getChildren2.
type Children2Reply struct {
	Names []string
	Stat  Stat
}

// Append encodes the record.
func (r Children2Reply) Append(b []byte) []byte {
	b = AppendStrings(b, r.Names)
	return r.Stat.Append(b)
}

// Decode reads the record.
func (r *Children2Reply) Decode(d *Decoder) {
	r.Names = d.Strings()
	r.Stat.Decode(d)
}

// IntReply answers getAllChildrenNumber and addWatch, and is the body of a failed part of a multi.
type IntReply struct {
	Value int32
}

// Append encodes the record.
func (r IntReply) Append(b []byte) []byte {
	return AppendInt32(b, r.Value)
}

// Decode reads the record.
func (r *IntReply) Decode(d *Decoder) {
	r.Value = d.Int32()
}

// Identity is something that a connection has authenticated as.
type Identity struct {
	Scheme string
	ID     string
}

// Append encodes the record.
func (r Identity) Append(b []byte) []byte {
	b = AppendString(b, r.Scheme)
	return AppendString(b, r.ID)
}

// Decode reads the record.
func (r *Identity) Decode(d *Decoder) {
	r.Scheme = d.Text()
	r.ID = d.Text()
}

// WhoAmIReply answers whoAmI.
type WhoAmIReply struct{ Identities []Identity }

// Append encodes the record.
func (r WhoAmIReply) Append(b []byte) []byte {
	b = AppendInt32(b, int32(len(r.Identities)))
	for _, id := range r.Identities {
		b = id.Append(b)
	}
	return b
}

// Decode reads the record.
func (r *WhoAmIReply) Decode(d *Decoder) {
	r.Identities = make([]Identity, d.Count(8))
	for i := range r.Identities {
		r.Identities[i].Decode(d)
	}
}
