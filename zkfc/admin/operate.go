package admin

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"understudy/hdfsconf"
	"understudy/zkfc/status"
)

// Exit codes of the commands that give a verdict, besides exitIncomplete.
const (
	exitNo       = 2
	exitWarnings = 4
)

// Their flags.
const (
	watchFlag    = "watch"
	intervalFlag = "interval"
	timeoutFlag  = "timeout"
	xmlFlag      = "xml"
	rollFlag     = "rollEdits"
	waitFlag     = "wait"
)

const verdictHelp = "\nIt exits with 0 if we could, 4 if we could but there are warnings, 2 if not, and 3 if it cannot tell."

// operatorCommands cover every nameservice unless -ns names one, so they load for themselves.
func operatorCommands() []command {
	timeout := func(flags *pflag.FlagSet) { flags.Duration(timeoutFlag, 0, "") }
	return []command{{
		name: "-status", synopsis: "[-watch [-interval DURATION]] [-timeout DURATION] [-json]", switches: []string{watchFlag, asJSON},
		options: func(flags *pflag.FlagSet) { timeout(flags); flags.Duration(intervalFlag, 2*time.Second, "") },
		help: "Shows the NameNodes, controllers, JournalNodes and ensemble, and says whether we could fail over now.\n" +
			"  -watch              repeats until interrupted\n" +
			"  -interval DURATION  the pause between surveys (default 2s)\n" +
			"  -timeout DURATION   how long members have to answer (default 1.5s)" + verdictHelp,
		offline: true, run: (*session).status,
	}, {
		name: "-check", synopsis: "[-timeout DURATION] [-json | -xml]", switches: []string{asJSON, xmlFlag}, options: timeout,
		help: "Tests in depth whether we could fail over: rehearses sshfence without killing, and looks at\n" +
			"credentials, ACLs, checkpoints, disks and settings. It changes nothing, and never runs a shell fencer.\n" +
			"  -xml                prints only the XML that mends the settings\n" +
			"  -timeout DURATION   how long members have to answer (default 5s)" + verdictHelp,
		offline: true, run: (*session).check,
	}, {
		name: "-okToStop", synopsis: "<member> [-rollEdits] [-wait DURATION] [-timeout DURATION] [-json]", minOperands: 1, maxOperands: 1,
		switches: []string{rollFlag, asJSON},
		options:  func(flags *pflag.FlagSet) { timeout(flags); flags.Duration(waitFlag, 0, "") },
		help: "Says whether a member can be stopped without disturbing the active or losing a quorum.\n" +
			"It is a NameNode's ID, zkfc:ID, journalnode:HOST, zookeeper:HOST, HOST:PORT, or HOST for all that runs there.\n" +
			"  -rollEdits          rolls the edits if a restarted JournalNode needs that; a terminal is asked\n" +
			"  -wait DURATION      keeps asking until the answer is yes\n" +
			"  -timeout DURATION   how long members have to answer (default 1.5s)\n" +
			"It exits with 0 for yes, 2 for no, and 3 if it cannot tell.",
		offline: true, run: (*session).okToStop,
	}}
}

// duration returns a flag's value, which must not be negative.
func (s *session) duration(name string) (time.Duration, error) {
	d, err := s.flags.GetDuration(name)
	if d < 0 {
		return 0, failf("Illegal argument: -%s must not be negative", name)
	}
	return d, err
}

// surveyOptions loads the configuration, and describes the nameservices to look at.
func (s *session) surveyOptions(ctx context.Context) ([]status.Options, error) {
	timeout, err := s.duration(timeoutFlag)
	if err != nil {
		return nil, err
	}
	if err := s.loadCluster(ctx); err != nil {
		return nil, err
	}
	var all []status.Options
	for _, id := range s.ownNameservices() {
		if id, _, err = s.conf.NameNodeIDs(id); err != nil {
			return nil, illegalArgument(err)
		}
		options := status.Options{Login: s.login, Timeout: timeout, Delegate: true}
		if options.Nameservice, err = s.conf.Nameservice(id); err != nil {
			return nil, badConfig(err)
		}
		if first := options.Nameservice.NameNodes[0]; first.AutomaticFailover {
			if controller, err := s.conf.Controller(id, first.ID); err != nil {
				options.ZooKeeperError = err
			} else {
				options.ZooKeeper = controller.ZooKeeper
			}
		}
		all = append(all, options)
	}
	return all, nil
}

// ownNameservices returns that of -ns, or else this cluster's that have several
// NameNodes. If there are none it returns an id that NameNodeIDs will explain.
func (s *session) ownNameservices() []string {
	ids, _ := s.conf.NameserviceIDs()
	internal := s.conf.Reader().List("dfs.internal.nameservices")
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return !s.conf.Has(hdfsconf.KeyNameNodes+"."+id) || len(internal) > 0 && !slices.Contains(internal, id)
	})
	if s.nameservice != "" || len(ids) == 0 {
		return []string{s.nameservice}
	}
	return ids
}

// surveyors has one for each nameservice.
type surveyors []*status.Surveyor

func newSurveyors(all []status.Options) (s surveyors) {
	for _, options := range all {
		s = append(s, status.NewSurveyor(options))
	}
	return s
}

func (s surveyors) survey(ctx context.Context, how func(*status.Surveyor, context.Context) *status.Status) []*status.Status {
	statuses := make([]*status.Status, len(s))
	var wg sync.WaitGroup
	for i, surveyor := range s {
		wg.Go(func() { statuses[i] = how(surveyor, ctx) })
	}
	wg.Wait()
	return statuses
}

// close does not wait long for a ZooKeeper that is silent: the sessions will expire.
func (s surveyors) close() {
	var wg sync.WaitGroup
	for _, surveyor := range s {
		wg.Go(surveyor.Close)
	}
	done := make(chan struct{})
	go func() { wg.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(100 * time.Millisecond):
	}
}

// exitWith ends a command that has printed its answer.
func exitWith(answer status.Answer, findings []status.Finding) error {
	switch {
	case answer == status.No:
		return &failure{code: exitNo}
	case answer == status.Unknown:
		return &failure{code: exitIncomplete}
	case slices.ContainsFunc(findings, func(f status.Finding) bool { return f.Severity != status.Advice }):
		return &failure{code: exitWarnings}
	}
	return nil
}
