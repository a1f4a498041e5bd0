package zkfc

import (
	"context"

	"github.com/spf13/pflag"

	"understudy/zkfc/control"
)

type drillSettings struct{}

func (s *drillSettings) addFlags(*pflag.FlagSet) {}

// drills is the controller's part in drills.
type drills struct{ c *controller }

func newDrills(c *controller, _ drillSettings) (*drills, error) { return &drills{c: c}, nil }

func (d *drills) serve(control.Server) {}

// run returns once ctx has ended.
func (d *drills) run(ctx context.Context) { <-ctx.Done() }

// report does no I/O.
func (d *drills) report() control.Drills { return control.Drills{} }
