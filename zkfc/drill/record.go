package drill

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"understudy/zkfc/control"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

const (
	// recordFormat is the version of a stored record. Fields may be added within one.
	recordFormat = 1
	// zooKeeperTimeout bounds one read or update.
	zooKeeperTimeout = 5 * time.Second
	dirPrefix        = "understudy-drill-"
)

// record is the data of znodes.DrillNode. Every change to it is a compare-and-set.
type record struct {
	Format int `json:"format"`
	// Slot is the latest that a controller has claimed.
	Slot    time.Time      `json:"slot,omitzero"`
	Running *progress      `json:"running,omitempty"`
	Last    *history.Drill `json:"last,omitempty"`
	Halted  *history.Drill `json:"halted,omitempty"`
	// Restarted is the latest drill for which a restart command was started.
	Restarted string `json:"restarted,omitempty"`
}

// progress is all that another controller needs to finish a drill.
type progress struct {
	Report history.Drill `json:"report"`
	// Owner is the coordinator's name in the drill lock. Nobody else may change the rest, but for Stage.
	Owner string `json:"owner"`
	Stage stage  `json:"stage"`
	// Parent is the directory that holds the drill's own.
	Parent        string        `json:"parent"`
	ReturnTimeout time.Duration `json:"return_timeout_nanoseconds"`
}

// stage only ever moves down this list.
type stage string

const (
	preparing stage = "preparing"
	// armed lets the victim's controller move to struck, which it does before it
	// kills. Whoever moves to calledOff first knows that it never will.
	armed     stage = "armed"
	calledOff stage = "called-off"
	struck    stage = "struck"
	// measured means that the outage and the writes have been judged, so that nothing rests on the coordinator's memory.
	measured stage = "measured"
	revived  stage = "revived"
)

func later(a, b stage) stage {
	order := []stage{preparing, armed, calledOff, struck, measured, revived}
	if slices.Index(order, a) > slices.Index(order, b) {
		return a
	}
	return b
}

func (p *progress) dir() string { return path.Join(p.Parent, dirPrefix+p.Report.ID) }

func decodeRecord(data []byte) (r record, err error) {
	if len(data) == 0 {
		return r, nil
	}
	err = json.Unmarshal(data, &r)
	switch {
	case r.Format > recordFormat:
		return record{}, fmt.Errorf("the znode %s has format %d, from a later Understudy: upgrade this controller", znodes.DrillNode, r.Format)
	case err != nil || r.Format < 1 || r.Running != nil && !control.IsDrillID(r.Running.Report.ID):
		return record{}, fmt.Errorf("the znode %s is no drill record: delete it", znodes.DrillNode)
	}
	return r, nil
}

// store is the drill record and the locks, as a controller that holds none sees them.
type store struct{ zookeeper *znodes.Shared }

func ask[T any](ctx context.Context, s store, work func(*znodes.Session) (T, error)) (none T, err error) {
	// A coordinator that is stopping sees every step fail, and must not store that.
	if err := ctx.Err(); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, zooKeeperTimeout)
	defer cancel()
	return znodes.With(ctx, s.zookeeper, work)
}

func readRecord(session *znodes.Session) (record, error) {
	data, err := session.Get(znodes.DrillNode)
	if err != nil {
		return record{}, err
	}
	return decodeRecord(data)
}

// read is as fresh as a quorum.
func (s store) read(ctx context.Context) (record, error) {
	return ask(ctx, s, func(session *znodes.Session) (record, error) {
		if err := session.Sync(); err != nil {
			return record{}, err
		}
		return readRecord(session)
	})
}

// update returns the record as change has left it. That may be called more than
// once, and even after an error has been returned, so it must touch nothing else.
func (s store) update(ctx context.Context, change func(*record) error) (record, error) {
	return ask(ctx, s, func(session *znodes.Session) (r record, err error) {
		err = session.Update(znodes.DrillNode, func(old []byte) (data []byte, err error) {
			if r, err = decodeRecord(old); err != nil {
				return nil, err
			}
			if err := change(&r); err != nil {
				return nil, err
			}
			r.Format = recordFormat
			return json.Marshal(r)
		})
		return r, err
	})
}

func (s store) lockHolder(ctx context.Context, lock znodes.DrillLock) (string, error) {
	return ask(ctx, s, func(session *znodes.Session) (string, error) {
		if err := session.Sync(); err != nil {
			return "", err
		}
		return session.DrillLockHolder(lock)
	})
}
