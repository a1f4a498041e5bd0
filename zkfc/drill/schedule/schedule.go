// Package schedule says when drills are due: a cron expression, read on the
// wall clock of one time zone, less the blackout dates.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a static binary may run where the system has none

	"github.com/robfig/cron/v3"
)

// horizon is how many years ahead a slot is looked for: far enough for any 29 February.
const horizon = 9

// Schedule is a set of instants, the slots. Without an expression it is empty, but still has its blackouts.
type Schedule struct {
	cron      cron.Schedule
	zone      *time.Location
	blackouts []blackout
}

// Parse reads a cron expression, the name of a time zone, and blackout dates.
func Parse(expression, zone string, blackouts []string) (*Schedule, error) {
	s := new(Schedule)
	var err error
	// "Local" could mean another hour to each controller.
	if s.zone, err = time.LoadLocation(zone); err != nil || s.zone == time.Local {
		return nil, fmt.Errorf("time zone %q: give a name such as UTC or Europe/Berlin", zone)
	}
	for _, text := range blackouts {
		b, err := parseBlackout(text)
		if err != nil {
			return nil, fmt.Errorf("blackout %q: %w", text, err)
		}
		s.blackouts = append(s.blackouts, b)
	}
	if expression = strings.TrimSpace(expression); expression != "" {
		if s.cron, err = parseCron(expression); err != nil {
			return nil, fmt.Errorf("schedule %q: %w", expression, err)
		}
	}
	return s, nil
}

func parseCron(expression string) (cron.Schedule, error) {
	switch {
	case strings.Contains(expression, "TZ="):
		return nil, errors.New("the time zone is a setting of its own")
	case strings.HasPrefix(expression, "@every"):
		return nil, errors.New("@every would give each controller different slots: name the times, as in '0 11 * * TUE'")
	}
	parsed, err := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("%w; the fields are minute, hour, day, month and weekday, as in '0 11 * * TUE'", err)
	}
	// The library looks five years ahead, and these five hold every date.
	if parsed.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("there is no such date")
	}
	return parsed, nil
}

// Next returns the first slot after now, or the zero time if there is none.
//
// Where daylight saving skips a wall-clock time, its slot is skipped. Where a
// time comes twice, only its first coming is a slot.
func (s *Schedule) Next(now time.Time) time.Time {
	if s.cron == nil {
		return time.Time{}
	}
	wall := s.wallClock(now)
	for limit := wall.AddDate(horizon, 0, 0); wall.Before(limit); {
		next := s.cron.Next(wall)
		if next.IsZero() {
			wall = wall.AddDate(4, 0, 0)
			continue
		}
		wall = next
		if s.blackoutOn(wall) != "" {
			wall = wall.Truncate(24 * time.Hour).Add(24*time.Hour - time.Second)
		} else if slot := s.firstInstant(wall); slot.After(now) {
			return slot
		}
	}
	return time.Time{}
}

// Blackout returns the entry that covers the day of t, or "".
func (s *Schedule) Blackout(t time.Time) string { return s.blackoutOn(s.wallClock(t)) }

func (s *Schedule) blackoutOn(wall time.Time) string {
	for _, b := range s.blackouts {
		if b.covers(wall) {
			return b.text
		}
	}
	return ""
}

// wallClock returns what the zone's clocks show at t, as a time in UTC, where no hour is skipped or repeated.
func (s *Schedule) wallClock(t time.Time) time.Time {
	_, offset := t.In(s.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstInstant returns when the zone's clocks first show wall, or the zero time if they never do.
func (s *Schedule) firstInstant(wall time.Time) time.Time {
	// The offset is one of those in force before and after any change near that time.
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(s.zone).Zone()
		if t := wall.Add(-time.Duration(offset) * time.Second); s.wallClock(t).Equal(wall) {
			return t.In(s.zone)
		}
	}
	return time.Time{}
}
