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

const (
	// DefaultTimeout is each method's deadline unless configured.
	DefaultTimeout = time.Minute
	// With a death certificate an sshfence cannot change the outcome, so a
	// failover does not wait long for it.
	certifiedTimeout = 2 * time.Second
)

// Options are the settings that Hadoop has no key for. The zero value is usable.
type Options struct {
	Logger *zap.Logger
	// Timeout bounds each method. Zero means [DefaultTimeout].
	Timeout time.Duration
	// KnownHosts is where sshfence checks and records host keys. If empty, it
	// is ~/.ssh/known_hosts, and /etc/ssh/ssh_known_hosts is checked too.
	KnownHosts string
}

// AddFlags declares the options as --fence-timeout and --fence-known-hosts.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.Timeout, "fence-timeout", DefaultTimeout, "deadline of each fencing method")
	flags.StringVar(&o.KnownHosts, "fence-known-hosts", "", "file of SSH host keys for sshfence (default ~/.ssh/known_hosts)")
}

// Request holds what the caller knows about one occasion for fencing.
type Request struct {
	// Certified says that the victim has a death certificate. That stands in for
	// an sshfence that fails. A failing shell stays the operator's veto.
	Certified bool
	// Manual marks `haadmin -failover`, where Hadoop calls the victim the "source".
	Manual bool
}

// Attempt is one run of one method.
type Attempt struct {
	// Method is safe to show: it leaves out a shell command's arguments.
	Method   string
	Duration time.Duration
	// Evidence says what a method that succeeded saw or did.
	Evidence string
	Err      error
	// Excused is set if the method failed and the death certificate stood in.
	Excused bool
}

// Succeeded reports whether the attempt fenced the victim.
func (a Attempt) Succeeded() bool { return a.Err == nil || a.Excused }

func (a Attempt) String() string {
	took := a.Duration.Round(time.Millisecond)
	switch {
	case a.Err == nil:
		return fmt.Sprintf("%s succeeded in %v: %s", a.Method, took, a.Evidence)
	case a.Excused:
		return fmt.Sprintf("%s failed in %v, but a death certificate stands in for it: %v", a.Method, took, a.Err)
	}
	return fmt.Sprintf("%s failed in %v: %v", a.Method, took, a.Err)
}

// ErrNotFenced is matched by every error of [Fencer.Fence].
var ErrNotFenced = errors.New("no fencing method succeeded")

// method is one line of the list, bound to a victim.
type method interface {
	fmt.Stringer
	// fence returns soon after ctx ends.
	fence(ctx context.Context, req Request) (evidence string, err error)
	// check finds, without the network, what will make fence fail.
	check(req Request) error
}

// Fencer fences one NameNode. It is safe for concurrent use.
type Fencer struct {
	methods []method
	timeout time.Duration
	log     *zap.Logger
}

// New parses the methods configured for victim. It does no I/O. It fails if
// there are none or one is malformed, naming the file, line and key.
func New(victim *hdfsconf.NameNode, options Options) (*Fencer, error) {
	if options.Timeout < 0 {
		return nil, fmt.Errorf("fence-timeout is %v: it must be positive", options.Timeout)
	}
	specs, err := parse(victim.Fencing.Methods)
	if err != nil {
		return nil, victim.Config.Errorf(hdfsconf.KeyFencingMethods, "%v", err)
	}
	f := &Fencer{
		timeout: cmp.Or(options.Timeout, DefaultTimeout),
		log:     cmp.Or(options.Logger, zap.NewNop()).With(zap.String("victim", victim.ID)),
	}
	for _, spec := range specs {
		switch spec.kind {
		case kindShell:
			f.methods = append(f.methods, &shell{command: spec.command, victim: victim, log: f.log})
		case kindSSH:
			f.methods = append(f.methods, &sshfence{
				user: spec.user, port: spec.port, victim: victim, log: f.log,
				hostKeys: &hostKeys{file: options.KnownHosts, log: f.log},
			})
		}
	}
	return f, nil
}

// Methods returns the methods in order, named as in an [Attempt].
func (f *Fencer) Methods() []string {
	names := make([]string, len(f.methods))
	for i, m := range f.methods {
		names[i] = m.String()
	}
	return names
}

// Check returns the reasons why methods are bound to fail, such as an
// unreadable key, so that they come to light before a failover. It touches
// neither the victim nor the network.
func (f *Fencer) Check(req Request) []error {
	var problems []error
	for _, m := range f.methods {
		if err := m.check(req); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", m, err))
		}
	}
	return problems
}

// Fence runs the methods in order until one succeeds, and logs and returns each
// attempt. The victim is fenced if and only if the error is nil.
func (f *Fencer) Fence(ctx context.Context, req Request) ([]Attempt, error) {
	var attempts []Attempt
	var failures []string
	for _, m := range f.methods {
		if ctx.Err() != nil {
			return attempts, fmt.Errorf("%w: %w", ErrNotFenced, ctx.Err())
		}
		attempt := f.try(ctx, m, req)
		attempts = append(attempts, attempt)
		if attempt.Succeeded() {
			f.log.Info(attempt.String())
			return attempts, nil
		}
		f.log.Warn(attempt.String())
		failures = append(failures, attempt.String())
	}
	return attempts, fmt.Errorf("%w: %s", ErrNotFenced, strings.Join(failures, "; "))
}

func (f *Fencer) try(ctx context.Context, m method, req Request) Attempt {
	_, bySSH := m.(*sshfence)
	excusable := bySSH && req.Certified
	timeout := f.timeout
	if excusable {
		timeout = min(timeout, certifiedTimeout)
	}
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not done within %v", timeout))
	defer cancel()

	start := time.Now()
	evidence, err := m.fence(limited, req)
	return Attempt{
		Method:   m.String(),
		Duration: time.Since(start),
		Evidence: evidence,
		Err:      err,
		Excused:  err != nil && excusable && ctx.Err() == nil,
	}
}
