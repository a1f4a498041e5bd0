package admin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
)

// peerTimeout bounds asking whether another NameNode is active, as in Hadoop.
const peerTimeout = 5 * time.Second

// nameNode is a NameNode that haadmin can call. Its calls are made once each,
// and a timeout of 0 is none.
type nameNode struct {
	*hdfsconf.NameNode
	service *ha.ServiceClient
	source  ha.Source
}

// dial does no I/O. The connection that the first call opens ends with ctx.
func (s *session) dial(ctx context.Context, id string) (*nameNode, error) {
	described, err := s.conf.Contact(s.nameservice, id)
	if err != nil {
		return nil, illegalArgument(err)
	}
	nn := &nameNode{NameNode: described, service: ha.NewServiceClient(described.Service.String(), s.client), source: s.source}
	context.AfterFunc(ctx, nn.service.Close)
	return nn, nil
}

func (nn *nameNode) String() string { return fmt.Sprintf("%s (%s)", nn.ID, nn.Service) }

// javaName is how Hadoop's haadmin refers to the NameNode.
func (nn *nameNode) javaName(ctx context.Context) string {
	// Hadoop looks up the name of an address that it dials, and it does not dial the lifeline.
	if _, err := netip.ParseAddr(nn.Lifeline.Host); err == nil {
		return "NameNode at /" + nn.Lifeline.String()
	}
	a := nn.Health()
	return "NameNode at " + a.HostName(ctx) + strings.TrimPrefix(a.JavaString(ctx), a.Host)
}

// within runs call under a timeout, which its error then mentions.
func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	if timeout == 0 {
		return call(ctx)
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(bounded)
	if err != nil && errors.Is(bounded.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w (waited %v)", err, timeout)
	}
	return err
}

func (nn *nameNode) status(ctx context.Context, timeout time.Duration) (status ha.Status, err error) {
	err = within(ctx, timeout, func(ctx context.Context) error {
		status, err = nn.service.Status(ctx)
		return err
	})
	return status, err
}

func (nn *nameNode) promote(ctx context.Context, timeout time.Duration) error {
	return within(ctx, timeout, func(ctx context.Context) error { return nn.service.TransitionToActive(ctx, nn.source) })
}

func (nn *nameNode) demote(ctx context.Context, timeout time.Duration) error {
	return within(ctx, timeout, func(ctx context.Context) error { return nn.service.TransitionToStandby(ctx, nn.source) })
}

// start runs work in the background, and returns the function that waits for its result.
func start[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
}

// askOthers asks all NameNodes but the given ones, in parallel. It returns the
// id of an active one, if any, and why each of the rest gave no answer.
func (s *session) askOthers(ctx context.Context, except ...string) (active string, silent []error) {
	ids := slices.DeleteFunc(slices.Clone(s.nameNodes), func(id string) bool { return slices.Contains(except, id) })
	answers := make([]func() (ha.Status, error), len(ids))
	for i, id := range ids {
		answers[i] = start(func() (ha.Status, error) {
			nn, err := s.dial(ctx, id)
			if err != nil {
				return ha.Status{}, err
			}
			return nn.status(ctx, peerTimeout)
		})
	}
	for i, answer := range answers {
		if status, err := answer(); err != nil {
			silent = append(silent, fmt.Errorf("cannot tell whether %s is active: %w", ids[i], err))
		} else if status.State == ha.Active {
			return ids[i], nil
		}
	}
	return "", silent
}
