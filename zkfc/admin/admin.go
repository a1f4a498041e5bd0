// Package admin is haadmin. Scripts depend on its standard output and exit
// codes, which are Hadoop's; standard error is for people.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/daemon"
	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/plain"
	"understudy/internal/prompt"
)

// Exit codes.
const (
	exitOK        = 0
	exitBadConfig = 1
	exitFailed    = 255
)

// Terminal is where haadmin talks to its user.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
}

// session is one run of haadmin.
type session struct {
	Terminal
	options     hdfsconf.Options
	nameservice string // from -ns until load completes it
	operands    []string
	flags       *pflag.FlagSet
	settings    *daemon.Daemon
	fencing     fencing.Options

	// Set by load.
	conf      *hdfsconf.Config
	nameNodes []string
	timers    hdfsconf.FailoverTimers
	login     *login.Login
	client    ipc.ClientOptions
	source    ha.Source
}

// failure is an error that is worded and has chosen its exit code.
type failure struct {
	code    int
	message string
}

func (f *failure) Error() string { return f.message }

func failf(format string, args ...any) error {
	return &failure{exitFailed, fmt.Sprintf(format, args...)}
}

func illegalArgument(err error) error { return failf("Illegal argument: %v", err) }

func badConfig(err error) error { return &failure{exitBadConfig, "Bad configuration: " + err.Error()} }

// Main runs haadmin with the arguments after the program's name, and returns its exit code.
func Main(ctx context.Context, args []string, terminal Terminal) int {
	s := &session{Terminal: terminal, options: hdfsconf.Options{Program: hdfsconf.HAAdmin}, source: ha.ByUser}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	err := s.run(ctx, args)
	if err == nil {
		return exitOK
	}
	f, ok := errors.AsType[*failure](err)
	if !ok {
		f = &failure{exitFailed, "Operation failed: " + err.Error()}
	}
	// A message may quote a peer's.
	for line := range strings.Lines(strings.TrimRight(f.message, "\n")) {
		fmt.Fprintln(s.Err, plain.Line(strings.TrimSuffix(line, "\n")))
	}
	return f.code
}

func (s *session) run(ctx context.Context, args []string) error {
	cmd, err := s.parse(args)
	if err != nil {
		return err
	}
	if !cmd.offline {
		if err := s.load(ctx); err != nil {
			return err
		}
	}
	if s.has(forceManual) {
		if !prompt.Confirm(s.In, s.Err, forceManualWarning) {
			return failf("Aborted: nothing was changed.")
		}
		s.source = ha.ByUserForced
	}
	return cmd.run(s, ctx)
}

// load reads what every command that calls the cluster needs.
func (s *session) load(ctx context.Context) (err error) {
	if err := s.loadCluster(ctx); err != nil {
		return err
	}
	if s.nameservice, s.nameNodes, err = s.conf.NameNodeIDs(s.nameservice); err != nil {
		return illegalArgument(err)
	}
	return nil
}

// loadCluster is the part of load that chooses no nameservice.
func (s *session) loadCluster(ctx context.Context) (err error) {
	if s.conf, err = hdfsconf.Load(s.options); err != nil {
		return badConfig(err)
	}
	if err := s.conf.CheckSecurity(); err != nil {
		return badConfig(err)
	}
	if s.timers, err = s.conf.FailoverTimers(); err != nil {
		return badConfig(err)
	}
	if s.login, err = login.Open(ctx, s.conf, nil); err != nil {
		return err
	}
	s.client = s.login.IPCClient()
	s.client.ConnectTimeout = s.timers.ConnectTimeout
	return nil
}

// printf writes to standard output. A result that nobody can read is a failure.
func (s *session) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(s.Out, format, args...)
	return err
}

func printJSON[T any](s *session, value T) error {
	encoder := json.NewEncoder(s.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (s *session) warnf(format string, args ...any) {
	fmt.Fprintln(s.Err, "Warning:", plain.Line(fmt.Sprintf(format, args...)))
}
