package admin

import (
	"context"
	"errors"
	"fmt"

	"understudy/internal/ha"
	"understudy/internal/ipc"
)

const forceManualWarning = `--forcemanual changes a NameNode's role behind the controllers' backs. That can
leave two NameNodes active, which can corrupt the namespace beyond repair.
To move the active role safely, answer N and use -failover without this flag.

Continue?`

// manualTarget returns the NameNode to change, if the user may change it by hand.
func (s *session) manualTarget(ctx context.Context) (*nameNode, error) {
	nn, err := s.dial(ctx, s.operands[0])
	if err != nil {
		return nil, err
	}
	if nn.AutomaticFailover && s.source != ha.ByUserForced {
		return nil, failf("Automatic failover is enabled for %s, so its controller decides its role.\n"+
			"Use -failover to move the active role, or --%s to override the controller.", nn, forceManual)
	}
	return nn, nil
}

func (s *session) transitionToActive(ctx context.Context) error {
	nn, err := s.manualTarget(ctx)
	if err != nil {
		return err
	}
	if !s.has(forceActive) {
		active, silent := s.askOthers(ctx, nn.ID)
		if active != "" {
			return failf("transitionToActive: Node %[1]s is already active\nTo move the role, run: haadmin -failover %[1]s %[2]s", active, nn.ID)
		}
		if len(silent) > 0 {
			return failf("transitionToActive: %v\nUse -failover to fence it first, or --%s if you know that it is down.", errors.Join(silent...), forceActive)
		}
	}
	return mayStillHappen(nn.promote(ctx, 0))
}

func (s *session) transitionToStandby(ctx context.Context) error {
	nn, err := s.manualTarget(ctx)
	if err != nil {
		return err
	}
	return mayStillHappen(nn.demote(ctx, 0))
}

func (s *session) transitionToObserver(ctx context.Context) error {
	nn, err := s.manualTarget(ctx)
	if err != nil {
		return err
	}
	err = nn.service.TransitionToObserver(ctx, nn.source)
	if ipc.IsClass(err, ha.ClassServiceFailed) {
		return failf("transitionToObserver failed! %v", err)
	}
	return mayStillHappen(err)
}

// mayStillHappen warns that a change of role is not undone by losing its answer.
func mayStillHappen(err error) error {
	if errors.Is(err, ipc.ErrOutcomeUnknown) {
		return fmt.Errorf("%w; the change may still happen, so check with -getAllServiceState", err)
	}
	return err
}
