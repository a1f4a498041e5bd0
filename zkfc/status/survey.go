package status

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
)

// How long a survey waits for answers, unless Options says otherwise.
const (
	DefaultTimeout = 1500 * time.Millisecond
	DeepTimeout    = 5 * time.Second
)

// Options say what a Surveyor looks at, and as whom.
type Options struct {
	Nameservice *hdfsconf.Nameservice
	// ZooKeeper is zero if automatic failover is off.
	ZooKeeper hdfsconf.ZooKeeper
	// ZooKeeperError stands in for ZooKeeper if its settings cannot be read, as a file with a secret may not be.
	ZooKeeperError error
	Login          *login.Login
	// Timeout bounds a survey of either depth.
	Timeout time.Duration
	// Delegate has one of our controllers survey for us if a member denies us. A controller leaves it off.
	Delegate bool
}

// Surveyor asks a nameservice's members how they are. It is safe for concurrent
// use, and meant to be kept: it holds its connections, and knows what not to
// ask again. Between surveys it starts nothing.
type Surveyor struct {
	options Options
	close   context.CancelFunc

	// mu lets one survey run at a time, and guards the rest.
	mu           sync.Mutex
	nameNodes    []*nameNodeLines
	controllers  []*controllerLines
	journalNodes []*journalLines
	ensemble     *ensembleLines
	last         *Status
	lastDepth    depth
}

// depth is how thorough a survey is. The numbers travel in a SurveyRequest.
type depth int

const (
	shallow depth = iota
	fresh
	deep
)

// wiring is what the lines to all members are made from.
type wiring struct {
	// life ends with the Surveyor, and with it every connection.
	life  context.Context
	login *login.Login
	web   func() (*http.Client, error)
}

// NewSurveyor does no I/O.
func NewSurveyor(options Options) *Surveyor {
	life, end := context.WithCancel(context.Background())
	s := &Surveyor{options: options, close: end}
	w := &wiring{life: life, login: options.Login, web: sync.OnceValues(options.Login.HTTPClient)}
	ns := options.Nameservice
	automatic := len(options.ZooKeeper.Servers) > 0 || options.ZooKeeperError != nil
	for _, nn := range ns.NameNodes {
		s.nameNodes = append(s.nameNodes, w.nameNode(nn))
		if automatic {
			s.controllers = append(s.controllers, w.controller(nn))
		}
	}
	edits := ns.NameNodes[0].SharedEdits
	for _, address := range edits.JournalNodes {
		s.journalNodes = append(s.journalNodes, w.journalNode(address, ns.ID, edits.JournalID))
	}
	if automatic {
		s.ensemble = newEnsemble(options.ZooKeeper, options.ZooKeeperError)
	}
	return s
}

// Close ends the Surveyor's connections and its ZooKeeper session.
func (s *Surveyor) Close() {
	s.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ensemble != nil {
		s.ensemble.unpin()()
	}
}

// Survey asks all members side by side, and judges what they said in time.
// Callers that overlap get the same Status, so none may change it.
//
// Java logs each HTTP request and each srvr, so while nothing else hints at a
// change, those answers are reused for up to 20 s.
func (s *Surveyor) Survey(ctx context.Context) *Status { return s.survey(ctx, shallow) }

// SurveyFresh is Survey with no answer reused.
func (s *Surveyor) SurveyFresh(ctx context.Context) *Status { return s.survey(ctx, fresh) }

// SurveyDeep is SurveyFresh with NameNode.Detail, JournalNode.Disk and Election.Guards.
func (s *Surveyor) SurveyDeep(ctx context.Context) *Status { return s.survey(ctx, deep) }

func (s *Surveyor) survey(caller context.Context, d depth) *Status {
	asked := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	// One that began before we were asked may have missed what our caller has just done.
	if last := s.last; last != nil && s.lastDepth >= d && (last.At.After(asked) || d == shallow && last.At.Add(last.Took).After(asked)) {
		return last
	}

	timeout, maxAge := DefaultTimeout, troubledAge
	switch {
	case d == deep:
		timeout, maxAge, caller = DeepTimeout, 0, loggingInAgain(caller)
	case d == fresh:
		maxAge = 0
	case s.last != nil && s.last.calm():
		maxAge = calmAge
	}
	ctx, cancel := context.WithTimeout(caller, cmp.Or(s.options.Timeout, timeout))
	defer cancel()
	began := time.Now()
	r := &round{depth: d, maxAge: maxAge, delegation: newDelegation()}
	delegated := func() *Status { return nil }
	if s.options.Delegate {
		delegated = r.delegation.start(ctx, s.options.Nameservice, d)
	}
	status := s.gather(ctx, r)
	if theirs := delegated(); theirs != nil {
		status = theirs
	}
	status.At, status.Took = began, time.Since(began)
	status.Verdict, status.Findings = Judge(status)
	if caller.Err() == nil {
		s.last, s.lastDepth = status, d
	}
	return status
}

// round is one survey.
type round struct {
	depth depth
	// maxAge is how old a noisy answer may be.
	maxAge     time.Duration
	delegation *delegation
}

func (s *Surveyor) gather(ctx context.Context, r *round) *Status {
	status := &Status{
		Nameservice: s.options.Nameservice.ID, Automatic: s.ensemble != nil, SharedEdits: s.options.Nameservice.NameNodes[0].SharedEdits.URI,
		NameNodes: make([]NameNode, len(s.nameNodes)), Controllers: make([]Controller, len(s.controllers)),
		JournalNodes: make([]JournalNode, len(s.journalNodes)), Ensemble: []Member{},
	}
	writers, beans := make([]reading[writerView], len(s.nameNodes)), make([]reading[journalBean], len(s.journalNodes))
	if status.SharedEdits == "" {
		r.delegation.want()
	}
	var wg sync.WaitGroup
	for i, lines := range s.nameNodes {
		wg.Go(func() { status.NameNodes[i], writers[i] = lines.survey(ctx, r, len(s.journalNodes) > 0) })
	}
	for i, lines := range s.controllers {
		wg.Go(func() { status.Controllers[i] = lines.survey(ctx, r) })
	}
	for i, lines := range s.journalNodes {
		wg.Go(func() { status.JournalNodes[i], beans[i] = lines.survey(ctx, r) })
	}
	if s.ensemble != nil {
		wg.Go(func() { status.Ensemble, status.Election = s.ensemble.survey(ctx, r) })
	}
	wg.Wait()

	setNameNodeLag(status.NameNodes)
	var writer *reading[writerView]
	for i := range status.NameNodes {
		if &status.NameNodes[i] == status.Active() {
			writer = &writers[i]
		}
	}
	for i, lines := range s.journalNodes {
		status.JournalNodes[i].relate(lines.endpoints, beans[i], writer)
	}
	return status
}

// calm reports whether the noisy answers showed nothing amiss.
func (s *Status) calm() bool {
	for _, jn := range s.JournalNodes {
		if jn.Writing == No {
			return false
		}
	}
	for _, m := range s.Ensemble {
		if m.Mode == Looking {
			return false
		}
	}
	active := s.Active()
	return active == nil || active.SafeMode == ""
}
