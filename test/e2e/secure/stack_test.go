package secure_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/hadooppb"
	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/control"
)

const anyLevel = "privacy,integrity,authentication"

// stack is our whole stack around real NameNodes, with every protection on.
type stack struct {
	*cluster.Cluster
	t *testing.T
	// lenient holds the NameNodes that were started with anyLevel.
	lenient map[*cluster.NameNode]bool
}

func TestWholeStack(t *testing.T) {
	options := cluster.Stack(cluster.Ours, 2)
	options.DataNode, options.Secure = true, &cluster.Security{ZooKeeper: true}
	options.ZooKeeper.Security.MemberTLS, options.ZooKeeper.Security.MemberSASL = true, true
	stock.Binary(t, "haadmin")
	s := &stack{Cluster: cluster.New(t, options), t: t, lenient: map[*cluster.NameNode]bool{}}
	for _, z := range s.Controllers {
		z.Flags = []string{"--allow-drills", "--drill-supervised", "--drill-budget=2m"}
	}
	for _, nn := range s.NameNodes {
		// Without this a NameNode asks the KDC in each promotion, and exits in an outage.
		nn.JVMFlags = []string{"-Djavax.security.auth.useSubjectCredsOnly=true"}
	}
	s.Start()
	for _, nn := range s.NameNodes {
		// The failover and the drill restart each once, which readies it for the weaker levels.
		nn.Conf[hdfsconf.KeyRPCProtection] = anyLevel
		nn.OnLaunch = func() { s.lenient[nn] = true }
	}

	scenario := s.Scenarios()
	scenario("refusals", s.refusals)
	scenario("status and check", s.statusAndCheck)
	scenario("kill -9", s.failover)
	scenario("drill", s.drill)
	scenario("each level beside Java", s.levels)
	scenario("handover in a KDC outage", s.outage)
	scenario("expiry and rotation", s.expiry)
}

func (s *stack) refusals() {
	active, standby := s.Pair()
	s.Realm.ExpectRefusals(cluster.Door{
		Addr: controllerAddress(standby), Protocol: ha.ZKFCProtocol, Admitted: s.IPCClient(),
		Method: ha.CedeActive.Name, Request: &hadooppb.CedeActiveRequest{MillisToCede: new(uint32(0))},
	})

	refused := func(impl cluster.Impl, cache string, causes ...string) {
		s.t.Helper()
		cmd := s.HAAdmin(impl, "-failover", active.NameNode.Name, standby.NameNode.Name)
		cmd.Env = append(cmd.Env, "KRB5CCNAME="+cache)
		out, err := cmd.CombinedOutput()
		if err == nil {
			s.t.Fatalf("haadmin succeeded: %s", out)
		}
		cluster.Contains(s.t, string(out), causes...)
	}
	visitor := s.Realm.Cache(cluster.Visitor)
	refused(cluster.Ours, filepath.Join(s.Dir, "no-cache"), "no-cache", "kinit")
	refused(cluster.Ours, visitor, s.Realm.Principal(cluster.Visitor), "is not authorized")
	refused(cluster.Stock, visitor, s.Realm.Principal(cluster.Visitor), "is not authorized")

	// Past the service ACL, which changes without a restart, the administrators' list still holds.
	logged, before := standby.ExpectLog(), s.Realm.Policy[hdfsconf.KeyZKFCACL]
	s.Realm.Policy[hdfsconf.KeyZKFCACL] = "*"
	standby.ConfDir()
	logged("read the service ACLs again")
	client := ha.NewZKFCClient(controllerAddress(standby), s.Realm.ClientAs(cluster.Visitor))
	defer client.Close()
	wantError(s.t, client.GracefulFailover(s.t.Context()), cluster.Visitor, hdfsconf.KeyAdministrators)
	s.Realm.Policy[hdfsconf.KeyZKFCACL] = before
	standby.ConfDir()
	active.NameNode.ExpectState(cluster.Active)
}

func controllerAddress(z *cluster.Controller) string { return z.Host.Address(z.Port) }

// operate runs one of haadmin's reports until it exits with 0, or with 4 for warnings of other things than credentials.
func (s *stack) operate(args ...string) {
	s.t.Helper()
	stock.Eventually(s.t, stock.Patience/4, "haadmin "+args[0]+" to be content", func() error {
		cmd := s.HAAdmin(cluster.Ours, args...)
		text, _ := cmd.CombinedOutput()
		if out := string(text); cmd.ProcessState.ExitCode() != 0 && cmd.ProcessState.ExitCode() != 4 || strings.Contains(out, "[credentials]") {
			return fmt.Errorf("%v:\n%s", cmd.ProcessState, out)
		}
		return nil
	})
}

