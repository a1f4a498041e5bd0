package admin

import (
	"context"
	"errors"
	"os"
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/control"
	"understudy/zkfc/znodes"
)

// lastCall is how long a NameNode said to be fenced gets to show that it is not.
const lastCall = time.Second

func (s *session) confirmFenced(ctx context.Context) error {
	id := s.operands[0]
	config, err := s.election()
	if err != nil {
		return err
	}
	roll := make(chan rollCall, 1)
	go func() { roll <- s.callRoll(ctx, config.Nameservice) }()
	// The breadcrumb may name a NameNode that has left the configuration.
	if nn, err := s.dial(ctx, id); err == nil {
		if status, err := nn.status(ctx, lastCall); err == nil && status.State == ha.Active {
			return failf("%v answers that it is active, so it is not fenced. Stop it, or power off its host, first.", nn)
		}
	}

	agent, err := (<-roll).agent()
	switch {
	case err == nil:
		ctx, cancel := context.WithTimeout(ctx, orderTimeout)
		defer cancel()
		_, err = control.ConfirmFenced.Call(ctx, agent, control.ConfirmFencedRequest{NameNode: id})
	case errors.Is(err, errNoController):
		// A firewall must not keep an operator from ending an outage.
		host, _ := os.Hostname()
		_, err = inZooKeeper(ctx, config, func(z *znodes.Session) (control.None, error) {
			return control.None{}, z.ConfirmFenced(id, s.login.User()+" on "+host)
		})
	}
	if err != nil {
		return err
	}
	return s.printf("Recorded that %s is fenced. A standby under Understudy's controller will now be promoted.\n", id)
}
