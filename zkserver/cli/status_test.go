package cli

import (
	"slices"
	"strings"
	"testing"

	"understudy/test/stock"
	"understudy/zkserver/config"
)

func TestLag(t *testing.T) {
	for _, c := range [][3]int64{{0x200000009, 0x200000004, 5}, {0x200000009, 0x20000000a, 0}, {0x200000000, 0x100000777, 0}, {0x200000003, 0x100000777, 3}} {
		if got := *lag(c[0], c[1]); got != c[2] {
			t.Errorf("%#x is %d behind %#x, want %d", c[1], got, c[0], c[2])
		}
	}
}

func TestClientAddresses(t *testing.T) {
	m, err := config.ParseMembership("server.1=0.0.0.0:1:2\nserver.2=b:1:2;2182\nserver.3=c:1:2;front:2183\nserver.4=d:1:2\nserver.5=d:3:4\nserver.6=[::1]:1:2")
	stock.Check(t, err)
	var got []string
	for _, member := range membersOf(m, ":2181") {
		got = append(got, member.Address)
	}
	if want := []string{"127.0.0.1:2181", "b:2182", "front:2183", "", "", "[::1]:2181"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestJudge(t *testing.T) {
	for roles, want := range map[string]string{
		"leader follower follower observer":    "HEALTHY: all 4 members are serving; 1 of",
		"leader follower unreachable observer": "DEGRADED: 3 of 4 members are serving; 0 more",
		"leader unreachable unreachable":       "DEGRADED: only 1 of 3",
		"looking unreachable read-only":        "DOWN",
		"leader follower standalone":           "SPLIT",
	} {
		var members []*member
		for i, role := range strings.Fields(roles) {
			m := &member{ID: int64(i + 1), Role: role, Observer: role == "observer"}
			if slices.Contains([]string{"looking", "unreachable", "read-only"}, role) {
				m.Problem = role
			}
			members = append(members, m)
		}
		if code, got := judge(members); !strings.HasPrefix(got, want) || (code == 0) != strings.HasPrefix(want, "HEALTHY") {
			t.Errorf("%s: %d, %s", roles, code, got)
		}
	}
}
