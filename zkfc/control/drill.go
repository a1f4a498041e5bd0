package control

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"understudy/zkfc/history"
)

// Drills is a controller's drill settings, and the nameservice's drill state as it last read it.
type Drills struct {
	// Allowed says that this controller lets a drill take its NameNode.
	Allowed bool `json:"allowed"`
	// Schedule is a cron expression, or "". Next is its next slot outside the blackouts.
	Schedule  string            `json:"schedule,omitempty"`
	TimeZone  string            `json:"time_zone,omitempty"`
	Blackouts []string          `json:"blackouts,omitempty"`
	Next      time.Time         `json:"next,omitzero"`
	Mode      history.DrillMode `json:"mode,omitempty"`
	Budget    time.Duration     `json:"budget_nanoseconds,omitempty"`

	// Running is the drill in progress, and Last the latest that passed or failed.
	Running *history.Drill `json:"running,omitempty"`
	Last    *history.Drill `json:"last,omitempty"`
	// Halted is the failed drill that has stopped the schedule, until `haadmin -drill -acknowledge`.
	Halted *history.Drill `json:"halted,omitempty"`
	// Stale is why the last three may be out of date, if they may.
	Stale string `json:"stale,omitempty"`
}

// DrillOrder asks a controller to coordinate a drill. Zero fields take its settings.
type DrillOrder struct {
	// ID is chosen by the caller, who can so follow a drill whose start went unanswered.
	ID     string            `json:"id"`
	Mode   history.DrillMode `json:"mode,omitempty"`
	Budget time.Duration     `json:"budget_nanoseconds,omitempty"`
	DryRun bool              `json:"dry_run,omitempty"`
}

// NewDrillID returns a name that begins with the time, in UTC.
func NewDrillID(at time.Time) string {
	return at.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// IsDrillID reports whether NewDrillID could have returned id, which is then safe in a path.
func IsDrillID(id string) bool {
	ok, _ := regexp.MatchString(`^\d{8}-\d{6}-[a-z2-7]{4}$`, id)
	return ok
}

// ExplainDrillCall words the failure of a call to the controller of a NameNode.
func ExplainDrillCall(nameNode string, err error) error {
	if IsUnsupported(err) {
		return fmt.Errorf("%s's controller is Hadoop's, or an older Understudy, and takes no part in drills: replace it with this zkfc", nameNode)
	}
	return fmt.Errorf("%s's controller: %w", nameNode, err)
}

// Consent is a controller's word on being a drill's victim. Each string is "" if nothing is wrong.
type Consent struct {
	Allowed bool `json:"allowed"`
	// Blackout is the entry of its own settings that covers today.
	Blackout string `json:"blackout,omitempty"`
	// PID is its NameNode's verified process, and Unverified why there is none.
	PID        int    `json:"pid,omitempty"`
	Unverified string `json:"unverified,omitempty"`
	// Restart is the declared way back, NoRestart why there is none, and ReturnTimeout how long it may take.
	Restart       string        `json:"restart,omitempty"`
	NoRestart     string        `json:"no_restart,omitempty"`
	ReturnTimeout time.Duration `json:"return_timeout_nanoseconds"`
	// Tied is why the NameNode might not outlive the controller.
	Tied string `json:"tied,omitempty"`
}

// The calls that haadmin makes. Drills are named by their ID.
const (
	// StartDrill returns once the gates have been judged. A drill that passes them goes on without its caller.
	StartDrill Method[DrillOrder, history.Drill] = "startDrill"
	// FollowDrill returns the report so far, or nil if no such drill is known.
	FollowDrill Method[string, *history.Drill] = "followDrill"
	// GetDrills reads the state afresh.
	GetDrills Method[None, Drills] = "getDrills"
	// AcknowledgeDrill resumes the schedule, and returns the drill that had stopped it, or nil.
	AcknowledgeDrill Method[None, *history.Drill] = "acknowledgeDrill"
)

// The calls that a coordinator makes to the victim's controller. Their string replies say what was done.
const (
	GetConsent Method[None, Consent] = "getConsent"
	// Strike kills the NameNode; in a graceful drill it only commits to the drill.
	Strike Method[string, string] = "strike"
	// Revive restarts the NameNode, once, if it is dead and there is a restart command.
	Revive Method[string, string] = "revive"
)
