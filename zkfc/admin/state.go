package admin

import (
	"context"
	"fmt"
	"strings"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/plain"
)

func (s *session) getServiceState(ctx context.Context) error {
	nn, err := s.dial(ctx, s.operands[0])
	if err != nil {
		return err
	}
	status, err := nn.status(ctx, s.timers.CLITimeout)
	if err != nil {
		return err
	}
	return s.printf("%s\n", status.State)
}

// getAllServiceState asks in parallel, and prints in configured order as the answers come.
func (s *session) getAllServiceState(ctx context.Context) error {
	lines := make([]func() (string, error), len(s.nameNodes))
	for i, id := range s.nameNodes {
		lines[i] = start(func() (string, error) { return s.stateLine(ctx, id) })
	}
	for _, result := range lines {
		line, err := result()
		if err == nil {
			err = s.printf("%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) stateLine(ctx context.Context, id string) (string, error) {
	nn, err := s.dial(ctx, id)
	if err != nil {
		return "", err
	}
	name := start(func() (string, error) { return nn.Service.HostName(ctx), nil })
	status, err := nn.status(ctx, s.timers.CLITimeout)
	state := status.State.String()
	if err != nil {
		// Scripts count on one line for each NameNode.
		state = "Failed to connect: " + strings.Join(strings.Fields(plain.Line(err.Error())), " ")
	}
	host, _ := name()
	return fmt.Sprintf("%-50s %-10s", fmt.Sprintf("%s:%d", host, nn.Service.Port), state), nil
}

func (s *session) checkHealth(ctx context.Context) error {
	nn, err := s.dial(ctx, s.operands[0])
	if err != nil {
		return err
	}
	err = within(ctx, s.timers.CLITimeout, nn.service.MonitorHealth)
	if ipc.IsClass(err, ha.ClassHealthCheckFailed) {
		return failf("Health check failed: %v", err)
	}
	return err
}
