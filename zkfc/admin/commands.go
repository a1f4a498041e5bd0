package admin

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"understudy/hdfsconf"
	"understudy/internal/daemon"
)

// command is one row of the table from which parsing and help follow.
type command struct {
	name     string
	synopsis string // of its arguments
	help     string
	// minOperands and maxOperands bound the arguments that are not flags.
	minOperands, maxOperands int
	switches                 []string
	// options declares the flags that take a value.
	options func(*pflag.FlagSet)
	// offline commands get no configuration unless they load it themselves.
	offline bool
	run     func(*session, context.Context) error
}

// The switches.
const (
	forceActive = "forceactive"
	forceFence  = "forcefence"
	forceManual = "forcemanual"
	asJSON      = "json"
)

const (
	helpCommand = "-help"
	unlimited   = 1 << 30
)

// commands returns the table, in alphabetical order.
func commands() []command {
	table := slices.Concat(basicCommands(), operatorCommands(), drillCommands(), []command{historyCommand(), maintenanceCommand()})
	slices.SortFunc(table, func(a, b command) int { return strings.Compare(a.name, b.name) })
	return table
}

func basicCommands() []command {
	return []command{{
		name: "-checkConfig", synopsis: "[-json]", switches: []string{asJSON},
		help:    "Shows the cluster that the configuration describes, where each value is set, and any mistakes.\nIt uses no network, and exits with 1 if there is an error.",
		offline: true, run: (*session).checkConfig,
	}, {
		name: "-checkHealth", synopsis: "<serviceId>", minOperands: 1, maxOperands: 1,
		help: "Has the NameNode check its own health, and exits with 255 unless it is healthy.",
		run:  (*session).checkHealth,
	}, {
		name: "-confirmFenced", synopsis: "<serviceId>", minOperands: 1, maxOperands: 1,
		help: "Gives your word that the last active NameNode is down, so that a failover blocked on fencing it goes on.\n" +
			"Make sure first: if it still runs, it can serve stale reads.",
		run: (*session).confirmFenced,
	}, {
		name: "-failover", synopsis: "[--forcefence] [--forceactive] <serviceId> <serviceId>", minOperands: 2, maxOperands: 2,
		switches: []string{forceFence, forceActive, forceManual},
		help: "Moves the active role from the first NameNode to the second.\n" +
			"With automatic failover on, their controllers do the work. With it off:\n" +
			"  --forcefence              fences the first even if it steps down\n" +
			"  --forceactive             promotes the second even if it is not ready\n" +
			"  --fence-timeout DURATION  bounds each fencing method\n" +
			"  --fence-known-hosts FILE  holds sshfence's host keys",
		run: (*session).failover,
	}, {
		name: "-getAllServiceState", maxOperands: unlimited,
		help: "Prints each NameNode's address and role. It exits with 0 even if some do not answer.",
		run:  (*session).getAllServiceState,
	}, {
		name: "-getServiceState", synopsis: "<serviceId>", minOperands: 1, maxOperands: 1,
		help: "Prints the NameNode's role: active, standby, observer or initializing.",
		run:  (*session).getServiceState,
	}, {
		name: helpCommand, synopsis: "<command>", maxOperands: 1,
		help:    "Explains a command.",
		offline: true, run: (*session).help,
	}, {
		name: "-transitionToActive", synopsis: "[--forceactive] <serviceId>", minOperands: 1, maxOperands: 1,
		switches: []string{forceActive, forceManual},
		help: "Promotes the NameNode, and fences nobody.\n" +
			"It refuses if another is active or does not answer, unless given --forceactive." + manualHelp,
		run: (*session).transitionToActive,
	}, {
		name: "-transitionToObserver", synopsis: "<serviceId>", minOperands: 1, maxOperands: 1, switches: []string{forceManual},
		help: "Makes a standby NameNode an observer." + manualHelp,
		run:  (*session).transitionToObserver,
	}, {
		name: "-transitionToStandby", synopsis: "<serviceId>", minOperands: 1, maxOperands: 1, switches: []string{forceManual},
		help: "Makes an active or observer NameNode a standby." + manualHelp,
		run:  (*session).transitionToStandby,
	}, {
		name:    "-version",
		help:    "Prints Understudy's version.",
		offline: true, run: func(s *session, _ context.Context) error { return s.printf("%s\n", daemon.Version) },
	}}
}

