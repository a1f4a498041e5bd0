package zkfc

import (
	"context"
	"sync"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/zkfc/history"
	"understudy/zkfc/hooks"
	"understudy/zkfc/page"
)

type httpSettings struct {
	page  page.Settings
	hooks hooks.Settings
}

func (s *httpSettings) addFlags(flags *pflag.FlagSet) {
	s.page.AddFlags(flags)
	s.hooks.AddFlags(flags)
}

// httpServer is how the controller is monitored: its page and its hooks.
type httpServer struct {
	log   *zap.Logger
	hooks *hooks.Runner
	// server and page are nil if HTTP is off.
	server *page.Server
	page   *page.Page
}

func newHTTPServer(ctx context.Context, c *controller, own httpSettings) (h *httpServer, err error) {
	nameservice, local := c.config.Nameservice.ID, c.config.Local
	h = &httpServer{log: c.log}
	if h.hooks, err = hooks.New(own.hooks, nameservice, local.ID, c.log); err != nil {
		return nil, err
	}
	if h.server, err = page.Listen(ctx, own.page, local, c.login, c.log); h.server != nil {
		h.page = page.New(ctx, page.Controller{
			Nameservice: nameservice, NameNode: local.ID, State: c.state, Report: c.report, Survey: c.surveyor.Survey,
			History: c.history.Read, Hooks: h.hooks.Counts, Expiries: h.server.Expiries,
		})
	}
	return h, err
}

// run returns once ctx has ended. Losing the page is no reason to stop the controller.
func (h *httpServer) run(ctx context.Context) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	if h.server != nil {
		serving.Go(func() {
			if err := h.server.Serve(ctx, h.page); err != nil {
				h.log.Error("the page is no longer served", zap.Error(err))
			}
		})
	}
	h.hooks.Run(ctx)
	return nil
}

// observe is called for each new entry, from the decision loop too, so it must not block.
func (h *httpServer) observe(e history.Entry) {
	if h.page != nil {
		h.page.Observe(e)
	}
	h.hooks.Fire(e)
}