func (s *stack) statusAndCheck() {
	cluster.Contains(s.t, stock.MustRun(s.t, s.HAAdmin(cluster.Ours, "-checkConfig")), "hadoop.rpc.protection = privacy", hdfsconf.KeyZKFCACL)
	s.operate("-status")
	s.operate("-check")

	// A keytab that would fail the next restart is found now, on the controller's own host.
	keytab := s.Realm.Keytabs["nn"]
	stock.Check(s.t, os.Rename(keytab, keytab+".away"))
	out, err := s.HAAdmin(cluster.Ours, "-check").CombinedOutput()
	stock.Check(s.t, os.Rename(keytab+".away", keytab))
	if err == nil {
		s.t.Errorf("-check passed without the keytab")
	}
	cluster.Contains(s.t, string(out), keytab)
	s.operate("-check")
}

// awaitWarm waits until the daemons have stopped asking the KDC, and returns their count.
func (s *stack) awaitWarm() int {
	count, since := -1, time.Now()
	stock.Eventually(s.t, stock.Patience, "the daemons to hold their tickets", func() error {
		if now := s.Realm.DaemonRequests(); now != count {
			count, since = now, time.Now()
		}
		// A peer that has just come up is noticed within 2 s.
		if time.Since(since) < 2500*time.Millisecond {
			return fmt.Errorf("%d requests", count)
		}
		return nil
	})
	return count
}

func (s *stack) failover() {
	// Daemons that have yet to call anyone must have their tickets too.
	old, next := s.Pair()
	next.Stop()
	next.Start()
	before := s.awaitWarm()
	old.NameNode.Kill()
	next.NameNode.AwaitWritable()
	if during := s.Realm.DaemonRequests() - before; before == 0 || during != 0 {
		s.t.Errorf("our daemons made %d KDC requests before the failover, and %d during it", before, during)
	}
	old.ReviveNameNode()
}

func (s *stack) drill() {
	victim, _ := s.Pair()
	stock.Eventually(s.t, stock.Patience/4, "the gates to open", func() error {
		return withOutput(s.HAAdmin(cluster.Ours, "-drill", "-dryRun"))
	})
	drill := stock.Start(s.t, "haadmin", filepath.Join(s.Dir, "logs", "drill.log"), s.HAAdmin(cluster.Ours, "-drill", "-kill"))
	if !victim.NameNode.ExitsWithin(stock.Patience) {
		s.t.Fatalf("the drill has not killed %s", victim.NameNode.Name)
	}
	victim.ReviveNameNode()
	if !drill.ExitsWithin(stock.Patience) || drill.ExitCode() != 0 {
		s.t.Fatalf("the drill did not pass:\n%s", drill.Log())
	}
	s.t.Log(drill.Log())
	victim.NameNode.ExpectState(cluster.Standby)
}

func withOutput(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w:\n%s", err, out)
	}
	return nil
}

// handOver moves the active role to the other NameNode with haadmin.
func (s *stack) handOver(impl cluster.Impl, options ...string) {
	s.t.Helper()
	old, next := s.Pair()
	stock.MustRun(s.t, s.HAAdmin(impl, append(options, "-failover", old.NameNode.Name, next.NameNode.Name)...))
	next.NameNode.ExpectState(cluster.Active)
	old.NameNode.ExpectState(cluster.Standby)
}

func (s *stack) restartJournalNodes() {
	for _, jn := range s.JournalNodes {
		jn.Stop()
		jn.Start()
		jn.Rejoin()
	}
}

func restart(controllers ...*cluster.Controller) {
	for _, z := range controllers {
		z.Stop()
		z.Start()
	}
}