const manualHelp = "\nWith automatic failover on, it needs --forcemanual."

func findCommand(name string) (command, bool) {
	table := commands()
	if i := slices.IndexFunc(table, func(c command) bool { return c.name == name }); i >= 0 {
		return table[i], true
	}
	return command{}, false
}

// parse reads: generic options, -ns, the command, then its flags and operands in any order.
func (s *session) parse(args []string) (command, error) {
	args, err := s.options.Parse(args)
	if err == nil && len(args) > 0 && args[0] == "-ns" {
		if len(args) == 1 {
			return command{}, failf("Missing nameservice ID\n%s", usage())
		}
		s.nameservice = args[1]
		args, err = s.options.Parse(args[2:])
	}
	switch {
	case err != nil:
		return command{}, illegalArgument(err)
	case len(args) == 0:
		return command{}, failf("Missing command\n%s", usage())
	case !strings.HasPrefix(args[0], "-"):
		return command{}, failf("Bad command '%s': commands start with '-'\n%s", args[0], usage())
	}
	name, args := args[0], slices.Clone(args[1:])
	if name == "-h" || name == "--help" {
		name = helpCommand
	}
	cmd, ok := findCommand(name)
	if !ok {
		return cmd, failf("%s: Unknown command\n%s", name[1:], usage())
	}

	// The switches stay out of the settings, so that no variable or file can force anything.
	s.settings = daemon.New(string(hdfsconf.HAAdmin))
	s.fencing.AddFlags(s.settings.Flags)
	s.flags = pflag.NewFlagSet(name, pflag.ContinueOnError)
	s.flags.SetOutput(io.Discard)
	s.flags.AddFlagSet(s.settings.Flags)
	for _, name := range cmd.switches {
		s.flags.Bool(name, false, "")
	}
	if cmd.options != nil {
		cmd.options(s.flags)
	}
	s.operands = args
	if name != helpCommand { // whose operand starts with a dash
		if err := s.flags.Parse(doubleDashes(s.flags, args)); err != nil {
			return cmd, failf("%s: incorrect arguments: %v\n%s", name[1:], err, cmd.usage())
		}
		s.operands = s.flags.Args()
	}
	if len(s.operands) < cmd.minOperands || len(s.operands) > cmd.maxOperands {
		return cmd, failf("%s: incorrect number of arguments\n%s", name[1:], cmd.usage())
	}
	return cmd, nil
}

// doubleDashes lets a flag have one dash, as in Hadoop.
func doubleDashes(flags *pflag.FlagSet, args []string) []string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if len(args[i]) < 2 || args[i][0] != '-' {
			continue
		}
		name := strings.TrimPrefix(args[i][1:], "-")
		args[i] = "--" + name
		if flag := flags.Lookup(name); flag != nil && flag.NoOptDefVal == "" {
			i++ // its value stays as it is
		}
	}
	return args
}

// has reports whether the command takes this switch and was given it.
func (s *session) has(name string) bool {
	on, _ := s.flags.GetBool(name)
	return on
}

const usageHead = "Usage: haadmin [-ns <nameserviceId>]"

func (c command) brief() string { return "[" + strings.TrimSpace(c.name+" "+c.synopsis) + "]" }

func (c command) usage() string { return usageHead + " " + c.brief() }

func usage() string {
	var text strings.Builder
	fmt.Fprintln(&text, usageHead)
	for _, c := range commands() {
		fmt.Fprintln(&text, "    "+c.brief())
	}
	return text.String() + "\n" + hdfsconf.OptionsUsage
}

func (s *session) help(context.Context) error {
	if len(s.operands) == 0 {
		return s.printf("%s", usage())
	}
	name := "-" + strings.TrimPrefix(s.operands[0], "-")
	cmd, ok := findCommand(name)
	switch {
	case !ok:
		return failf("%s: Unknown command\n%s", name, usage())
	case cmd.synopsis == "":
		return s.printf("%s: %s\n", name, cmd.help)
	}
	return s.printf("%s [%s]: %s\n", name, cmd.synopsis, cmd.help)
}
