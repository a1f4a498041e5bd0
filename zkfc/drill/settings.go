package drill

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"understudy/zkfc/history"
)

// maxWait bounds the budget and the timeouts: no other drill can run meanwhile.
const maxWait = 24 * time.Hour

// Settings are a controller's own.
type Settings struct {
	// These apply when its NameNode is the victim.
	allow          bool
	supervised     bool
	restartCommand string
	restartTimeout time.Duration
	returnTimeout  time.Duration

	// These apply when it coordinates.
	cron, zone string
	blackouts  []string
	mode       string
	budget     time.Duration
	dir        string
	files      bool
	maxLag     int64
}

// AddFlags declares the settings.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.allow, "allow-drills", false, "let a drill kill this controller's NameNode, or make it step down")
	flags.BoolVar(&s.supervised, "drill-supervised", false, "declare that a supervisor restarts the NameNode after kill -9")
	flags.StringVar(&s.restartCommand, "drill-restart-command", "", "shell `command` that starts the NameNode in the background after a drill")
	flags.DurationVar(&s.restartTimeout, "drill-restart-timeout", 2*time.Minute, "how long drill-restart-command may run")
	flags.DurationVar(&s.returnTimeout, "drill-return-timeout", time.Hour, "how long the NameNode may take to be a ready standby again")
	flags.StringVar(&s.cron, "drill-schedule", "", "cron `expression` for unattended drills, such as '0 11 * * TUE'")
	flags.StringVar(&s.zone, "drill-time-zone", "UTC", "time `zone` of drill-schedule and drill-blackout")
	flags.StringSliceVar(&s.blackouts, "drill-blackout", nil, "`dates` without scheduled drills: 2030-12-24, 2030-12-20..2031-01-03, or 12-24 for every year")
	flags.StringVar(&s.mode, "drill-mode", string(history.DrillKill), "kill or graceful")
	flags.DurationVar(&s.budget, "drill-budget", 30*time.Second, "the longest pause in writes with which a drill passes")
	flags.StringVar(&s.dir, "drill-dir", "/", "existing HDFS `directory` in which a drill makes and removes its own")
	flags.BoolVar(&s.files, "drill-files", true, "have drills write files to the DataNodes, besides directories")
	flags.Int64Var(&s.maxLag, "drill-max-lag", 100_000, "how many `edits` a standby may be behind when a drill begins")
}

func (s *Settings) validate() error {
	s.restartCommand = strings.TrimSpace(s.restartCommand)
	switch {
	case s.supervised && s.restartCommand != "":
		return errors.New("drill-supervised and drill-restart-command are both set, and would start the NameNode twice: choose one")
	case !path.IsAbs(s.dir):
		return fmt.Errorf("drill-dir is %q: give a path in HDFS that begins with /", s.dir)
	case s.maxLag < 0:
		return fmt.Errorf("drill-max-lag is %d: it must not be negative", s.maxLag)
	}
	return errors.Join(checkMode("drill-mode", history.DrillMode(s.mode)), checkWait("drill-budget", s.budget),
		checkWait("drill-restart-timeout", s.restartTimeout), checkWait("drill-return-timeout", s.returnTimeout))
}

func checkMode(name string, mode history.DrillMode) error {
	if mode != history.DrillKill && mode != history.DrillGraceful {
		return fmt.Errorf("%s is %q: use kill or graceful", name, mode)
	}
	return nil
}

func checkWait(name string, d time.Duration) error {
	if d <= 0 || d > maxWait {
		return fmt.Errorf("%s is %v: it must be positive, and at most %gh", name, d, maxWait.Hours())
	}
	return nil
}
