// Command zkserver is a ZooKeeper-compatible server, with its status report and shell.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/internal/daemon"
	"understudy/zkserver"
	"understudy/zkserver/cli"
	"understudy/zkserver/config"
)

const usage = `usage:
  zkserver start [ZOO_CFG]      run a server; without a file, a standalone one on 127.0.0.1:2181
  zkserver status [ZOO_CFG]     show every member's role, zxid and lag
  zkserver cli [COMMAND ...]    run a zkCli command, or a shell
  zkserver version

Each takes --help.
`

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	std := cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	if len(args) == 0 {
		fmt.Fprint(std.Err, usage)
		return 2
	}
	switch args[0] {
	case "start", "start-foreground":
		if err := start(args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
			fmt.Fprintln(std.Err, "zkserver:", err)
			return 1
		}
	case "status":
		return cli.Status(context.Background(), args[1:], stockConfig(), std)
	case "cli":
		return cli.Shell(context.Background(), args[1:], std)
	case "version", "--version":
		fmt.Fprintln(std.Out, "zkserver", daemon.Version)
	case "help", "-h", "-help", "--help":
		fmt.Fprint(std.Out, usage)
	default:
		fmt.Fprintf(std.Err, "zkserver: there is no command %q\n%s", args[0], usage)
		return 2
	}
	return 0
}

// stockConfig is the file that zkServer.sh's variables name, if they are set.
func stockConfig() string {
	if dir := os.Getenv("ZOOCFGDIR"); dir != "" {
		return filepath.Join(dir, cmp.Or(os.Getenv("ZOOCFG"), "zoo.cfg"))
	}
	return ""
}

func start(args []string) error {
	d := daemon.New("zkserver")
	dataDir := d.Flags.String("data-dir", "", "without ZOO_CFG, the `folder` for the data (default ~/.local/state/understudy/zkserver)")
	port := d.Flags.Uint16("port", 2181, "without ZOO_CFG, the loopback port for clients")
	if err := d.Flags.Parse(args); err != nil {
		return err
	}
	path, confDir := cmp.Or(d.Flags.Arg(0), stockConfig()), ""
	if path != "" {
		confDir = filepath.Dir(path)
	}
	if d.Flags.NArg() > 1 || path != "" && (d.Flags.Changed("data-dir") || d.Flags.Changed("port")) {
		return errors.New("give either one ZOO_CFG, or --data-dir and --port")
	}
	return d.Run(confDir, func(ctx context.Context, log *zap.Logger) error {
		cfg, err := load(path, *dataDir, *port)
		if err != nil {
			return err
		}
		go zkserver.TuneRuntime(ctx)
		return zkserver.Run(ctx, cfg, log)
	})
}

func load(path, dataDir string, port uint16) (*config.Config, error) {
	if path != "" {
		return config.Load(path, os.Environ())
	}
	if dataDir == "" {
		if cli.StateDir() == "" {
			return nil, errors.New("there is no home folder to keep the data in; give --data-dir or a zoo.cfg")
		}
		dataDir = filepath.Join(cli.StateDir(), "zkserver")
	}
	cfg, err := config.LoadDefault(dataDir, os.Environ())
	if err != nil {
		return nil, err
	}
	cfg.ClientAddr = net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port)))
	return cfg, nil
}
