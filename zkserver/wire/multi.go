package wire

// MultiPart is one operation of a multi or multiRead.
type MultiPart struct {
	Op   Op
	Body Appender
}

// MultiRequest is the body of multi and multiRead.
type MultiRequest []MultiPart

// Append encodes the record.
func (r MultiRequest) Append(b []byte) []byte {
	for _, p := range r {
		b = p.Body.Append(MultiHeader{Op: p.Op, Err: -1}.Append(b))
	}
	return MultiEnd.Append(b)
}

// MultiResult is the outcome of one part. Op says which fields are set.
type MultiResult struct {
	Op       Op // OpError for every part of a failed multi
	Err      Code
	Path     string
	Data     []byte
	Children []string
	Stat     Stat
}

// MultiReply answers multi and multiRead.
type MultiReply []MultiResult

// Append encodes the record.
func (r MultiReply) Append(b []byte) []byte {
	for i := range r {
		p := &r[i]
		b = MultiHeader{Op: p.Op, Err: p.Err}.Append(b)
		switch p.Op {
		case OpCreate:
			b = AppendString(b, p.Path)
		case OpCreate2:
			b = p.Stat.Append(AppendString(b, p.Path))
		case OpSetData:
			b = p.Stat.Append(b)
		case OpGetData:
			b = p.Stat.Append(AppendBuffer(b, p.Data))
		case OpGetChildren:
			b = AppendStrings(b, p.Children)
		case OpError:
			b = AppendInt32(b, int32(p.Err))
		}
	}
	return MultiEnd.Append(b)
}

// Decode reads the record.
func (r *MultiReply) Decode(d *Decoder) {
	*r = (*r)[:0]
	for {
		var h MultiHeader
		if h.Decode(d); h.Done || d.failed {
			return
		}
		p := MultiResult{Op: h.Op}
		switch h.Op {
		case OpCreate:
			p.Path = d.Text()
		case OpCreate2:
			p.Path = d.Text()
			p.Stat.Decode(d)
		case OpSetData:
			p.Stat.Decode(d)
		case OpGetData:
			p.Data = d.Buffer()
			p.Stat.Decode(d)
		case OpGetChildren:
			p.Children = d.Strings()
		case OpError:
			p.Err = Code(d.Int32())
		case OpDelete, OpCheck:
		default:
			d.Fail()
		}
		*r = append(*r, p)
	}
}
