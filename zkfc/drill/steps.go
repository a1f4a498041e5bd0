package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/drill/gates"
	"understudy/zkfc/drill/workload"
	"understudy/zkfc/history"
	"understudy/zkfc/status"
)

const (
	// steadyWrites are made before the strike, and again after it.
	steadyWrites = 25
	// hdfsTimeout is how long HDFS gets for each of the warm-up, the verification and the clean-up.
	hdfsTimeout = time.Minute
)

// patience is how long the victim is left dead if nobody takes over. Its return may well end such an outage.
func patience(budget time.Duration) time.Duration { return max(budget, 10*time.Second) }

// perform is a whole drill, from open gates to its report.
func (r *run) perform(life context.Context) {
	r.Log.Info("drill "+r.id+" begins", zap.String("victim", r.Report.Victim), zap.String("mode", string(r.Report.Mode)), zap.String("actor", r.Report.Actor))
	r.conduct(life, func(ctx context.Context) {
		writers := r.workload().Writers(ctx, r.settings.files && r.facts.Status.Active().Detail.LiveDataNodes > 0)
		defer writers.Stop()
		if r.warmUp(ctx, writers) && r.strike(ctx, writers) {
			tookOver := r.awaitSuccessor(ctx, writers)
			if tookOver {
				r.verify(ctx, writers)
			}
			r.recover(ctx)
			if !tookOver {
				r.verify(ctx, writers)
			}
		}
		writers.Stop()
		// Not before the victim is back: it would wait in safe mode for blocks of whose deletion it has yet to hear.
		r.cleanUp(ctx)
	})
}

// warmUp shows that we can write, and then judges the gates again, so that the strike rests on fresh facts.
func (r *run) warmUp(ctx context.Context, writers *workload.Writers) bool {
	writing, cancel := context.WithTimeout(ctx, hdfsTimeout)
	defer cancel()
	victim := r.address(r.Report.Victim)
	err := r.workload().Create(writing, victim)
	if err == nil {
		writers.Add(victim)
		err = writers.Await(writing, victim, steadyWrites)
	}
	switch {
	case errors.Is(err, workload.ErrFiles):
		r.refuse(gates.Writes, fmt.Errorf("%w; with drill-files off, drills write only directories", err))
	case err != nil:
		r.refuse(gates.Writes, fmt.Errorf("%w; drill-dir must be a directory in which %s may write", err, r.HDFS.User))
	case r.judge(ctx, false):
		r.Report.Gates = append(r.Report.Gates, gates.Verdict(gates.Writes, r.Report.Victim+" takes writes in "+r.dir(), nil))
	}
	r.lap(fmt.Sprintf("%d writes", writers.Count()))
	return len(r.Report.Closed()) == 0
}

// strike reports whether the victim's controller went ahead.
func (r *run) strike(ctx context.Context, writers *workload.Writers) bool {
	r.begin(map[history.DrillMode]string{history.DrillKill: "kill", history.DrillGraceful: "hand-over"}[r.Report.Mode])
	r.Stage = armed
	var standbys []string
	var did string
	err := r.save(ctx)
	if err == nil {
		for _, nn := range r.facts.Status.NameNodes {
			if nn.Role == status.Standby {
				standbys = append(standbys, nn.ID)
				writers.Add(r.address(nn.ID))
			}
		}
		if did, err = call(ctx, r.Drills, r.Report.Victim, 3*zooKeeperTimeout, control.Strike, r.id); err != nil {
			err = control.ExplainDrillCall(r.Report.Victim, err)
		}
	}
	if err != nil && !r.struckAfterAll(ctx, err) {
		r.refuse(gates.Consent, err)
		r.lap("called off")
		return false
	}
	if r.Stage = struck; err != nil {
		r.warn("the strike's outcome had to be read from ZooKeeper: %v", err)
	}
	if r.Report.Mode == history.DrillGraceful {
		did = r.handOver(ctx, standbys)
	}
	r.lap(did)
	return true
}

// struckAfterAll calls the strike off, and reports whether that came too late.
func (r *run) struckAfterAll(ctx context.Context, failure error) bool {
	r.Stage = calledOff
	_ = retry(ctx, r.save) // it fails only with ctx, and then nothing that follows takes effect
	// A controller that answered with a refusal has killed nothing, whatever it had put on record.
	_, answered := errors.AsType[*ipc.RemoteError](failure)
	return r.Stage == struck && !answered
}

// handOver asks for a graceful failover, to our own NameNode if that is a standby.
func (r *run) handOver(ctx context.Context, standbys []string) string {
	to := standbys[max(0, slices.Index(standbys, r.self()))]
	timers := r.Config.Failover
	limit := max(2*timers.GracefulFenceTimeout+timers.NewActiveTimeout, patience(r.Report.Budget)) + askTimeout
	err := r.withController(ctx, to, limit, func(ctx context.Context, client *ha.ZKFCClient) error { return client.GracefulFailover(ctx) })
	if err != nil {
		r.fail("the graceful failover to %s failed: %v", to, err)
		return "failed"
	}
	return "to " + to
}

// awaitSuccessor reports whether another NameNode has taken a write while our patience lasted.
func (r *run) awaitSuccessor(ctx context.Context, writers *workload.Writers) bool {
	// Nothing is stored meanwhile: it would queue in ZooKeeper beside the election's writes.
	r.begin("failover")
	limit := patience(r.Report.Budget)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.measure(waiting, writers) {
		r.lap(r.Report.Successor + " takes writes")
		return true
	}
	r.fail("no other NameNode took a write within %v: %s", limit, r.Survey(ctx, false).Verdict.Summary)
	r.lap("nobody takes writes")
	return false
}

