package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"understudy/internal/ipc"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/history"
)

// The flags of -drill.
const (
	drillDryRun      = "dryRun"
	drillKill        = "kill"
	drillGraceful    = "graceful"
	drillBudget      = "budget"
	drillSchedule    = "schedule"
	drillAcknowledge = "acknowledge"
)

// Its exit codes, besides exitIncomplete.
const (
	exitDrillFailed  = 2
	exitDrillRefused = 4
)

const (
	// drillLookup bounds a question that a controller may have to put to ZooKeeper.
	drillLookup = 15 * time.Second
	drillGates  = 2 * time.Minute
	// drillSilence is how long we follow a drill of which no controller can tell.
	drillSilence = time.Minute
)

func drillCommands() []command {
	return []command{{
		name: "-drill", synopsis: "[-dryRun] [-kill|-graceful] [-budget <duration>] [-schedule] [-acknowledge] [-json]",
		switches: []string{drillDryRun, drillKill, drillGraceful, drillSchedule, drillAcknowledge, asJSON},
		options:  func(flags *pflag.FlagSet) { flags.Duration(drillBudget, 0, "") },
		help: "Has the controllers kill the active NameNode, if every gate is open, and reports how the cluster coped.\n" +
			"  -dryRun           shows each gate, and changes nothing\n" +
			"  -kill, -graceful  kill -9, or a graceful failover (default: the controller's drill-mode)\n" +
			"  -budget DURATION  the longest pause in writes that passes (default: its drill-budget)\n" +
			"  -schedule         shows the schedule, and the running and the last drill\n" +
			"  -acknowledge      resumes the schedule after a failed drill\n" +
			"It exits with 2 if the drill failed or the schedule is stopped, 3 if the outcome is unknown, and 4 if a gate refused.",
		run: (*session).drill,
	}}
}

func (s *session) drill(ctx context.Context) error {
	if err := s.checkDrillFlags(); err != nil {
		return err
	}
	controllers, err := s.drillControllers(ctx)
	if err != nil {
		return err
	}
	switch {
	case s.has(drillSchedule):
		return s.showSchedule(ctx, controllers)
	case s.has(drillAcknowledge):
		return s.acknowledgeDrill(ctx, controllers[0])
	}
	order := control.DrillOrder{ID: control.NewDrillID(time.Now()), DryRun: s.has(drillDryRun)}
	order.Budget, _ = s.flags.GetDuration(drillBudget)
	if s.has(drillKill) {
		order.Mode = history.DrillKill
	} else if s.has(drillGraceful) {
		order.Mode = history.DrillGraceful
	}
	return s.runDrill(ctx, controllers, order)
}

func (s *session) checkDrillFlags() error {
	for _, pair := range [][2]string{
		{drillKill, drillGraceful}, {drillSchedule, drillAcknowledge},
		{drillSchedule, drillDryRun}, {drillSchedule, drillKill}, {drillSchedule, drillGraceful}, {drillSchedule, drillBudget},
		{drillAcknowledge, drillDryRun}, {drillAcknowledge, drillKill}, {drillAcknowledge, drillGraceful}, {drillAcknowledge, drillBudget},
	} {
		if s.flags.Changed(pair[0]) && s.flags.Changed(pair[1]) {
			return illegalArgument(fmt.Errorf("-%s does not go with -%s", pair[0], pair[1]))
		}
	}
	if budget, _ := s.flags.GetDuration(drillBudget); budget <= 0 && s.flags.Changed(drillBudget) {
		return illegalArgument(errors.New("-budget must be positive, such as 10s"))
	}
	return nil
}

// drillController is a controller, with its report or why it gave none.
type drillController = answer[control.Report]

// drillRank puts first those that answer, and among them those whose NameNode is not about to be killed.
func drillRank(c drillController) int {
	switch {
	case c.err != nil:
		return 3
	case !c.reply.Connected:
		return 2
	case c.reply.HoldsLock:
		return 1
	}
	return 0
}

// drillControllers returns all of them, the best coordinator first. It fails if there is none.
func (s *session) drillControllers(ctx context.Context) (rollCall, error) {
	config, err := s.election()
	if err != nil {
		return nil, err
	}
	roll := s.callRoll(ctx, config.Nameservice)
	slices.SortFunc(roll, func(a, b drillController) int {
		return cmp.Or(drillRank(a)-drillRank(b), strings.Compare(a.nameNode, b.nameNode))
	})
	if roll[0].err == nil {
		return roll, nil
	}
	text := "No controller will see to drills:"
	for _, c := range roll {
		text += "\n  " + plain.Line(control.ExplainDrillCall(c.nameNode, c.err).Error())
	}
	return nil, failf("%s", text)
}

func askAboutDrills[Request, Reply any](ctx context.Context, c drillController, timeout time.Duration, method control.Method[Request, Reply], request Request) (reply Reply, err error) {
	err = within(ctx, timeout, func(ctx context.Context) (err error) {
		reply, err = method.Call(ctx, c.controller, request)
		return err
	})
	if err != nil {
		err = control.ExplainDrillCall(c.nameNode, err)
	}
	return reply, err
}

func (s *session) runDrill(ctx context.Context, controllers rollCall, order control.DrillOrder) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	view := drillView{session: s}
	first, err := askAboutDrills(ctx, controllers[0], drillGates, control.StartDrill, order)
	if err != nil && (order.DryRun || !errors.Is(err, ipc.ErrOutcomeUnknown)) {
		return err
	}
	report := &first
	for heard := time.Now(); report == nil || report.Result == history.DrillRunning || report.Result == ""; {
		if report != nil && report.Result != "" {
			heard = time.Now()
			view.progress(report)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return &failure{exitIncomplete, "Interrupted. If drill " + order.ID + " has begun, it goes on: see `haadmin -drill -schedule`."}
		}
		if report, err = followDrill(ctx, controllers, order.ID); report == nil && time.Since(heard) > drillSilence {
			return &failure{exitIncomplete, plain.Line(fmt.Sprintf("No controller can tell what became of drill %s (%v). The next to run will finish it, if it has begun: see `haadmin -history`.", order.ID, err))}
		}
	}
	if err := view.result(report); err != nil {
		return err
	}
	switch report.Result {
	case history.DrillPassed, history.DrillReady:
		return nil
	case history.DrillRefused:
		return &failure{exitDrillRefused, ""}
	}
	return &failure{exitDrillFailed, ""}
}

// followDrill asks one controller after another, and moves the one that knows to the front.
func followDrill(ctx context.Context, controllers rollCall, id string) (*history.Drill, error) {
	why := errors.New("none has it on record")
	for i, c := range controllers {
		report, err := askAboutDrills(ctx, c, drillLookup, control.FollowDrill, id)
		if report != nil {
			controllers[0], controllers[i] = c, controllers[0]
			return report, nil
		} else if err != nil {
			why = err
		}
	}
	return nil, why
}

func (s *session) acknowledgeDrill(ctx context.Context, c drillController) error {
	halted, err := askAboutDrills(ctx, c, drillLookup, control.AcknowledgeDrill, control.None{})
	switch {
	case err != nil:
		return err
	case s.has(asJSON):
		return printJSON(s, map[string]*history.Drill{"acknowledged": halted})
	case halted == nil:
		return s.printf("No failed drill is waiting to be acknowledged.\n")
	}
	return s.printf("Acknowledged that %s\nThe schedule resumes at its next slot.\n", plain.Line(halted.Summary()))
}
