package admin

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"understudy/hdfsconf"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/znodes"
)

// orderTimeout is longer than a controller waits for ZooKeeper, so that we hear why it gave up.
const orderTimeout = 10 * time.Second

func maintenanceCommand() command {
	return command{
		name: "-maintenance", synopsis: "[list | pause | resume | avoid <serviceId> | allow <serviceId>] [-reason TEXT] [-for DURATION] [-json]",
		maxOperands: 2, switches: []string{asJSON},
		options: func(flags *pflag.FlagSet) {
			flags.String("reason", "", "")
			flags.Duration("for", time.Hour, "")
		},
		help: "pause stops automatic failover, and resume starts it again. Meanwhile -failover still works.\n" +
			"avoid keeps one NameNode from being chosen, and allow undoes that.\n" +
			"  -reason TEXT    why, which pause and avoid need\n" +
			"  -for DURATION   when they expire, such as 30m or 12h (default 1h)\n" +
			"It prints what is in force, and exits with 3 if a controller will ignore that.",
		run: (*session).maintenance,
	}
}

// maintenanceRequest returns nil for a mere listing.
func (s *session) maintenanceRequest() (*control.MaintainRequest, error) {
	verb, operands := "list", s.operands
	if len(operands) > 0 {
		verb, operands = operands[0], operands[1:]
	}
	places := verb == "pause" || verb == "avoid"
	var request control.MaintainRequest
	switch {
	case (verb == "avoid" || verb == "allow") && len(operands) == 1 && operands[0] != "":
		request.NameNode = operands[0]
	case !slices.Contains([]string{"list", "pause", "resume"}, verb) || len(operands) > 0:
		return nil, failf("maintenance: incorrect arguments\n%s", maintenanceCommand().usage())
	}
	if !places && (s.flags.Changed("for") || s.flags.Changed("reason")) {
		return nil, failf("maintenance: -reason and -for go with pause or avoid\n%s", maintenanceCommand().usage())
	}
	if places {
		request.Reason, _ = s.flags.GetString("reason")
		if request.For, _ = s.flags.GetDuration("for"); request.For == 0 {
			return nil, failf("maintenance: -for must be positive, since every hold expires")
		}
	}
	if verb == "list" {
		return nil, nil
	}
	return &request, nil
}

// maintenanceResult is what -maintenance prints.
type maintenanceResult struct {
	Holds []core.Hold `json:"holds"`
	// IgnoredBy names the NameNodes whose controllers will not obey a hold that concerns them.
	IgnoredBy []string `json:"ignoredBy"`
}

func (s *session) maintenance(ctx context.Context) error {
	request, err := s.maintenanceRequest()
	if err != nil {
		return err
	}
	config, err := s.election()
	if err != nil {
		return err
	}
	if request != nil {
		if err := request.Validate(config.Nameservice); err != nil {
			return illegalArgument(err)
		}
	}
	roll := s.callRoll(ctx, config.Nameservice)
	holds, err := s.maintain(ctx, config, roll, request)
	if err != nil {
		return err
	}

	result := maintenanceResult{Holds: append([]core.Hold{}, holds...), IgnoredBy: []string{}}
	for _, a := range roll {
		switch {
		case a.err == nil || !slices.ContainsFunc(holds, func(h core.Hold) bool { return h.NameNode == "" || h.NameNode == a.nameNode }):
		case control.IsUnsupported(a.err):
			s.warnf("%v, and ignores maintenance. Stop it to keep %s from being chosen.", a.failure(), a.nameNode)
			result.IgnoredBy = append(result.IgnoredBy, a.nameNode)
		default:
			s.warnf("%v. It will obey only if it is Understudy's.", a.failure())
		}
	}
	if err := s.printMaintenance(result); err != nil || len(result.IgnoredBy) == 0 {
		return err
	}
	return &failure{code: exitIncomplete}
}

// maintain carries out the request, if any, and returns the holds in force.
func (s *session) maintain(ctx context.Context, config *hdfsconf.Controller, roll rollCall, request *control.MaintainRequest) ([]core.Hold, error) {
	if request == nil {
		if i := slices.IndexFunc(roll, isConnected); i >= 0 {
			return roll[i].reply.Holds, nil
		}
		return inZooKeeper(ctx, config, (*znodes.Session).Holds)
	}
	agent, err := roll.agent()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	reply, err := control.Maintain.Call(ctx, agent, *request)
	if err != nil {
		return nil, err
	}
	if !reply.Changed {
		s.warnf("there was no such hold to lift.")
	}
	s.awaitHolds(ctx, roll, reply.Holds)
	return reply.Holds, nil
}

// awaitHolds returns once the controllers have read them, so that the operator's next step finds them in force.
func (s *session) awaitHolds(ctx context.Context, roll rollCall, holds []core.Hold) {
	ctx, cancel := context.WithTimeout(ctx, 2*rollCallTimeout)
	defer cancel()
	for _, a := range roll {
		for isConnected(a) && !slices.EqualFunc(core.InForce(a.reply.Holds, time.Now()), core.InForce(holds, time.Now()), core.Hold.Equal) {
			time.Sleep(2 * time.Millisecond)
			if a.reply, a.err = control.GetReport.Call(ctx, a.controller, control.None{}); a.err != nil {
				s.warnf("%s's controller has yet to see the change.", a.nameNode)
			}
		}
	}
}

func (s *session) printMaintenance(result maintenanceResult) error {
	if s.has(asJSON) {
		return printJSON(s, result)
	}
	if len(result.Holds) == 0 {
		return s.printf("No maintenance is in force.\n")
	}
	for _, hold := range result.Holds {
		if err := s.printf("%s (%v left)\n", plain.Line(hold.String()), time.Until(hold.Until).Round(time.Second)); err != nil {
			return err
		}
	}
	return nil
}
