// Package fencing makes sure that a NameNode which would not step down can no
// longer act, by the methods listed in dfs.ha.fencing.methods.
package fencing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/hdfsconf"
)

// DefaultTimeout is each method's deadline unless configured.
const DefaultTimeout = time.Minute

// Options are the settings that Hadoop has no key for. The zero value is usable.
type Options struct {
	Logger *zap.Logger
	// Timeout bounds each method. Zero means [DefaultTimeout].
	Timeout time.Duration
	// KnownHosts is where sshfence checks and records host keys. If empty, it
	// is ~/.ssh/known_hosts, and /etc/ssh/ssh_known_hosts is checked too.
	KnownHosts string
	// Manual marks `haadmin -failover`, where Hadoop calls the victim the "source".
	Manual bool
}

// AddFlags declares the settings --fence-timeout and --fence-known-hosts.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Timeout, "fence-timeout", DefaultTimeout, "deadline of each fencing method")
	flags.StringVar(&o.KnownHosts, "fence-known-hosts", "", "file of SSH host keys for sshfence (default ~/.ssh/known_hosts)")
}

// Attempt is one run of one method. The victim is fenced if Err is nil.
type Attempt struct {
	Method   string
	Duration time.Duration
	// Evidence says what a method that succeeded saw or did.
	Evidence string
	Err      error
}

func (a Attempt) String() string {
	took := a.Duration.Round(time.Millisecond)
	if a.Err != nil {
		return fmt.Sprintf("%s failed in %v: %v", a.Method, took, a.Err)
	}
	return fmt.Sprintf("%s succeeded in %v: %s", a.Method, took, a.Evidence)
}

// mechanism is a way to fence one victim.
type mechanism interface {
	// fence returns soon after ctx ends.
	fence(ctx context.Context) (evidence string, err error)
	// check finds, without the network, what will make fence fail.
	check() error
}

// Method is one line of the list, bound to its victim. It is safe for concurrent use.
type Method struct {
	name      string
	mechanism mechanism
	timeout   time.Duration
	log       *zap.Logger
}

// String is safe to show: it leaves out a shell command's arguments.
func (m *Method) String() string { return m.name }

// SSHAddress returns the host:port that an sshfence logs in to, or "" for a shell.
func (m *Method) SSHAddress() string {
	if s, ok := m.mechanism.(*sshfence); ok {
		return s.addr()
	}
	return ""
}

// Fence runs the method once, under its own deadline, and logs the outcome.
func (m *Method) Fence(ctx context.Context) Attempt {
	attempt := m.attempt(ctx, m.mechanism.fence)
	if attempt.Err != nil {
		m.log.Warn("fencing failed", zap.Duration("took", attempt.Duration), zap.Error(attempt.Err))
	} else {
		m.log.Info("fenced", zap.Duration("took", attempt.Duration), zap.String("evidence", attempt.Evidence))
	}
	return attempt
}

// Rehearse logs in as an sshfence would, and finds that it could kill the victim,
// without doing so. A shell command is never run, since nobody can know what it does.
func (m *Method) Rehearse(ctx context.Context) (attempt Attempt, rehearsed bool) {
	ssh, ok := m.mechanism.(*sshfence)
	if !ok {
		return Attempt{Method: m.name}, false
	}
	return m.attempt(ctx, ssh.rehearse), true
}

func (m *Method) attempt(ctx context.Context, run func(context.Context) (string, error)) Attempt {
	ctx, cancel := context.WithTimeoutCause(ctx, m.timeout, fmt.Errorf("not done within %v (fence-timeout)", m.timeout))
	defer cancel()
	start := time.Now()
	evidence, err := run(ctx)
	return Attempt{Method: m.name, Duration: time.Since(start), Evidence: evidence, Err: err}
}

// Methods are the ways to fence one NameNode, in order.
type Methods []*Method

// New parses the methods configured for victim. It does no I/O. It fails if
// there are none or one is malformed, naming the file, line and key.
func New(victim *hdfsconf.NameNode, options Options) (Methods, error) {
	if options.Timeout < 0 {
		return nil, fmt.Errorf("fence-timeout is %v: it must be positive", options.Timeout)
	}
	specs, err := parse(victim.Fencing.Methods)
	if err != nil {
		return nil, victim.Config.Errorf(hdfsconf.KeyFencingMethods, "%v", err)
	}
	methods := make(Methods, len(specs))
	for i, spec := range specs {
		log := cmp.Or(options.Logger, zap.NewNop()).With(zap.String("victim", victim.ID), zap.Stringer("method", spec))
		methods[i] = &Method{name: spec.String(), timeout: cmp.Or(options.Timeout, DefaultTimeout), log: log}
		switch spec.kind {
		case kindShell:
			methods[i].mechanism = &shell{command: spec.command, manual: options.Manual, victim: victim, log: log}
		case kindSSH:
			methods[i].mechanism = &sshfence{
				user: spec.user, port: spec.port, victim: victim, log: log,
				hostKeys: &hostKeys{file: options.KnownHosts, log: log},
			}
		}
	}
	return methods, nil
}

// Check returns the reasons why methods are bound to fail, such as an
// unreadable key, so that they come to light before a failover. It touches
// neither the victim nor the network.
func (ms Methods) Check() []error {
	var problems []error
	for _, m := range ms {
		if err := m.mechanism.check(); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", m, err))
		}
	}
	return problems
}

// ErrNotFenced is matched by every error of [Methods.Fence].
var ErrNotFenced = errors.New("no fencing method succeeded")

// Fence runs the methods in order until one succeeds, and returns each attempt.
// The victim is fenced if and only if the error is nil.
func (ms Methods) Fence(ctx context.Context) ([]Attempt, error) {
	var attempts []Attempt
	var failures []string
	for _, m := range ms {
		if ctx.Err() != nil {
			return attempts, fmt.Errorf("%w: %w", ErrNotFenced, ctx.Err())
		}
		attempt := m.Fence(ctx)
		attempts = append(attempts, attempt)
		if attempt.Err == nil {
			return attempts, nil
		}
		failures = append(failures, attempt.String())
	}
	return attempts, fmt.Errorf("%w: %s", ErrNotFenced, strings.Join(failures, "; "))
}