// levels allows the controllers and haadmin one level at a time. Each handover
// takes haadmin to the other maker's controller, and that one to its rival.
func (s *stack) levels() {
	for _, z := range s.Controllers {
		if !s.lenient[z.NameNode] {
			z.NameNode.Kill()
			z.ReviveNameNode()
			s.AwaitSettled()
		}
	}
	for _, jn := range s.JournalNodes {
		jn.Conf[hdfsconf.KeyRPCProtection] = anyLevel
	}
	s.restartJournalNodes()

	ours, java := s.Pair()
	java.Stop()
	java.Impl = cluster.Stock
	for _, level := range levels {
		s.t.Logf("    under %s", level)
		ours.Conf[hdfsconf.KeyRPCProtection], java.Conf[hdfsconf.KeyRPCProtection] = level, level
		restart(ours)
		java.Start()
		only := []string{"-D", hdfsconf.KeyRPCProtection + "=" + level}
		cluster.Contains(s.t, stock.MustRun(s.t, s.HAAdmin(cluster.Ours, append(only, "-getAllServiceState")...)), "active", "standby")
		s.handOver(cluster.Ours, only...)
		s.handOver(cluster.Stock, only...)
		java.Stop()
	}
	java.Impl = cluster.Ours
	java.Start()
}

func (s *stack) outage() {
	// Hadoop fetches a ticket on first use. By now each NameNode has been promoted.
	s.awaitWarm()
	s.Realm.Kill()
	s.expectNoDrill()
	for range 2 {
		old, next := s.Pair()
		client := ha.NewZKFCClient(controllerAddress(next), s.IPCClient())
		ctx, cancel := context.WithTimeout(s.t.Context(), stock.Patience)
		stock.Check(s.t, client.GracefulFailover(ctx))
		cancel()
		client.Close()
		next.NameNode.AwaitWritable()
		old.NameNode.ExpectState(cluster.Standby)
	}
	s.Realm.Restart(s.t)
}

// expectNoDrill asks with a ticket that we hold already, as a schedule would need none.
func (s *stack) expectNoDrill() {
	active, standby := s.Pair()
	client := ha.NewZKFCClient(controllerAddress(standby), s.IPCClient())
	defer client.Close()
	drill, err := control.StartDrill.Call(s.t.Context(), client, control.DrillOrder{ID: control.NewDrillID(time.Now())})
	stock.Check(s.t, err)
	s.t.Log(drill.Summary())
	cluster.Contains(s.t, drill.Summary(), "was refused", "credentials: ", "bring the KDC back")
	active.NameNode.ExpectState(cluster.Active)
}

// awaitLogins waits until the KDC has granted n more logins to each kind of daemon.
func (s *stack) awaitLogins(n int) {
	s.t.Helper()
	seen := len(s.Realm.Requests())
	stock.Eventually(s.t, stock.Patience, "the daemons to log in again", func() error {
		for principal, daemons := range map[string]int{"nn/localhost": len(s.Controllers), "jn/localhost": len(s.JournalNodes), "zkfc": len(s.Controllers)} {
			logins := 0
			for _, request := range s.Realm.Requests()[seen:] {
				if strings.Contains(request, "ISSUE") && strings.Contains(request, s.Realm.Principal(principal)+" for krbtgt/") {
					logins++
				}
			}
			if logins < n*daemons {
				return fmt.Errorf("%d by %s", logins, principal)
			}
		}
		return nil
	})
}

func (s *stack) expiry() {
	// The NameNodes keep the long tickets that they have.
	const life = 3 * time.Second
	s.Realm.Admin(s.t, "modprinc -maxlife 3s nn/localhost", "modprinc -maxlife 3s jn/localhost", "modprinc -maxlife 3s zkfc")
	s.restartJournalNodes()
	restart(s.Controllers...)
	s.awaitLogins(6) // two in each lifetime
	s.handOver(cluster.Ours)

	s.t.Log("    an outage that outlasts the tickets")
	active, _ := s.Pair()
	logged, promotions := active.ExpectLog(), len(active.NameNode.Promotions())
	s.Realm.Kill()
	logged("cannot get a Kerberos ticket")
	for began := time.Now(); time.Since(began) < life+time.Second; time.Sleep(100 * time.Millisecond) {
		stock.Check(s.t, active.NameNode.Write())
	}
	s.Realm.Restart(s.t)
	s.awaitLogins(1)
	if active.NameNode.ExpectState(cluster.Active); len(active.NameNode.Promotions()) != promotions {
		s.t.Errorf("the outage disturbed the active NameNode")
	}

	s.t.Log("    new keys")
	for _, service := range []string{"nn", "jn", "HTTP"} {
		s.Realm.Rotate(s.t, s.Realm.Keytabs[service], service+"/localhost")
	}
	s.awaitLogins(2)
	s.handOver(cluster.Ours)
	s.handOver(cluster.Ours)
	s.operate("-check")
}
