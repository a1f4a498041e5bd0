package zk

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// transcript renders all that one server says, keeping every field but those
// that must differ between servers: zxids and session ids become names in order
// of first appearance, and times are checked instead of shown.
type transcript struct {
	mu      sync.Mutex
	pending [][]func() string // for each client, in order of arrival

	zxids    map[int64]int
	sessions map[int64]int
	times    map[int64]int64 // of each zxid
	began    time.Time
}

func newTranscript(clients int) *transcript {
	return &transcript{pending: make([][]func() string, clients), zxids: map[int64]int{}, sessions: map[int64]int{}, times: map[int64]int64{}, began: time.Now()}
}

func (tr *transcript) add(who int, line func() string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.pending[who] = append(tr.pending[who], line)
}

// take returns what has arrived, client by client. Names are given only now, so
// that they do not depend on which client heard first.
func (tr *transcript) take() (lines []string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for who, pending := range tr.pending {
		for _, line := range pending {
			lines = append(lines, fmt.Sprintf("client %d <- %s", who, line()))
		}
		tr.pending[who] = nil
	}
	return lines
}

func name(prefix string, names map[int64]int, id int64) string {
	if id == 0 || id == -1 {
		return fmt.Sprint(id)
	}
	if names[id] == 0 {
		names[id] = len(names) + 1
	}
	return fmt.Sprint(prefix, names[id])
}

func (tr *transcript) zxid(z int64) string { return name("z", tr.zxids, z) }

func (tr *transcript) stamp(zxid, millis int64) string {
	if known, ok := tr.times[zxid]; ok && known != millis {
		return tr.zxid(zxid) + "@another time than before"
	}
	tr.times[zxid] = millis
	if at := time.UnixMilli(millis); at.Before(tr.began.Add(-time.Minute)) || at.After(time.Now().Add(time.Minute)) {
		return fmt.Sprintf("%s@%d", tr.zxid(zxid), millis)
	}
	return tr.zxid(zxid)
}

func (tr *transcript) stat(s wire.Stat) string {
	return fmt.Sprintf("{created %s modified %s pzxid %s version %d cversion %d aversion %d owner %s bytes %d children %d}",
		tr.stamp(s.Czxid, s.Ctime), tr.stamp(s.Mzxid, s.Mtime), tr.zxid(s.Pzxid), s.Version, s.Cversion, s.Aversion,
		name("s", tr.sessions, s.EphemeralOwner), s.DataLength, s.NumChildren)
}

func (tr *transcript) event(who int) func(int64, wire.WatcherEvent) {
	return func(zxid int64, e wire.WatcherEvent) {
		tr.add(who, func() string {
			return fmt.Sprintf("event %d state %d %q at %s", e.Type, e.State, e.Path, tr.zxid(zxid))
		})
	}
}

func (tr *transcript) reply(who int, op wire.Op) func(client.Reply) {
	return func(r client.Reply) {
		r.Body = slices.Clone(r.Body)
		tr.add(who, func() string {
			d := wire.NewDecoder(r.Body)
			line := fmt.Sprintf("%v %v at %s", op, r.Err, tr.zxid(r.Zxid))
			if r.Err == wire.OK {
				line += " " + tr.body(op, d)
			}
			if d.Err() != nil || d.Len() > 0 {
				line += fmt.Sprintf(" (%v, %d bytes left over)", d.Err(), d.Len())
			}
			return line
		})
	}
}

func (tr *transcript) body(op wire.Op, d *wire.Decoder) string {
	stat := func() string {
		var s wire.Stat
		s.Decode(d)
		return tr.stat(s)
	}
	names := func() string { return fmt.Sprintf("%q", slices.Sorted(slices.Values(d.Strings()))) }
	switch op {
	case wire.OpCreate, wire.OpSync:
		return fmt.Sprintf("%q", d.Text())
	case wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		return fmt.Sprintf("%q %s", d.Text(), stat())
	case wire.OpExists, wire.OpSetData, wire.OpSetACL:
		return stat()
	case wire.OpGetData:
		return showData(d.Buffer()) + " " + stat()
	case wire.OpGetACL:
		return fmt.Sprint(sortDigests(d.ACLs()), " ", stat())
	case wire.OpGetChildren, wire.OpGetEphemerals:
		return names()
	case wire.OpGetChildren2:
		return names() + " " + stat()
	case wire.OpGetAllChildrenNumber, wire.OpAddWatch, wire.OpError:
		return fmt.Sprint(d.Int32())
	case wire.OpWhoAmI:
		var r wire.WhoAmIReply
		r.Decode(d)
		slices.SortFunc(r.Identities, func(a, b wire.Identity) int { return strings.Compare(a.Scheme+a.ID, b.Scheme+b.ID) })
		return fmt.Sprint(r.Identities)
	case wire.OpMulti, wire.OpMultiRead:
		var parts []string
		for h := (wire.MultiHeader{}); !h.Done && d.Err() == nil; {
			h.Decode(d)
			part := fmt.Sprintf("(%v %v)", h.Op, h.Err)
			if !h.Done {
				part += " " + tr.body(h.Op, d)
			}
			parts = append(parts, part)
		}
		return strings.Join(parts, "; ")
	}
	return ""
}

// sortDigests orders each run of digest entries with equal permissions: stock
// expands the auth scheme in the order of a hash set.
func sortDigests(acl []wire.ACL) []wire.ACL {
	for start, end := 0, 1; start < len(acl); start, end = end, end+1 {
		first := acl[start]
		for end < len(acl) && first.Scheme == "digest" && acl[end].Scheme == "digest" && acl[end].Perms == first.Perms {
			end++
		}
		slices.SortFunc(acl[start:end], func(a, b wire.ACL) int { return strings.Compare(a.ID, b.ID) })
	}
	return acl
}

func showData(data []byte) string {
	if data == nil {
		return "null"
	}
	return fmt.Sprintf("%q", data)
}
