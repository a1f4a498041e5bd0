package wire

// CreateRequest is the body of create, create2 and createContainer.
type CreateRequest struct {
	Path string
	Data []byte
	ACL  []ACL
	Mode CreateMode
}

// Append encodes the record.
func (r CreateRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	b = AppendBuffer(b, r.Data)
	b = AppendACLs(b, r.ACL)
	return AppendInt32(b, int32(r.Mode))
}

// Decode reads the record.
func (r *CreateRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Data = d.Buffer()
	r.ACL = d.ACLs()
	r.Mode = CreateMode(d.Int32())
}

// CreateTTLRequest is the body of createTTL.
type CreateTTLRequest struct {
	Path      string
	Data      []byte
	ACL       []ACL
	Mode      CreateMode
	TTLMillis int64
}

// Append encodes the record.
func (r CreateTTLRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	b = AppendBuffer(b, r.Data)
	b = AppendACLs(b, r.ACL)
	b = AppendInt32(b, int32(r.Mode))
	return AppendInt64(b, r.TTLMillis)
}

// Decode reads the record.
func (r *CreateTTLRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Data = d.Buffer()
	r.ACL = d.ACLs()
	r.Mode = CreateMode(d.Int32())
	r.TTLMillis = d.Int64()
}

// PathRequest is the body of getACL, sync, getEphemerals and getAllChildrenNumber.
type PathRequest struct {
	Path string
}

// Append encodes the record.
func (r PathRequest) Append(b []byte) []byte {
	return AppendString(b, r.Path)
}

// Decode reads the record.
func (r *PathRequest) Decode(d *Decoder) {
	r.Path = d.Text()
}

// PathWatchRequest is the body of exists, getData, getChildren and getChildren2.
type PathWatchRequest struct {
	Path  string
	Watch bool
}

// Append encodes the record.
func (r PathWatchRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	return AppendBool(b, r.Watch)
}

// Decode reads the record.
func (r *PathWatchRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Watch = d.Bool()
}

// PathVersionRequest is the body of delete and check.
type PathVersionRequest struct {
	Path    string
	Version int32
}

// Append encodes the record.
func (r PathVersionRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	return AppendInt32(b, r.Version)
}

// Decode reads the record.
func (r *PathVersionRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Version = d.Int32()
}

// SetDataRequest is the body of setData.
type SetDataRequest struct {
	Path    string
	Data    []byte
	Version int32
}

// Append encodes the record.
func (r SetDataRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	b = AppendBuffer(b, r.Data)
	return AppendInt32(b, r.Version)
}

// Decode reads the record.
func (r *SetDataRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Data = d.Buffer()
	r.Version = d.Int32()
}

// SetACLRequest is the body of setACL.
type SetACLRequest struct {
	Path    string
	ACL     []ACL
	Version int32
}

// Append encodes the record.
func (r SetACLRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	b = AppendACLs(b, r.ACL)
	return AppendInt32(b, r.Version)
}

// Decode reads the record.
func (r *SetACLRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.ACL = d.ACLs()
	r.Version = d.Int32()
}

// ReconfigRequest is the body of reconfig. Its lists are comma-separated; ConfigID -1 matches any.
type ReconfigRequest struct {
	Joining    string
	Leaving    string
	NewMembers string
	ConfigID   int64
}

// Append encodes the record.
func (r ReconfigRequest) Append(b []byte) []byte {
	b = appendOptional(b, r.Joining)
	b = appendOptional(b, r.Leaving)
	b = appendOptional(b, r.NewMembers)
	return AppendInt64(b, r.ConfigID)
}

// Decode reads the record.
func (r *ReconfigRequest) Decode(d *Decoder) {
	r.Joining = d.Text()
	r.Leaving = d.Text()
	r.NewMembers = d.Text()
	r.ConfigID = d.Int64()
}

// WatchesRequest is the body of checkWatches and removeWatches.
type WatchesRequest struct {
	Path string
	Type WatcherType
}

// Append encodes the record.
func (r WatchesRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	return AppendInt32(b, int32(r.Type))
}

// Decode reads the record.
func (r *WatchesRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Type = WatcherType(d.Int32())
}

// AddWatchRequest is the body of addWatch.
type AddWatchRequest struct {
	Path string
	Mode WatchMode
}

// Append encodes the record.
func (r AddWatchRequest) Append(b []byte) []byte {
	b = AppendString(b, r.Path)
	return AppendInt32(b, int32(r.Mode))
}

// Decode reads the record.
func (r *AddWatchRequest) Decode(d *Decoder) {
	r.Path = d.Text()
	r.Mode = WatchMode(d.Int32())
}

// AuthRequest is the body of auth. Type is always 0.
type AuthRequest struct {
	Type   int32
	Scheme string
	Auth   []byte
}

// Append encodes the record.
func (r AuthRequest) Append(b []byte) []byte {
	b = AppendInt32(b, r.Type)
	b = AppendString(b, r.Scheme)
	return AppendBuffer(b, r.Auth)
}

// Decode reads the record.
func (r *AuthRequest) Decode(d *Decoder) {
	r.Type = d.Int32()
	r.Scheme = d.Text()
	r.Auth = d.Buffer()
}

// SetWatchesRequest is the body of setWatches.
type SetWatchesRequest struct {
	RelativeZxid int64
	Data         []string
	Exist        []string
	Child        []string
}

// Append encodes the record.
func (r SetWatchesRequest) Append(b []byte) []byte {
	b = AppendInt64(b, r.RelativeZxid)
	b = AppendStrings(b, r.Data)
	b = AppendStrings(b, r.Exist)
	return AppendStrings(b, r.Child)
}

// Decode reads the record.
func (r *SetWatchesRequest) Decode(d *Decoder) {
	r.RelativeZxid = d.Int64()
	r.Data = d.Strings()
	r.Exist = d.Strings()
	r.Child = d.Strings()
}

// SetWatches2Request is the body of setWatches2.
type SetWatches2Request struct {
	RelativeZxid int64
	Data         []string
	Exist        []string
	Child        []string
	Persistent   []string
	Recursive    []string
}

// Append encodes the record.
func (r SetWatches2Request) Append(b []byte) []byte {
	b = AppendInt64(b, r.RelativeZxid)
	b = AppendStrings(b, r.Data)
	b = AppendStrings(b, r.Exist)
	b = AppendStrings(b, r.Child)
	b = AppendStrings(b, r.Persistent)
	return AppendStrings(b, r.Recursive)
}

// Decode reads the record.
func (r *SetWatches2Request) Decode(d *Decoder) {
	r.RelativeZxid = d.Int64()
	r.Data = d.Strings()
	r.Exist = d.Strings()
	r.Child = d.Strings()
	r.Persistent = d.Strings()
	r.Recursive = d.Strings()
}

// appendOptional sends an empty string as null, which is how stock tells an absent list.
func appendOptional(b []byte, s string) []byte {
	if s == "" {
		return AppendBuffer(b, nil)
	}
	return AppendString(b, s)
}
