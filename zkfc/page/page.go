// Package page is a controller's HTTP: its page, JSON, metrics and probes.
// Nothing here can change the cluster, and nothing runs until somebody asks.
package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"understudy/internal/daemon/web"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/hooks"
	"understudy/zkfc/status"
)

const (
	// loopTimeout is how long the decision loop, which never blocks, may take to answer.
	loopTimeout = 2 * time.Second
	// historyTimeout is how long ZooKeeper gets before we make do with what we remember.
	historyTimeout = 1500 * time.Millisecond
)

// Controller is what the page shows. Its functions return soon after their contexts end.
type Controller struct {
	Nameservice, NameNode string

	// State and Report pass through the decision loop.
	State  func(context.Context) (core.State, error)
	Report func(context.Context) (control.Report, error)
	// Survey keeps to a deadline of its own.
	Survey  func(context.Context) *status.Status
	History func(ctx context.Context, last int) history.Listing
	Hooks   func() hooks.Counts
	// Expiries are those that change between rehearsals, by topic. The map is never nil.
	Expiries func() map[string]time.Time
}

// Page serves one controller.
type Page struct {
	controller Controller
	life       context.Context
	events     *events

	survey   shared[*status.Status]
	listings [len(listingSizes)]shared[history.Listing]
}

// New starts nothing. Work that requests begin ends with life.
func New(life context.Context, c Controller) *Page {
	p := &Page{controller: c, life: life, events: newEvents()}
	p.survey.fetch = func() *status.Status { return c.Survey(life) }
	for i, last := range listingSizes {
		p.listings[i].fetch = func() history.Listing {
			ctx, cancel := context.WithTimeout(life, historyTimeout)
			defer cancel()
			return c.History(ctx, last)
		}
	}
	return p
}

// Observe counts an entry that this controller has made. It never blocks.
func (p *Page) Observe(e history.Entry) { p.events.observe(e) }

// Handler serves everything. guard stands before all but the two probes, whose callers cannot log in.
func (p *Page) Handler(guard func(http.Handler) http.Handler) http.Handler {
	guarded := http.NewServeMux()
	guarded.HandleFunc("GET /{$}", serveDocument)
	guarded.HandleFunc("GET /status.json", p.serveStatus)
	guarded.HandleFunc("GET /controller.json", p.serveReport)
	guarded.HandleFunc("GET /history.json", p.serveHistory)
	guarded.Handle("GET /metrics", web.Metrics(collector{p}))

	routes := http.NewServeMux()
	routes.Handle("/", guard(guarded))
	// HAProxy checks with OPTIONS unless told otherwise.
	for _, method := range []string{http.MethodGet, http.MethodOptions} {
		routes.HandleFunc(method+" /live", p.probe(func(core.State) (bool, string) { return true, "live" }))
		routes.HandleFunc(method+" /active", p.probe(isActive))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "private, no-cache")
		header.Set("Content-Security-Policy", denyAll)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		routes.ServeHTTP(w, r)
	})
}

func isActive(s core.State) (bool, string) {
	if s.Serving {
		return true, "active"
	}
	return false, "not active"
}

// probe is never cached: it answers from the decision loop's latest knowledge.
func (p *Page) probe(judge func(core.State) (ok bool, word string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), loopTimeout)
		defer cancel()
		state, err := p.controller.State(ctx)
		if err != nil {
			loopFailed(w, err)
		} else if ok, word := judge(state); ok {
			fmt.Fprintln(w, word)
		} else {
			http.Error(w, word, http.StatusServiceUnavailable)
		}
	}
}

func loopFailed(w http.ResponseWriter, err error) {
	http.Error(w, "the decision loop does not answer: "+err.Error(), http.StatusServiceUnavailable)
}

func (p *Page) report(ctx context.Context) (control.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, loopTimeout)
	defer cancel()
	return p.controller.Report(ctx)
}

func (p *Page) serveReport(w http.ResponseWriter, r *http.Request) {
	report, err := p.report(r.Context())
	if err != nil {
		loopFailed(w, err)
		return
	}
	serveJSON(w, report)
}

func (p *Page) serveStatus(w http.ResponseWriter, _ *http.Request) { serveJSON(w, p.survey.get()) }

func serveJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	// The encoder writes nothing unless it succeeds, and a client that has gone misses no answer.
	if err := json.NewEncoder(w).Encode(value); errors.As(err, new(*json.MarshalerError)) {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
