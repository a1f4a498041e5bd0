package znodes

import (
	"encoding/json"
	"strings"

	"github.com/go-zookeeper/zk"

	"understudy/zkfc/core"
)

// Write runs ops as one multi. The lock and the breadcrumb get info as their data.
// If the last op sets the breadcrumb, it returns that znode's new mzxid and version.
func (s *Session) Write(info []byte, ops ...core.Op) (core.Breadcrumb, error) {
	// The library takes a list of its request types as values of no common type.
	requests := make([]any, len(ops))
	for i, op := range ops {
		path, data, flags := s.path(op.Node), info, int32(0)
		switch {
		case op.Node == core.NoteNode:
			var err error
			if data, err = json.Marshal(op.Note); err != nil {
				return core.Breadcrumb{}, err
			}
		case op.Node == core.LockNode:
			flags = zk.FlagEphemeral
		case strings.HasPrefix(op.Node, core.MarkerPrefix):
			data, flags = nil, zk.FlagEphemeral
		}
		switch op.Kind {
		case core.Check:
			requests[i] = &zk.CheckVersionRequest{Path: path, Version: op.Version}
		case core.Create:
			requests[i] = &zk.CreateRequest{Path: path, Data: data, Acl: s.acl, Flags: flags}
		case core.Set:
			requests[i] = &zk.SetDataRequest{Path: path, Data: data, Version: op.Version}
		case core.Delete:
			requests[i] = &zk.DeleteRequest{Path: path, Version: op.Version}
		}
	}
	results, err := s.conn.Multi(requests...)
	if err != nil {
		return core.Breadcrumb{}, s.explain(s.config.Znode, err)
	}
	for _, op := range ops {
		if op.Kind == core.Create && strings.HasPrefix(op.Node, core.MarkerPrefix) {
			s.marker.Store(&op.Node)
		}
	}
	if last := len(ops) - 1; len(results) == len(ops) && ops[last].Node == core.BreadcrumbNode && results[last].Stat != nil {
		return core.Breadcrumb{Mzxid: results[last].Stat.Mzxid, Version: results[last].Stat.Version}, nil
	}
	return core.Breadcrumb{}, nil
}
