package admin

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"understudy/internal/ha"
	"understudy/test/stock"
)

func TestManualFailoverWhenThingsGoWrong(t *testing.T) {
	// Only a call that hangs for good should meet this timeout.
	const impatient = "-D ha.failover-controller.new-active.rpc-timeout.ms=1500 "
	refuses := func(methods string) func(context.Context, string) error {
		return func(_ context.Context, method string) error {
			if strings.Contains(methods, method) {
				return errors.New("refused")
			}
			return nil
		}
	}
	// slow never answers the promotion, and then answers as then does.
	slow := func(then func(context.Context) error) func(context.Context, string) error {
		var promoting atomic.Bool
		return func(ctx context.Context, method string) error {
			if method == "active" {
				promoting.Store(true)
				return hang(ctx)
			}
			if promoting.Load() {
				return then(ctx)
			}
			return nil
		}
	}
	for name, test := range map[string]struct {
		options               string
		arrange               func(from, to *fakeNameNode)
		code                  int
		roles, fenced, stderr string
	}{
		"the old active hangs": {
			options: "-D ha.failover-controller.graceful-fence.rpc-timeout.ms=50",
			arrange: func(from, _ *fakeNameNode) { from.on(func(ctx context.Context, _ string) error { return hang(ctx) }) },
			roles:   "aa", fenced: "nn1", stderr: "did not step down",
		},
		"the promotion is refused": {
			arrange: func(_, to *fakeNameNode) { to.on(refuses("active")) },
			code:    exitFailed, roles: "as", stderr: "nn1 is active again",
		},
		"it is refused after fencing": {
			arrange: func(from, to *fakeNameNode) {
				from.set(ha.Standby)
				from.on(refuses("standby"))
				to.on(refuses("active"))
			},
			code: exitFailed, roles: "ss", fenced: "nn1", stderr: "nn1 was fenced",
		},
		"it is refused and the fence for failing back fails": {
			options: "-D dfs.ha.fencing.methods=shell(false)",
			arrange: func(_, to *fakeNameNode) { to.on(refuses("active standby")) },
			code:    exitFailed, roles: "ss", stderr: "failing back to nn1 failed too",
		},
		"the promotion kills the NameNode": {
			arrange: func(_, to *fakeNameNode) {
				to.on(func(ctx context.Context, method string) error {
					if method == "active" {
						to.crash()
						return hang(ctx)
					}
					return nil
				})
			},
			code: exitFailed, roles: "as", fenced: "nn2", stderr: "nn1 is active again",
		},
		"the promotion ends late": {
			options: impatient,
			arrange: func(_, to *fakeNameNode) { to.on(slow(func(context.Context) error { to.set(ha.Active); return nil })) },
			roles:   "sa", stderr: "waiting for the outcome",
		},
		"the promotion goes on and on": {
			options: impatient,
			arrange: func(_, to *fakeNameNode) { to.on(slow(hang)) },
			code:    exitFailed, roles: "ss", stderr: "may still happen",
		},
		"the promotion may yet arrive": {
			options: impatient,
			arrange: func(_, to *fakeNameNode) { to.on(slow(func(context.Context) error { return nil })) },
			code:    exitFailed, roles: "as", fenced: "nn2", stderr: "nn1 is active again",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t, 2)
			test.arrange(c.nodes[0], c.nodes[1])
			code, stdout, stderr := haadmin(t, test.options+" -failover nn1 nn2")
			roles, fenced := c.outcome()
			if code != test.code || (stdout != "") != (code == exitOK) || roles != test.roles || fenced != test.fenced || !strings.Contains(stderr, test.stderr) {
				t.Errorf("exit %d, roles %s, fenced %q, want %+v:\n%s%s", code, roles, fenced, test, stdout, stderr)
			}
		})
	}
}

func TestNameNodesAreAskedInParallel(t *testing.T) {
	// Nobody answers until all have been asked.
	meet := func(nodes []*fakeNameNode) {
		var asked sync.WaitGroup
		asked.Add(len(nodes))
		all := make(chan struct{})
		go func() { asked.Wait(); close(all) }()
		for _, nn := range nodes {
			nn.on(func(ctx context.Context, _ string) error {
				asked.Done()
				select {
				case <-all:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}
	}
	c := newFakeCluster(t, 4)
	meet(c.nodes)
	if _, stdout, _ := haadmin(t, "-getAllServiceState"); strings.Count(stdout, " standby ") != 3 || strings.Count(stdout, " active ") != 1 {
		t.Errorf("got\n%s", stdout)
	}
	c.nodes[0].set(ha.Standby)
	c.nodes[0].on(nil)
	meet(c.nodes[1:])
	if code, _, stderr := haadmin(t, "-transitionToActive nn1"); code != exitOK {
		t.Error(stderr)
	}
}

func TestEachNameNodeGetsOneLine(t *testing.T) {
	c := newFakeCluster(t, 2)
	c.nodes[0].on(func(context.Context, string) error { return errors.New("first\nsecond") })
	code, stdout, _ := haadmin(t, "-getAllServiceState")
	if lines := strings.Split(stdout, "\n"); code != exitOK || len(lines) != 3 || !strings.HasSuffix(lines[0], " Failed to connect: first second") {
		t.Errorf("exit %d:\n%s", code, stdout)
	}
}

func TestAPeersErrorCannotActOnTheTerminal(t *testing.T) {
	c := newFakeCluster(t, 2)
	c.nodes[0].on(func(context.Context, string) error { return errors.New("no\x1b[2J\u009b\aroom") })
	for _, args := range []string{"-getServiceState nn1", "-getAllServiceState", "-failover nn1 nn2"} {
		_, stdout, stderr := haadmin(t, args)
		if out := stdout + stderr; !strings.Contains(out, "room") || strings.ContainsAny(out, "\x1b\u009b\a") {
			t.Errorf("%s: got %q", args, out)
		}
	}
}

func TestNothingIsForcedOrInsecureByAccident(t *testing.T) {
	c := newFakeCluster(t, 2)
	t.Setenv("UNDERSTUDY_FORCEFENCE", "true")
	krb5 := filepath.Join(t.TempDir(), "krb5.conf")
	stock.WriteFile(t, krb5, "[libdefaults]\ndefault_realm = EXAMPLE.TEST\n")
	t.Setenv("KRB5_CONFIG", krb5)
	t.Setenv("KRB5CCNAME", filepath.Join(t.TempDir(), "absent"))
	code, _, stderr := haadmin(t, "-D hadoop.security.authentication=kerberos -failover nn1 nn2")
	if roles, _ := c.outcome(); code != exitFailed || roles != "as" || !strings.Contains(stderr, "kinit") {
		t.Errorf("with Kerberos and no ticket: exit %d, roles %s: %s", code, roles, stderr)
	}
	code, _, stderr = haadmin(t, "-failover nn1 nn2")
	if roles, fenced := c.outcome(); code != exitOK || roles != "sa" || fenced != "" {
		t.Errorf("exit %d, roles %s, fenced %q: %s", code, roles, fenced, stderr)
	}
}

func TestFencingHasADeadline(t *testing.T) {
	c := newFakeCluster(t, 2)
	code, _, stderr := haadmin(t, "-D dfs.ha.fencing.methods=shell(sleep${IFS}600) -failover --forcefence --fence-timeout 50ms nn1 nn2")
	if roles, _ := c.outcome(); code != exitFailed || roles != "ss" || !strings.Contains(stderr, "50ms") {
		t.Errorf("exit %d, roles %s: %s", code, roles, stderr)
	}
}
