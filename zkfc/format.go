package zkfc

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/prompt"
	"understudy/zkfc/znodes"
)

type formatOptions struct{ force, nonInteractive bool }

// parse takes its flags from the front of args and returns the rest.
func (o *formatOptions) parse(args []string) []string {
	for i, arg := range args {
		switch arg {
		case "-force":
			o.force = true
		case "-nonInteractive":
			o.nonInteractive = true
		default:
			return args[i:]
		}
	}
	return nil
}

func formatZK(ctx context.Context, config hdfsconf.ZooKeeper, options formatOptions, log *zap.Logger) error {
	session, err := znodes.Open(ctx, config, log, func() {})
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, session.Close)()

	reading, err := session.Read()
	switch {
	case errors.Is(err, znodes.ErrNotFormatted):
	case err != nil:
		return err
	case reading.Lock.Held():
		// Without the lock and the breadcrumb, a standby would be promoted beside the active.
		return exit{exitFormatDeclined, fmt.Errorf("not formatting %s: %s's controller holds the lock. Stop every controller, wait %v for their sessions to end, and try again",
			config.Znode, reading.Lock.NameNode, session.Timeout())}
	case options.force:
	case options.nonInteractive:
		return exit{exitFormatDeclined, fmt.Errorf("not formatting %s: it exists already. Add -force to empty it", config.Znode)}
	default:
		fmt.Fprintf(os.Stderr, "%s exists already. Formatting forgets which NameNode was last active.\n", config.Znode)
		answer := make(chan bool, 1)
		go func() { answer <- prompt.Confirm(os.Stdin, os.Stderr, "Proceed formatting "+config.Znode+"?") }()
		select {
		case <-ctx.Done():
			return exit{exitFormatDeclined, errors.New("interrupted")}
		case yes := <-answer:
			if !yes {
				return exit{exitFormatDeclined, fmt.Errorf("not formatting %s", config.Znode)}
			}
		}
	}
	if err := session.Format(); err != nil {
		return err
	}
	log.Info("formatted " + config.Znode)
	return nil
}
