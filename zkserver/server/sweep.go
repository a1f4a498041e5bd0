package server

import (
	"context"
	"time"

	"understudy/internal/pause"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
)

// sweep has the leader delete empty containers and TTL nodes that are due.
// Prepare checks each again, so one that has come back into use stays.
func (s *Server) sweep(ctx context.Context) {
	spacing := time.Minute / time.Duration(max(s.cfg.ContainerMaxPerMinute, 1))
	for pause.For(ctx, s.cfg.ContainerCheckInterval) {
		var paths []string
		s.mu.RLock()
		if s.role.Leading() {
			paths = s.tree.Expired(time.Now().UnixMilli(), s.cfg.ContainerMaxNeverUsed.Milliseconds())
		}
		s.mu.RUnlock()
		for _, path := range paths {
			s.replica.Submit(tree.Request{Op: wire.OpDeleteContainer, Body: wire.AppendString(nil, path)}.Append(nil))
			if !pause.For(ctx, spacing) {
				return
			}
		}
	}
}
