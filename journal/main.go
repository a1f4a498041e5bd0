package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/daemon"
	"understudy/internal/timerslack"
	"understudy/internal/vfs"
	"understudy/journal/store"
)

const usage = `Usage: journalnode [generic options] start [settings]
       journalnode [generic options] join [--member HOST:PORT] [--no-roll] [--kinit] [JOURNAL...]
       journalnode [generic options] dump [DIRECTORY...]

start runs the JournalNode in the foreground.
join  fills a wiped or new member from the others, whether or not it is running.
      By default it joins each configured journal that lists this node.
dump  lists and verifies segments and epochs, by default of every journal here.
      It changes nothing, and exits with 2 if it finds damage.

`

// command is one run of the program.
type command struct {
	daemon  *daemon.Daemon
	options hdfsconf.Options

	scrubInterval time.Duration
	scrubMiB      uint32

	joinFlags *pflag.FlagSet
	member    string
	noRoll    bool
	kinit     bool
}

// Main runs the journalnode command and returns its exit code.
func Main(args []string) int {
	err := newCommand().run(args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "journalnode:", err)
	if errors.Is(err, errDamaged) {
		return 2
	}
	return 1
}

func newCommand() *command {
	c := &command{
		daemon:    daemon.New("journalnode"),
		options:   hdfsconf.Options{Program: hdfsconf.JournalNode},
		joinFlags: pflag.NewFlagSet("join", pflag.ContinueOnError),
	}
	c.daemon.Flags.DurationVar(&c.scrubInterval, "scrub-interval", 24*time.Hour, "pause between checks of all finalized segments; 0 never checks")
	c.daemon.Flags.Uint32Var(&c.scrubMiB, "scrub-rate", 8, "`MiB` a second that the check reads; 0 is no limit")
	c.joinFlags.StringVar(&c.member, "member", "", "this node's `HOST:PORT` in the qjournal:// URI, if that name does not resolve to this host")
	c.joinFlags.BoolVar(&c.noRoll, "no-roll", false, "wait for the NameNode's next roll instead of asking for one")
	c.joinFlags.BoolVar(&c.kinit, "kinit", false, "use the Kerberos ticket from kinit instead of the JournalNode's keytab")
	return c
}

func (c *command) run(args []string) error {
	switch {
	case slices.ContainsFunc(args, func(arg string) bool { return slices.Contains([]string{"-h", "-help", "--help"}, arg) }):
		fmt.Print(usage, hdfsconf.OptionsUsage, "\nOptions of join:\n", c.joinFlags.FlagUsages(),
			"\nSettings of start, also read from UNDERSTUDY_* variables and understudy.yaml:\n", c.daemon.Flags.FlagUsages())
		return nil
	case slices.Equal(args, []string{"--version"}):
		fmt.Println("journalnode", daemon.Version)
		return nil
	}
	args, err := c.options.Parse(args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		return errors.New("say start, join or dump: `journalnode --help` explains them")
	}
	verb := args[0]
	if args, err = c.options.Parse(args[1:]); err != nil {
		return err
	}
	switch verb {
	case "start":
		return c.start(args)
	case "join":
		return c.join(args)
	case "dump":
		return c.dump(args)
	}
	return fmt.Errorf("unknown command %q: say start, join or dump", verb)
}

// withConfig runs f as a daemon, once the configuration has proved safe to act on.
func (c *command) withConfig(f func(context.Context, Config, *zap.Logger) error) error {
	conf, err := hdfsconf.Load(c.options)
	if err != nil {
		return err
	}
	if err := conf.CheckSecurity(); err != nil {
		return err
	}
	config, err := ReadConfig(conf)
	if err != nil {
		return err
	}
	return c.daemon.Run(conf.Dir(), func(ctx context.Context, log *zap.Logger) error {
		for _, warning := range config.Warnings {
			log.Warn(warning.Error())
		}
		if config.Credentials, err = c.logIn(ctx, conf, log); err != nil {
			return err
		}
		return f(ctx, config, log)
	})
}

