package journal

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/pause"
	"understudy/internal/vfs"
	"understudy/journal/catchup"
	"understudy/journal/segment"
	"understudy/journal/store"
)

const (
	joinPoll        = 500 * time.Millisecond
	rollRetry       = 10 * time.Second
	nameNodeTimeout = 5 * time.Second
)

// joiner drives a [catchup.Join] against real JournalNodes and NameNodes.
type joiner struct {
	config *Config
	fs     vfs.FS
	quorum Quorum
	self   string // this node in the qjournal:// URI, if its name does not resolve to it
	noRoll bool
	// impatient gives up when too few members answer, instead of waiting.
	impatient bool
	say       func(format string, args ...any)

	began     time.Time
	unheard   []hdfsconf.Address // NameNodes that may be in a newEpoch round from before began
	silence   error              // why they are
	lastRoll  time.Time
	lastNews  string
	lastTally time.Time
	segments  int
	bytes     int64
}

func (j *joiner) run(ctx context.Context) error {
	root := j.config.root(j.quorum)
	staging, err := store.NewStaging(j.fs, root, j.config.Perm)
	if err != nil {
		return err
	}
	defer staging.Close()
	j.began, j.unheard = time.Now(), slices.Clone(j.quorum.NameNodes)

	others, selves, err := j.config.others(ctx, j.quorum, j.self)
	switch {
	case err != nil:
		return err
	case selves != 1:
		return fmt.Errorf("cannot tell which of %v is this JournalNode, which listens on %v: "+
			"put it in %s, or name it with --member", j.quorum.Members, j.config.RPC, hdfsconf.KeySharedEdits)
	case j.quorum.Resolve && len(others) < 2:
		return fmt.Errorf("%v resolves to only %d members: DNS must list them all, ready or not", j.quorum.Members, len(others)+1)
	}
	j.say("Joining journal %s in %s from %v", j.quorum.JournalID, root, others)

	join := catchup.Join{Others: others, Staging: staging, Quiet: func() bool { return j.quiet(ctx) }, Copied: j.copied}
	for identified := false; ; {
		p, err := join.Step(ctx)
		if err != nil {
			return err
		}
		if !identified && p.Stage != catchup.AwaitingMembers {
			identified = true
			j.say("The members agree on namespace %d of cluster %s; the highest promise is epoch %d",
				p.Identity.NamespaceID, p.Identity.ClusterID, p.Promised)
		}
		switch p.Stage {
		case catchup.Joined:
			j.finish(ctx, p)
			return nil
		case catchup.Confirming:
			continue
		case catchup.AwaitingMembers, catchup.AwaitingSegments:
			if j.impatient {
				return p.Cause
			}
			j.news("Waiting: %v", p.Cause)
		case catchup.AwaitingRoll:
			j.awaitRoll(ctx, p.Horizon)
		case catchup.AwaitingQuiet:
			j.news("Waiting until %s, or until NameNodes %v answer: one may be taking over with a promise that this node has forgotten (%v)",
				j.began.Add(j.config.NewEpochTimeout).Format(time.TimeOnly), j.unheard, j.silence)
		}
		if !pause.For(ctx, joinPoll) {
			return errors.New("interrupted: the journal is still not formatted")
		}
	}
}

// news says something unless it was the last thing said this way.
func (j *joiner) news(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); text != j.lastNews {
		j.lastNews = text
		j.say("%s", text)
	}
}

func (j *joiner) copied(s segment.Info, bytes int64, left int) {
	j.segments++
	j.bytes += bytes
	if left == 0 || time.Since(j.lastTally) > time.Second {
		j.lastTally = time.Now()
		j.say("Copied %d of %d segments (%.1f MB), up to txid %d", j.segments, j.segments+left, float64(j.bytes)/1e6, s.End)
	}
}

// quiet relies on a NameNode not answering getServiceStatus during a
// transition, and on its giving up a newEpoch round after a timeout.
func (j *joiner) quiet(ctx context.Context) bool {
	if time.Since(j.began) > j.config.NewEpochTimeout {
		return true
	}
	errs := eachNameNode(ctx, j.unheard, func(ctx context.Context, address string) error {
		client := ha.NewServiceClient(address, j.config.Credentials.IPCClient())
		defer client.Close()
		status, err := client.Status(ctx)
		if err == nil && status.State == ha.Initializing {
			err = errors.New("still starting")
		}
		return err
	})
	var unheard []hdfsconf.Address
	for i, err := range errs {
		if err != nil {
			unheard = append(unheard, j.unheard[i])
		}
	}
	if j.unheard, j.silence = unheard, errors.Join(errs...); len(j.quorum.NameNodes) == 0 {
		j.silence = errors.New("the configuration here names none")
	}
	return j.silence == nil
}

func eachNameNode(ctx context.Context, nameNodes []hdfsconf.Address, f func(ctx context.Context, address string) error) []error {
	ctx, cancel := context.WithTimeout(ctx, nameNodeTimeout)
	defer cancel()
	errs := make([]error, len(nameNodes))
	var calls sync.WaitGroup
	for i, address := range nameNodes {
		calls.Go(func() { errs[i] = f(ctx, address.String()) })
	}
	calls.Wait()
	return errs
}

// roll asks every NameNode to roll its edit log. All but the active refuse.
func (j *joiner) roll(ctx context.Context) bool {
	return !j.noRoll && slices.Contains(eachNameNode(ctx, j.quorum.NameNodes, func(ctx context.Context, address string) error {
		client := ipc.NewClient(address, ha.ClientProtocol, j.config.Credentials.IPCClient())
		defer client.Close()
		_, err := ha.RollEdits.Call(ctx, client, done)
		return err
	}), nil)
}

func (j *joiner) awaitRoll(ctx context.Context, horizon int64) {
	if time.Since(j.lastRoll) < rollRetry {
		return
	}
	if j.lastRoll = time.Now(); j.roll(ctx) {
		j.say("Had the active NameNode roll its edit log, to close the segment that was open")
		return
	}
	j.news("Waiting for txid %d to be in a finalized segment. That takes an active NameNode and its next roll, "+
		"which `hdfs dfsadmin -rollEdits` brings forward", horizon)
}

func (j *joiner) finish(ctx context.Context, p catchup.Progress) {
	j.say("Joined with promised epoch %d and %d segments: this node votes from now on", p.Promised, j.segments)
	// A connection is enough to tell, and needs no principal for an address that may be a wildcard.
	own, err := (&net.Dialer{Timeout: nameNodeTimeout}).DialContext(ctx, "tcp", j.config.RPC.String())
	if err == nil {
		own.Close()
	}
	if err != nil {
		j.say("Start the JournalNode. It takes edits from the next roll on")
	} else if j.roll(ctx) {
		j.say("Had the active NameNode roll again, so the JournalNode here is taking edits")
	} else {
		j.say("The JournalNode here takes edits from the next roll on")
	}
}
