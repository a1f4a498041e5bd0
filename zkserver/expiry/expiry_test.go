package expiry

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSessionsAreDueExactlyAtTheirDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type model struct{ timeout, deadline, reported time.Duration }
		var tracker Tracker
		var now time.Duration
		sessions := map[int64]*model{}
		id := rapid.Int64Range(1, 6)
		span := rapid.Map(rapid.IntRange(0, 3000), func(ms int) time.Duration { return time.Duration(ms) * time.Millisecond })
		t.Repeat(map[string]func(*rapid.T){
			"track": func(t *rapid.T) {
				id, timeout := id.Draw(t, "id"), span.Draw(t, "timeout")
				tracker.Track(id, timeout, now)
				sessions[id] = &model{timeout, now + timeout, -time.Hour}
			},
			"touch": func(t *rapid.T) {
				id, at := id.Draw(t, "id"), now-span.Draw(t, "age")
				tracker.Touch(id, at)
				if s := sessions[id]; s != nil {
					s.deadline = max(s.deadline, at+s.timeout)
				}
			},
			"forget": func(t *rapid.T) {
				id := id.Draw(t, "id")
				tracker.Forget(id)
				delete(sessions, id)
			},
			"wait": func(t *rapid.T) {
				now += span.Draw(t, "wait")
				next, _ := tracker.Next()
				due := tracker.Due(now)
				for id, s := range sessions {
					want := s.deadline <= now && s.reported+retry <= now
					if slices.Contains(due, id) != want || want && next > now {
						t.Fatalf("at %v session %d is %+v, but due is %v and next %v", now, id, *s, due, next)
					}
					if want {
						s.reported = now
					}
				}
				if slices.ContainsFunc(due, func(id int64) bool { return sessions[id] == nil }) {
					t.Fatalf("%v holds a forgotten session", due)
				}
			},
		})
	})
}