func (c *command) logIn(ctx context.Context, conf *hdfsconf.Config, log *zap.Logger) (_ Credentials, err error) {
	if c.kinit {
		options := c.options
		options.Program = hdfsconf.HAAdmin // the one that logs in from the ticket cache
		if conf, err = hdfsconf.Load(options); err != nil {
			return Credentials{}, err
		}
	}
	return LogIn(ctx, conf, log)
}

func (c *command) start(args []string) error {
	if err := c.daemon.Flags.Parse(args); err != nil {
		return err
	}
	if c.daemon.Flags.NArg() > 0 {
		return fmt.Errorf("bad argument %s: `journalnode --help` lists the good ones", c.daemon.Flags.Arg(0))
	}
	return c.withConfig(func(ctx context.Context, config Config, log *zap.Logger) error {
		if c.scrubInterval != 0 && c.scrubInterval < time.Second {
			return fmt.Errorf("scrub-interval %v: give 1s or more, or 0 for never", c.scrubInterval)
		}
		config.ScrubInterval, config.ScrubBandwidth = c.scrubInterval, int64(c.scrubMiB)<<20
		timerslack.Relax()
		node, err := Listen(ctx, config, log)
		if err != nil {
			return err
		}
		return node.Serve(ctx)
	})
}

func (c *command) join(args []string) error {
	if err := c.joinFlags.Parse(args); err != nil {
		return err
	}
	return c.withConfig(func(ctx context.Context, config Config, _ *zap.Logger) error {
		quorums, err := c.chooseQuorums(ctx, &config)
		if err != nil {
			return err
		}
		say := func(format string, args ...any) {
			fmt.Println(time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
		}
		for _, q := range quorums {
			j := joiner{config: &config, fs: keepOwner(vfs.OS), quorum: q, self: c.member, noRoll: c.noRoll, say: say}
			if err := j.run(ctx); errors.Is(err, store.ErrFormatted) {
				say("Nothing to do: %v. To replace it, stop the JournalNode and move that directory away", err)
			} else if err != nil {
				return fmt.Errorf("journal %s: %w", q.JournalID, err)
			}
		}
		return nil
	})
}

// chooseQuorums returns those of the named journals, or of all, that list this node.
func (c *command) chooseQuorums(ctx context.Context, config *Config) (chosen []Quorum, err error) {
	if len(config.Quorums) == 0 {
		return nil, fmt.Errorf("%s has no qjournal:// URI, so the other members are unknown", hdfsconf.KeySharedEdits)
	}
	named := c.joinFlags.Args()
	for _, id := range named {
		if _, found := config.quorum(id, ""); !found {
			return nil, fmt.Errorf("no qjournal:// URI in %s ends in /%s", hdfsconf.KeySharedEdits, id)
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(config.Quorums), func(q Quorum) bool {
		return len(named) > 0 && !slices.Contains(named, q.JournalID)
	})
	for _, q := range candidates {
		if _, selves, err := config.others(ctx, q, c.member); err != nil || selves > 0 {
			chosen = append(chosen, q)
		}
	}
	if len(chosen) == 0 {
		return candidates[:1], nil // whose join explains what is wrong
	}
	return chosen, nil
}

func (c *command) dump(paths []string) error {
	if i := slices.IndexFunc(paths, func(p string) bool { return strings.HasPrefix(p, "-") }); i >= 0 {
		return fmt.Errorf("bad argument %s: dump takes only directories", paths[i])
	}
	if len(paths) > 0 {
		return dump(os.Stdout, paths)
	}
	conf, err := hdfsconf.Load(c.options)
	if err != nil {
		return err
	}
	config, err := ReadConfig(conf)
	if err != nil {
		return err
	}
	return dump(os.Stdout, config.dirsInUse())
}
