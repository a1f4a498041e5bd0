package admin

import (
	"context"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// lastCall is how long a NameNode said to be fenced gets to show that it is not.
const lastCall = time.Second

// openElection connects to the nameservice's ZooKeeper. The session ends with ctx, or when the CLI timeout does.
func (s *session) openElection(ctx context.Context) (*znodes.Session, error) {
	config, err := s.conf.Controller(s.nameservice, s.nameNodes[0])
	if err != nil {
		return nil, badConfig(err)
	}
	if !config.Local.AutomaticFailover {
		return nil, failf("Automatic failover is off for %s (%s), so it has no election.", s.nameservice, hdfsconf.KeyAutomaticFailover)
	}
	election, err := znodes.Open(ctx, config.ZooKeeper, zap.NewNop(), func() {})
	if err != nil {
		return nil, err
	}
	// The client's calls have no deadlines, and fail only once it is closed.
	time.AfterFunc(max(s.timers.CLITimeout, config.ZooKeeper.SessionTimeout), election.Close)
	return election, nil
}

// confirmFenced leaves the operator's word for the controllers. It names the
// present breadcrumb, so it cannot excuse the fence of any later failover.
func (s *session) confirmFenced(ctx context.Context) error {
	id := s.operands[0]
	// The breadcrumb may name a NameNode that has left the configuration.
	if nn, err := s.dial(ctx, id); err == nil {
		if status, err := nn.status(ctx, lastCall); err == nil && status.State == ha.Active {
			return failf("%v answers that it is active, so it is not fenced. Stop it, or power off its host, first.", nn)
		}
	}
	election, err := s.openElection(ctx)
	if err != nil {
		return err
	}
	defer election.Close()
	view, err := election.Read()
	switch {
	case err != nil:
		return err
	case !view.Breadcrumb.Exists():
		return failf("No NameNode is waiting to be fenced.")
	case view.Breadcrumb.NameNode != id:
		return failf("The last active was %q, not %s, so there is nothing to confirm about %[2]s.", view.Breadcrumb.NameNode, id)
	}
	host, _ := os.Hostname()
	note := core.Note{
		NameNode: id, Breadcrumb: view.Breadcrumb.Mzxid, Cause: core.ConfirmedByOp, Proof: core.OperatorProof,
		Evidence: fmt.Sprintf("by %s on %s", s.client.User, host),
	}
	if err := election.Write(nil, view.AtBreadcrumb(core.Check), view.PutNote(note)); err != nil {
		return fmt.Errorf("%w: the election may have moved on; look at -getAllServiceState", err)
	}
	return s.printf("Recorded that %s is fenced. A standby under Understudy's controller will now be promoted.\n", id)
}