// measure reports whether there is a successor. It may be repeated, as the outage can only grow.
func (r *run) measure(ctx context.Context, writers *workload.Writers) bool {
	wasOver := r.Report.Outage > r.Report.Budget
	address, outage := writers.AwaitSuccessor(ctx, r.address(r.Report.Victim))
	for _, nn := range r.Config.Nameservice.NameNodes {
		if nn.RPC.String() == address {
			r.Report.Successor, r.Report.Outage = nn.ID, outage
		}
	}
	if outage > r.Report.Budget && !wasOver {
		r.fail("writes paused for %v, over the budget of %v", outage.Round(time.Millisecond), r.Report.Budget)
	}
	return address != ""
}

// withActive calls use, with the address of whichever NameNode is active, until it succeeds or fails for good.
func (r *run) withActive(ctx context.Context, final error, use func(ctx context.Context, address string) error) (err error) {
	_ = retryFor(ctx, hdfsTimeout, func(ctx context.Context) error {
		attempt := errors.New("there is no single active NameNode")
		if active := r.Survey(ctx, false).Active(); active != nil {
			attempt = use(ctx, r.address(active.ID))
		}
		if attempt == nil || err == nil || ctx.Err() == nil {
			err = attempt
		}
		if errors.Is(attempt, final) {
			return nil
		}
		return attempt
	})
	return err
}

// verify lets the successor show that it takes writes steadily, and then looks for every write there.
func (r *run) verify(ctx context.Context, writers *workload.Writers) {
	r.begin("verify")
	if r.Report.Successor == "" {
		looking, cancel := context.WithTimeout(ctx, time.Second)
		r.measure(looking, writers)
		cancel()
	}
	if successor := r.Report.Successor; successor != "" {
		writing, cancel := context.WithTimeout(ctx, hdfsTimeout)
		if err := writers.Await(writing, r.address(successor), steadyWrites); err != nil {
			r.fail("%s does not take writes as %s did: %v", successor, r.Report.Victim, err)
		}
		r.measure(writing, writers)
		cancel()
	}
	writers.Stop()
	r.Report.Writes = writers.Count()
	err := r.withActive(ctx, workload.ErrLost, func(ctx context.Context, address string) (err error) {
		r.Report.Verified, err = writers.Verify(ctx, address)
		return err
	})
	if errors.Is(err, workload.ErrLost) {
		r.fail("%v", err)
	} else if err != nil {
		r.fail("the writes could not be verified: %v", err)
	}
	r.Stage = later(r.Stage, measured)
	r.lap(fmt.Sprintf("%d of %d writes found", r.Report.Verified, r.Report.Writes))
}

// recover has the victim restarted, and waits until it could be failed over to.
func (r *run) recover(ctx context.Context) {
	victim, limit := r.Report.Victim, min(r.ReturnTimeout, maxWait)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.Stage != revived {
		r.advance(ctx, "restart")
		did, err := r.revive(waiting)
		if err != nil {
			r.fail("%s was not restarted, so start it by hand: %v", victim, err)
			r.lap("failed")
			return
		}
		// A later stage would tell whoever finishes the drill that the writes have been verified.
		if r.Stage == measured {
			r.Stage = revived
		}
		r.lap(did)
	}

	r.advance(ctx, "return")
	var controller gates.Controller
	var active *status.NameNode
	err := retry(waiting, func(ctx context.Context) error {
		controller = r.interview(ctx, victim, false)
		survey := r.Survey(ctx, false)
		err := gates.Returned(survey, victim, controller)
		if errors.Is(err, gates.ErrShallow) {
			survey = r.Survey(ctx, true)
			err = gates.Returned(survey, victim, controller)
		}
		active = survey.Active()
		return err
	})
	switch {
	case err != nil:
		r.fail("%s is no ready standby after %v (drill-return-timeout): %v", victim, limit, err)
		r.lap("failed")
	case active.ID == victim:
		r.fail("%s is the active NameNode, as it was before", victim)
		r.lap(victim + " is active")
	default:
		r.lap(victim + " is a ready standby")
	}
	if controller.Consent.Tied != "" {
		r.warn("%s", controller.Consent.Tied)
	}
}

// revive keeps asking until the victim's controller, which may itself be restarting, has given its answer.
func (r *run) revive(ctx context.Context) (did string, err error) {
	_ = retry(ctx, func(ctx context.Context) error {
		did, err = call(ctx, r.Drills, r.Report.Victim, maxWait, control.Revive, r.id)
		if ipc.IsClass(err, classRestartFailed) || control.IsUnsupported(err) {
			return nil
		}
		return err
	})
	if err != nil {
		err = control.ExplainDrillCall(r.Report.Victim, err)
	}
	return did, err
}

func (r *run) cleanUp(ctx context.Context) {
	r.advance(ctx, "clean-up")
	err := r.withActive(ctx, workload.ErrForeign, r.workload().Remove)
	switch {
	case err == nil:
		r.lap("removed " + r.dir())
	case errors.Is(err, workload.ErrForeign):
		r.warn("%v, and was left", err)
		r.lap("left " + r.dir())
	case len(r.Report.Closed()) > 0:
		r.warn("%s may have to be removed by hand: %v", r.dir(), err)
		r.lap("failed")
	default:
		r.fail("%s has to be removed by hand: %v", r.dir(), err)
		r.lap("failed")
	}
	r.findPromotion(ctx)
}

// findPromotion adds the successor's account of its promotion, which has reached the history by now.
func (r *run) findPromotion(ctx context.Context) {
	if r.Report.Successor == "" {
		return
	}
	for _, e := range r.recentHistory(ctx) {
		if e.Kind == core.Promoted && e.NameNode == r.Report.Successor && e.From == r.Report.Victim && e.At.After(r.Report.Began) {
			r.Report.Promotion = e.Phases
			return
		}
	}
}
