package zab

import (
	"errors"
	"fmt"

	"understudy/zkserver/wire"
)

const (
	// MaxMessageSize bounds the body of a frame.
	MaxMessageSize = MaxTxnSize + 2*proposalBytes
	// proposalBytes is the size past which a run of transactions is split.
	proposalBytes = 256 << 10
	chunkBytes    = 256 << 10
)

// Append encodes m as a frame: int length, byte type, then the type's fields in jute.
func (m *Message) Append(b []byte) []byte {
	b, start := wire.BeginFrame(b)
	b = append(b, byte(m.Type))
	switch m.Type {
	case MsgState:
		s := &m.State
		b = wire.AppendBool(wire.AppendBool(append(b, byte(s.Phase)), s.Blank), s.Identity.Confirmed)
		b = wire.AppendInt32(wire.AppendInt32(b, int32(s.AcceptedEpoch)), int32(s.CurrentEpoch))
		b = appendLongs(b, int64(s.Round), s.Leader, s.Last, int64(s.Identity.ID))
	case MsgLeaderInfo:
		b = wire.AppendInt32(append(b, byte(m.Standing)), int32(m.Epoch))
		b = appendLongs(b, int64(m.Round), int64(m.Identity))
	case MsgAckEpoch:
		b = appendLongs(wire.AppendInt32(b, int32(m.Epoch)), int64(m.Round), m.Zxid)
		b = appendLongs(wire.AppendInt32(b, int32(len(m.Ends))), m.Ends...)
	case MsgDecline:
		b = wire.AppendInt64(wire.AppendInt32(b, int32(m.Epoch)), int64(m.Round))
	case MsgDiff, MsgSnap, MsgDiverged, MsgCommit, MsgAck:
		b = wire.AppendInt64(b, m.Zxid)
	case MsgPing, MsgPong:
		b = wire.AppendInt64(b, int64(m.Round))
	case MsgSnapChunk:
		b = append(wire.AppendInt64(b, m.Offset), m.Data...)
	case MsgMembers, MsgRequest:
		b = append(b, m.Data...)
	case MsgPropose:
		for _, txn := range m.Txns {
			b = wire.AppendBuffer(b, txn)
		}
	}
	wire.EndFrame(b, start)
	return b
}

func appendLongs(b []byte, values ...int64) []byte {
	for _, v := range values {
		b = wire.AppendInt64(b, v)
	}
	return b
}

// Retained reports whether a Node keeps references into the body of a frame of
// this type. The buffer of any other can be reused after Step.
func (t Type) Retained() bool { return t == MsgPropose || t == MsgSnapChunk }

// Decode reads a frame's body, which m then refers to. It reuses m.Txns.
func (m *Message) Decode(body []byte) error {
	if len(body) == 0 {
		return errors.New("empty message")
	}
	*m = Message{Type: Type(body[0]), Txns: m.Txns[:0]}
	d := wire.NewDecoder(body[1:])
	switch m.Type {
	case MsgHeartbeat, MsgNewLeader, MsgUpToDate, MsgSync, MsgSynced:
	case MsgState:
		m.State = State{
			Phase: Phase(decodeByte(d, byte(PhaseLeading))), Blank: decodeByte(d, 1) == 1, Identity: Identity{Confirmed: decodeByte(d, 1) == 1},
			AcceptedEpoch: decodeEpoch(d), CurrentEpoch: decodeEpoch(d),
			Round: uint64(d.Int64()), Leader: d.Int64(), Last: decodeZxid(d),
		}
		m.State.Identity.ID = uint64(d.Int64())
	case MsgLeaderInfo:
		m.Standing, m.Epoch = Standing(decodeByte(d, byte(Established))), decodeEpoch(d)
		m.Round, m.Identity = uint64(d.Int64()), uint64(d.Int64())
	case MsgAckEpoch:
		m.Epoch, m.Round, m.Zxid = decodeEpoch(d), uint64(d.Int64()), decodeZxid(d)
		for range d.Count(8) {
			m.Ends = append(m.Ends, decodeZxid(d))
		}
	case MsgDecline:
		m.Epoch, m.Round = decodeEpoch(d), uint64(d.Int64())
	case MsgDiff, MsgSnap, MsgDiverged, MsgCommit, MsgAck:
		m.Zxid = decodeZxid(d)
	case MsgPing, MsgPong:
		m.Round = uint64(d.Int64())
	case MsgSnapChunk:
		m.Offset = decodeZxid(d)
		m.Data = d.Bytes(d.Len())
	case MsgMembers, MsgRequest:
		m.Data = d.Bytes(d.Len())
	case MsgPropose:
		for d.Len() > 0 && d.Err() == nil {
			txn := d.Buffer()
			if len(txn) < TxnHeaderSize || len(txn) > MaxTxnSize {
				d.Fail()
			}
			m.Txns = append(m.Txns, txn)
		}
	default:
		return fmt.Errorf("unknown message type %d", m.Type)
	}
	if d.Err() != nil || d.Len() > 0 {
		return fmt.Errorf("malformed message of type %d", m.Type)
	}
	return nil
}

func decodeByte(d *wire.Decoder, most byte) byte {
	if b := d.Bytes(1); len(b) == 1 && b[0] <= most {
		return b[0]
	}
	d.Fail()
	return 0
}

func decodeEpoch(d *wire.Decoder) uint32 {
	epoch := d.Int32()
	if epoch < 0 {
		d.Fail()
	}
	return uint32(epoch)
}

func decodeZxid(d *wire.Decoder) int64 {
	zxid := d.Int64()
	if zxid < 0 {
		d.Fail()
	}
	return zxid
}

// StreamSnapshot passes send the chunks that must precede a MsgSnap on its link.
func StreamSnapshot(s Snapshot, send func(*Message) error) error {
	_, err := s.WriteTo(&chunker{send: send})
	return err
}

type chunker struct {
	send   func(*Message) error
	offset int64
}

func (c *chunker) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		chunk := p[done:min(len(p), done+chunkBytes)]
		if err := c.send(&Message{Type: MsgSnapChunk, Offset: c.offset, Data: chunk}); err != nil {
			return done, err
		}
		done += len(chunk)
		c.offset += int64(len(chunk))
	}
	return len(p), nil
}
