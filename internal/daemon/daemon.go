// Package daemon is the start-up that our programs share: settings, logs,
// signals and the metrics endpoint.
package daemon

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Version is set by the linker.
var Version = "dev"

// Daemon is one foreground process. Declare its settings on Flags, parse the
// command line into them, then call Run.
type Daemon struct {
	// Flags holds every setting that Hadoop and ZooKeeper have no key for.
	Flags *pflag.FlagSet

	program      string
	settingsFile string
	logLevel     string
	logFormat    string
}

// New declares the settings that every daemon has.
func New(program string) *Daemon {
	d := &Daemon{program: program, Flags: pflag.NewFlagSet(program, pflag.ContinueOnError)}
	d.Flags.StringVar(&d.settingsFile, settingsFlag, "", "settings `file` (default: "+settingsName+" beside the configuration, if it exists)")
	d.Flags.StringVar(&d.logLevel, "log-level", "info", "debug, info, warn or error; SIGUSR1 switches to debug and SIGUSR2 back")
	d.Flags.StringVar(&d.logFormat, "log-format", "text", "text or json")
	return d
}

// Run completes the settings from the environment and from confDir's
// understudy.yaml, then calls serve with a context that SIGTERM or SIGINT
// ends. A second such signal kills the process.
func (d *Daemon) Run(confDir string, serve func(context.Context, *zap.Logger) error) error {
	if err := d.Load(confDir); err != nil {
		return err
	}
	configured, err := zapcore.ParseLevel(d.logLevel)
	if err != nil {
		return fmt.Errorf("log-level %q: use debug, info, warn or error", d.logLevel)
	}
	level := zap.NewAtomicLevelAt(configured)
	log, err := newLogger(d.logFormat, level)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A log reader that goes away must not take the daemon with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	switches := make(chan os.Signal, 1)
	signal.Notify(switches, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case sig := <-switches:
				if sig == syscall.SIGUSR1 {
					level.SetLevel(zap.DebugLevel)
				} else {
					level.SetLevel(configured)
				}
				log.Warn("log level changed", zap.Stringer("level", level))
			}
		}
	}()
	return serve(ctx, log)
}

func newLogger(format string, level zap.AtomicLevel) (*zap.Logger, error) {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000000Z07:00")
	config.EncodeDuration = zapcore.StringDurationEncoder
	config.EncodeLevel = zapcore.CapitalLevelEncoder
	config.ConsoleSeparator = " "
	var encoder zapcore.Encoder
	switch format {
	case "text":
		encoder = zapcore.NewConsoleEncoder(config)
	case "json":
		encoder = zapcore.NewJSONEncoder(config)
	default:
		return nil, fmt.Errorf("log-format %q: use text or json", format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)), nil
}
