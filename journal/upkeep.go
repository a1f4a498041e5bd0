package journal

import (
	"context"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"understudy/internal/pause"
	"understudy/journal/catchup"
	"understudy/journal/pace"
	"understudy/journal/store"
)

const (
	choresInterval = time.Second
	// A sync that is asked for waits this long, so that the writer's next
	// calls can say what is committed, and so that a storm of them is one sync.
	syncDelay = 500 * time.Millisecond
	// The first scrub leaves the disk to the NameNodes while a cluster starts.
	firstScrubAfter = 10 * time.Minute
)

func wake(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}

// A complaint logs a failure of repeated work when it starts, changes or ends.
type complaint struct {
	log  *zap.Logger
	what string
	last string
}

func (c *complaint) about(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil || store.IsNotFormatted(err):
	case err == nil && c.last != "":
		c.log.Info(c.what + " works again")
		c.last = ""
	case err != nil && err.Error() != c.last:
		c.log.Warn(c.what+" failed, and will be tried again", zap.Error(err))
		c.last = err.Error()
	}
}

func (n *Node) startUpkeep(j *served) {
	ctx := n.ctx
	n.upkeep.Go(func() {
		failure := complaint{log: j.log, what: "housekeeping"}
		for pause.Unless(ctx, choresInterval, j.choresDue) {
			failure.about(ctx, j.DoChores())
			j.syncs.roll(time.Since(n.started))
		}
	})
	if len(j.quorum.Members) > 0 {
		n.upkeep.Go(func() { n.syncLoop(ctx, j) })
	} else {
		j.log.Info("dfs.namenode.shared.edits.dir does not name this journal's members, so missed or damaged segments cannot be fetched")
	}
	if n.config.ScrubInterval > 0 {
		n.upkeep.Go(func() { n.scrubLoop(ctx, j) })
	}
}

func (n *Node) syncLoop(ctx context.Context, j *served) {
	failure := complaint{log: j.log, what: "syncing with the other members"}
	wait := min(n.config.SyncInterval, 5*time.Second)
	n.config.warm(ctx, j.quorum)
	for pause.Unless(ctx, wait, j.syncDue) && pause.For(ctx, min(syncDelay, n.config.SyncInterval)) {
		wait = n.config.SyncInterval
		n.config.warm(ctx, j.quorum) // a name may stand for other hosts by now
		switch status := j.Status(); {
		case !status.Formatted && status.Fault == nil && n.config.Sync && n.config.AutoJoin:
			joiner := joiner{config: &n.config, fs: n.fs, quorum: j.quorum, impatient: true, say: j.log.Sugar().Infof}
			failure.about(ctx, joiner.run(ctx))
		case n.config.Sync || status.Damaged > 0:
			failure.about(ctx, n.sync(ctx, j))
		}
	}
}

func (n *Node) sync(ctx context.Context, j *served) error {
	// Failing to recognise this node does no harm: it has nothing that it lacks.
	others, _, err := n.config.others(ctx, j.quorum, "")
	if err != nil {
		return err
	}
	rand.Shuffle(len(others), func(a, b int) { others[a], others[b] = others[b], others[a] })
	return catchup.Sync(ctx, j.Journal, others)
}

func (n *Node) scrubLoop(ctx context.Context, j *served) {
	failure := complaint{log: j.log, what: "scrubbing"}
	limit := pace.New(n.config.ScrubBandwidth)
	soon := min(firstScrubAfter, n.config.ScrubInterval)
	for wait := soon; pause.For(ctx, wait); {
		err := catchup.Scrub(ctx, j.Journal, limit, func() { wake(j.syncDue) })
		failure.about(ctx, err)
		if wait = soon; err == nil {
			wait = n.config.ScrubInterval
			j.scrubbed.Store(time.Now().Unix())
		}
	}
}
