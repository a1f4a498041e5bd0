package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSlots(t *testing.T) {
	for _, c := range []struct {
		name, cron, zone, blackouts, from, want string
	}{
		{"weekly", "0 11 * * TUE", "Europe/Berlin", "", "2027-03-20T00:00:00Z", "2027-03-23T11:00:00+01:00 2027-03-30T11:00:00+02:00"},
		{"a slot is not after itself", "@daily", "UTC", "", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z"},
		{"seconds", "*/20 * * * * *", "UTC", "", "2027-01-01T00:00:19.9Z", "2027-01-01T00:00:20Z 2027-01-01T00:00:40Z"},
		{"a skipped hour", "30 2 * * *", "Europe/Berlin", "", "2027-03-27T00:00:00Z", "2027-03-27T02:30:00+01:00 2027-03-29T02:30:00+02:00"},
		{"a repeated hour", "30 2 * * *", "Europe/Berlin", "", "2027-10-30T12:00:00Z", "2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00"},
		{"starting in the repeat", "30 2 * * *", "Europe/Berlin", "", "2027-10-31T02:10:00+01:00", "2027-11-01T02:30:00+01:00"},
		{"a skipped midnight", "@daily", "America/Sao_Paulo", "", "2017-10-14T12:00:00Z", "2017-10-16T00:00:00-02:00"},
		{"a skipped day", "0 9 * * *", "Pacific/Apia", "", "2011-12-29T10:00:00-10:00", "2011-12-31T09:00:00+14:00"},
		{"blackout in the zone's own day", "0 1 * * *", "Asia/Tokyo", "2027-05-02", "2027-04-30T00:00:00Z", "2027-05-01T01:00:00+09:00 2027-05-03T01:00:00+09:00"},
		{"a range", "@daily", "UTC", "2027-12-20..2028-01-03", "2027-12-18T01:00:00Z", "2027-12-19T00:00:00Z 2028-01-04T00:00:00Z"},
		{"every year", "@monthly", "UTC", "11-01..09-30", "2027-01-01T00:00:00Z", "2027-10-01T00:00:00Z 2028-10-01T00:00:00Z"},
		{"leap days", "0 0 29 2 *", "UTC", "", "2096-01-01T00:00:00Z", "2096-02-29T00:00:00Z 2104-02-29T00:00:00Z"},
		{"all blacked out", "* * * * * *", "UTC", "01-01..12-31", "2027-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
		{"no schedule", "", "UTC", "", "2027-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := Parse(c.cron, c.zone, strings.Fields(c.blackouts))
			if err != nil {
				t.Fatal(err)
			}
			now, err := time.Parse(time.RFC3339, c.from)
			if err != nil {
				t.Fatal(err)
			}
			for want := range strings.FieldsSeq(c.want) {
				if now = s.Next(now); now.Format(time.RFC3339) != want {
					t.Fatalf("got %v, want %s", now, want)
				}
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ cron, zone, blackout, want string }{
		{"0 11 * *", "UTC", "01-01", "the fields are"},
		{"0 25 * * *", "UTC", "01-01", "above maximum"},
		{"0 0 31 2 *", "UTC", "01-01", "no such date"},
		{"@every 1h", "UTC", "01-01", "different slots"},
		{"CRON_TZ=UTC", "UTC", "01-01", "setting of its own"},
		{"@daily", "Local", "01-01", "give a name"},
		{"@daily", "Europe/Atlantis", "01-01", "give a name"},
		{"", "UTC", "2027-02-29", "give a date"},
		{"", "UTC", "24.12.2027", "give a date"},
		{"", "UTC", "2027-1-2", "give a date"},
		{"", "UTC", "12-20..2028-01-03", "give a date"},
		{"", "UTC", "2027-12-20..", "give a date"},
		{"", "UTC", "2027-12-20..2027-01-03", "ends before"},
	} {
		if _, err := Parse(c.cron, c.zone, []string{c.blackout}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// The model walks through real time, a quarter of an hour at a step, and remembers what the clocks have shown.
func TestAgreesWithAWalkThroughTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"UTC", "Europe/London", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Chatham"}).Draw(t, "zone")
		minute := 15 * rapid.IntRange(0, 3).Draw(t, "minute")
		firstHour, hourStep := rapid.IntRange(0, 3).Draw(t, "hour"), rapid.IntRange(1, 24).Draw(t, "step")
		location, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		start := time.Date(2027, time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, location)
		if _, change := start.ZoneBounds(); !change.IsZero() && change.Year() < 2030 {
			start = change.AddDate(0, 0, -3)
		}
		dark := start.AddDate(0, 0, rapid.IntRange(0, 6).Draw(t, "blackout")).Format(time.DateOnly)
		s, err := Parse(fmt.Sprintf("%d %d-23/%d * * *", minute, firstHour, hourStep), zone, []string{dark})
		if err != nil {
			t.Fatal(err)
		}

		shown := map[string]bool{}
		var promised time.Time
		for now := start; now.Before(start.AddDate(0, 0, 7)); now = now.Add(15 * time.Minute) {
			clock := now.Format(time.DateTime)
			isDark := strings.HasPrefix(clock, dark)
			isSlot := now.Minute() == minute && now.Hour() >= firstHour && (now.Hour()-firstHour)%hourStep == 0 && !shown[clock] && !isDark
			shown[clock] = true
			next := s.Next(now.Add(-time.Nanosecond))
			if next.Equal(now) != isSlot || next.Before(now) || (s.Blackout(now) != "") != isDark {
				t.Fatalf("at %v: slot %v, blackout %v; but got %v, %q", now, isSlot, isDark, next, s.Blackout(now))
			}
			if !promised.Before(now) && !next.Equal(promised) {
				t.Fatalf("at %v the next slot moved from %v to %v", now, promised, next)
			}
			promised = next
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("0 11 * * TUE", "12-20..01-03")
	f.Add("*/5 0 0 29 2 ?", "2027-12-24")
	f.Fuzz(func(t *testing.T, expression, blackout string) {
		s, err := Parse(expression, "Europe/Berlin", []string{blackout})
		if err != nil {
			return
		}
		now := time.Date(2027, 3, 28, 0, 59, 0, 0, time.UTC)
		if next := s.Next(now); !next.IsZero() && (!next.After(now) || s.Blackout(next) != "") {
			t.Fatalf("got %v", next)
		}
	})
}
