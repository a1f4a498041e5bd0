package admin

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"understudy/fencing"
	"understudy/internal/ha"
	"understudy/internal/ipc"
)

func (s *session) failover(ctx context.Context) error {
	from, err := s.dial(ctx, s.operands[0])
	if err != nil {
		return err
	}
	to, err := s.dial(ctx, s.operands[1])
	if err != nil {
		return err
	}
	if to.AutomaticFailover {
		return s.gracefulFailover(ctx, to)
	}
	// Run catches ^C, so that a fencing command does not outlive haadmin.
	return s.settings.Run(s.conf.Dir(), func(ctx context.Context, log *zap.Logger) error {
		s.fencing.Logger, s.fencing.Manual = log, true
		fencer, err := fencing.New(from.NameNode, s.fencing)
		if err != nil {
			return failf("Illegal argument: failover requires a fencer: %v", err)
		}
		if err := s.manualFailover(ctx, from, to, fencer); err != nil {
			return failf("Failover failed: %v", err)
		}
		return s.printf("Failover from %s to %s successful\n", from.ID, to.ID)
	})
}

// gracefulFailover leaves the work to the controller of the NameNode that is to take over.
func (s *session) gracefulFailover(ctx context.Context, to *nameNode) error {
	if s.has(forceFence) || s.has(forceActive) {
		return failf("--%s and --%s do not apply with automatic failover on: the controllers decide when to fence.", forceFence, forceActive)
	}
	address := start(func() (string, error) { return to.javaName(ctx), nil })
	controller := ha.NewZKFCClient(to.ZKFC.String(), s.client)
	defer controller.Close()
	err := within(ctx, s.timers.NewActiveTimeout, controller.GracefulFailover)
	if errors.Is(err, ipc.ErrNotSent) {
		return fmt.Errorf("%w; is the zkfc of %s running?", err, to.ID)
	}
	if err != nil {
		return mayStillHappen(err)
	}
	name, _ := address()
	return s.printf("Failover to %s successful\n", name)
}

// manualFailover promotes to only after from has stepped down or been fenced.
func (s *session) manualFailover(ctx context.Context, from, to *nameNode, fencer fencing.Methods) error {
	if err := s.checkFailover(ctx, from, to); err != nil {
		return err
	}
	steppedDown := s.stepDown(ctx, from)
	fenced := !steppedDown || s.has(forceFence)
	if fenced {
		if _, err := fencer.Fence(ctx); err != nil {
			return fmt.Errorf("unable to fence %s, so %s was not promoted: %w", from, to.ID, err)
		}
	}

	refusal := to.promote(ctx, s.timers.NewActiveTimeout)
	if refusal == nil {
		return nil
	}
	err := fmt.Errorf("unable to promote %s: %w", to, refusal)
	uncertain := errors.Is(refusal, ipc.ErrOutcomeUnknown)
	if uncertain {
		// A NameNode answers this only once its transition is over.
		s.warnf("%v; waiting for the outcome", err)
		status, statusErr := to.status(ctx, s.timers.NewActiveTimeout)
		if statusErr == nil && status.State == ha.Active {
			return nil
		}
		if errors.Is(statusErr, context.DeadlineExceeded) && !errors.Is(statusErr, ipc.ErrNotSent) || ctx.Err() != nil {
			// It is probably replaying edits, and fencing it would waste that work.
			return mayStillHappen(err)
		}
	}
	if fenced {
		return fmt.Errorf("%w; %s was fenced, so no NameNode is known to be active", err, from.ID)
	}
	if backErr := s.failBack(ctx, from, to, uncertain); backErr != nil {
		return fmt.Errorf("%w; failing back to %s failed too, so no NameNode is known to be active: %w", err, from.ID, backErr)
	}
	return fmt.Errorf("%w; %s is active again", err, from.ID)
}

// checkFailover refuses, before anything has changed, a failover that cannot end well.
func (s *session) checkFailover(ctx context.Context, from, to *nameNode) error {
	if from.Service == to.Service {
		return errors.New("cannot fail over from a NameNode to itself")
	}
	if from.Service.Port == to.Service.Port {
		if ip := from.Service.IP(ctx); ip.IsValid() && ip == to.Service.IP(ctx) {
			return fmt.Errorf("%s and %s are the same NameNode", from, to)
		}
	}
	ready := start(func() (ha.Status, error) { return s.checkStandby(ctx, to) })
	active, silent := s.askOthers(ctx, from.ID, to.ID)
	status, err := ready()
	switch {
	case err != nil:
		return err
	case active != "":
		return fmt.Errorf("%[1]s is active, and would stay so beside %[2]s; run: haadmin -failover %[1]s %[2]s", active, to.ID)
	case !status.Ready && !s.has(forceActive):
		return fmt.Errorf("%s is not ready to become active (--%s overrides this): %s", to, forceActive, status.NotReadyReason)
	case !status.Ready:
		s.warnf("promoting %s though it is not ready: %s", to, status.NotReadyReason)
	}
	for _, err := range silent {
		s.warnf("%v", err)
	}
	return nil
}

// checkStandby fails unless nn is a healthy standby.
func (s *session) checkStandby(ctx context.Context, nn *nameNode) (ha.Status, error) {
	status, err := nn.status(ctx, s.timers.NewActiveTimeout)
	if err != nil {
		return status, fmt.Errorf("unable to get the state of %s: %w", nn.ID, err)
	}
	if status.State != ha.Standby {
		return status, fmt.Errorf("%s is %s, and only a standby can take over", nn, status.State)
	}
	if err := within(ctx, s.timers.NewActiveTimeout, nn.service.MonitorHealth); err != nil {
		return status, fmt.Errorf("%s did not pass its health check: %w", nn, err)
	}
	return status, nil
}

func (s *session) stepDown(ctx context.Context, nn *nameNode) bool {
	err := nn.demote(ctx, s.timers.GracefulFenceTimeout)
	if err != nil {
		s.warnf("%s did not step down: %v", nn, err)
	}
	return err == nil
}

// failBack restores old after the promotion of failed went wrong. If uncertain,
// that request may yet arrive, so stepping down is not enough.
func (s *session) failBack(ctx context.Context, old, failed *nameNode, uncertain bool) error {
	if _, err := s.checkStandby(ctx, old); err != nil {
		return err
	}
	if !s.stepDown(ctx, failed) || uncertain {
		fencer, err := fencing.New(failed.NameNode, s.fencing)
		if err == nil {
			_, err = fencer.Fence(ctx)
		}
		if err != nil {
			return fmt.Errorf("unable to fence %s: %w", failed, err)
		}
	}
	return mayStillHappen(old.promote(ctx, s.timers.NewActiveTimeout))
}
