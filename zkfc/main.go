// Package zkfc is the failover controller: the command line, and the sockets,
// processes and timers around the decisions of package core.
package zkfc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/fencing"
	"understudy/hdfsconf"
	"understudy/internal/daemon"
	"understudy/zkfc/drill"
	"understudy/zkfc/history"
	"understudy/zkfc/hooks"
	"understudy/zkfc/page"
	"understudy/zkfc/znodes"
)

// Stock's exit codes.
const (
	exitError          = 1
	exitFormatDeclined = 2
	exitNotFormatted   = 3
	exitNoFencer       = 4
	exitManualFailover = 5
	exitNoZooKeeper    = 6
)

// exit is an error with an exit code of its own.
type exit struct {
	code int
	error
}

const usage = `Usage: zkfc [generic options] [start] [settings]
       zkfc [generic options] -formatZK [-force] [-nonInteractive]

start runs the failover controller of this host's NameNode, in the foreground.
-formatZK creates the nameservice's znode. If it exists, it is emptied after a
prompt: -force skips the prompt, and -nonInteractive alone declines.

`

// settings are those that Hadoop has no key for.
type settings struct {
	fencing            fencing.Options
	killStoppedAfter   time.Duration
	killPromotionAfter time.Duration
	rehearseEvery      time.Duration
	historySize        int
	drills             drill.Settings
	page               page.Settings
	hooks              hooks.Settings
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	s.fencing.AddFlags(flags)
	flags.DurationVar(&s.killStoppedAfter, "kill-stopped-after", 5*time.Second,
		"kill an active NameNode that a signal has left stopped for this long; 0 never does")
	flags.DurationVar(&s.killPromotionAfter, "kill-promotion-after", 0,
		"kill a NameNode whose promotion has not ended after this long (default: ten times "+hdfsconf.KeyNewActiveTimeout+")")
	flags.DurationVar(&s.rehearseEvery, "rehearse-every", time.Hour, "how often to rehearse sshfence and test credentials; 0 only when asked")
	flags.IntVar(&s.historySize, "history-size", history.DefaultSize, "how many entries of history to keep in ZooKeeper")
	s.drills.AddFlags(flags)
	s.page.AddFlags(flags)
	s.hooks.AddFlags(flags)
}

func (s *settings) validate() error {
	if s.historySize < 1 || s.historySize > history.MaxSize {
		return fmt.Errorf("history-size is %d: it must be from 1 to %d", s.historySize, history.MaxSize)
	}
	if s.rehearseEvery != 0 && s.rehearseEvery < time.Second {
		return fmt.Errorf("rehearse-every is %v: it must be 0, or at least 1s", s.rehearseEvery)
	}
	return nil
}

// Main runs the zkfc command and returns its exit code.
func Main(args []string) int {
	err := run(args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "zkfc:", err)
	if e, ok := errors.AsType[exit](err); ok {
		return e.code
	}
	switch {
	case errors.Is(err, znodes.ErrUnreachable):
		return exitNoZooKeeper
	case errors.Is(err, znodes.ErrNotFormatted):
		return exitNotFormatted
	}
	return exitError
}

func run(args []string) error {
	d := daemon.New("zkfc")
	var own settings
	own.addFlags(d.Flags)
	switch {
	case slices.ContainsFunc(args, func(arg string) bool { return slices.Contains([]string{"-h", "-help", "--help"}, arg) }):
		fmt.Print(usage, hdfsconf.OptionsUsage, "\nSettings, also read from UNDERSTUDY_* variables and understudy.yaml:\n", d.Flags.FlagUsages())
		return nil
	case slices.Equal(args, []string{"--version"}):
		fmt.Println("zkfc", daemon.Version)
		return nil
	}

	options := hdfsconf.Options{Program: hdfsconf.ZKFC}
	args, err := options.Parse(args)
	if err == nil && len(args) > 0 && args[0] == "start" {
		args, err = options.Parse(args[1:])
	}
	if err != nil {
		return err
	}
	var format *formatOptions
	if len(args) > 0 && args[0] == "-formatZK" {
		format = new(formatOptions)
		args = format.parse(args[1:])
	}
	if len(args) > 0 && !strings.HasPrefix(args[0], "--") {
		return fmt.Errorf("bad argument %s: `zkfc -help` lists the good ones", args[0])
	}
	if err := d.Flags.Parse(args); err != nil {
		return err
	}
	if d.Flags.NArg() > 0 {
		return fmt.Errorf("bad argument %s: `zkfc -help` lists the good ones", d.Flags.Arg(0))
	}

	conf, err := hdfsconf.Load(options)
	if err != nil {
		return err
	}
	if err := conf.CheckSecurity(); err != nil {
		return err
	}
	return d.Run(conf.Dir(), func(ctx context.Context, log *zap.Logger) error {
		if err := own.validate(); err != nil {
			return err
		}
		config, err := describe(ctx, conf)
		if err != nil {
			return err
		}
		if format != nil {
			return formatZK(ctx, config.ZooKeeper, *format, log)
		}
		// Most of the live heap is the ZooKeeper client's buffers, which cost nothing to collect, and Go would let garbage match them.
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(20)
		}
		return serve(ctx, config, own, log)
	})
}

func describe(ctx context.Context, conf *hdfsconf.Config) (*hdfsconf.Controller, error) {
	nameservice, id, err := conf.LocalNameNode(ctx)
	if err != nil {
		return nil, err
	}
	config, err := conf.Controller(nameservice, id)
	if err != nil {
		return nil, err
	}
	if !config.Local.AutomaticFailover {
		return nil, exit{exitManualFailover, config.Local.Config.Errorf(hdfsconf.KeyAutomaticFailover,
			"automatic failover is off for %s: set this to true to run a controller", nameservice)}
	}
	return config, nil
}
