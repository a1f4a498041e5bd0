package fencing

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/hdfsconf"
	"understudy/test/sshd"
	"understudy/test/stock"
	"understudy/test/victim"
)

func TestARehearsalKillsNothingAndFailsWhereAFenceWould(t *testing.T) {
	server, uid := startUnprivileged(t)
	stranger := sshd.NewKey(t, filepath.Join(t.TempDir(), "stranger"), "-t", "ed25519")
	type trial struct {
		victim   victim.Options
		settings []string
		failure  string
	}
	trials := []trial{
		{victim: victim.Options{UID: uid}},
		{victim: victim.Options{UID: uid, Name: "docker-proxy"}, failure: "docker-proxy"},
		{victim: victim.Options{UID: uid}, settings: []string{hdfsconf.KeySSHKeyFiles + "=" + stranger}, failure: "ssh to"},
	}
	if uid != 0 {
		trials = append(trials, trial{failure: "belongs to uid 0"})
	}
	for _, c := range trials {
		c.victim.Listen = stock.Loopback(stock.Port(t))
		p := victim.Start(t, c.victim)
		alive := watch(t, p)
		attempt, rehearsed := sshMethods(t, server, c.victim.Listen, c.settings...)[0].Rehearse(t.Context())
		want := c.failure
		if want == "" {
			want = fmt.Sprintf("could kill process %d,", p.PID())
		}
		if !rehearsed || (attempt.Err == nil) != (c.failure == "") || !strings.Contains(attempt.String(), want) {
			t.Errorf("got %v, want %q", attempt, want)
		}
		if !alive() {
			t.Errorf("a rehearsal killed its victim: %v", attempt)
		}
	}
}

func TestAShellMethodIsNeverRehearsed(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	_, rehearsed := methodsOf(t, nameNode(t, "127.0.0.1:1", "shell(touch "+trace+")"), Options{})[0].Rehearse(t.Context())
	if _, err := os.Stat(trace); rehearsed || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("rehearsed: %v, and its file: %v", rehearsed, err)
	}
}
