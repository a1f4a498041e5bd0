package zkfc

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"understudy/zkfc/history"
	"understudy/zkfc/hooks"
	"understudy/zkfc/page"
)

// monitoring is the controller's page and its hooks.
type monitoring struct {
	log   *zap.Logger
	hooks *hooks.Runner
	// server and page are nil if HTTP is off.
	server *page.Server
	page   *page.Page
}

func newMonitoring(ctx context.Context, c *controller, own settings) (m *monitoring, err error) {
	nameservice, local := c.config.Nameservice.ID, c.config.Local
	m = &monitoring{log: c.log}
	if m.hooks, err = hooks.New(own.hooks, nameservice, local.ID, c.log); err != nil {
		return nil, err
	}
	if m.server, err = page.Listen(ctx, own.page, local, c.login, c.log); m.server != nil {
		m.page = page.New(ctx, page.Controller{
			Nameservice: nameservice, NameNode: local.ID, State: c.state, Report: c.report, Survey: c.surveyor.Survey,
			History: c.history.Read, Hooks: m.hooks.Counts, Expiries: m.server.Expiries,
		})
	}
	return m, err
}

// run returns once ctx has ended. Losing the page is no reason to stop the controller.
func (m *monitoring) run(ctx context.Context) {
	var serving sync.WaitGroup
	defer serving.Wait()
	if m.server != nil {
		serving.Go(func() {
			if err := m.server.Serve(ctx, m.page); err != nil {
				m.log.Error("the page is no longer served", zap.Error(err))
			}
		})
	}
	m.hooks.Run(ctx)
}

// observe is called for each new entry, from the decision loop too, so it must not block.
func (m *monitoring) observe(e history.Entry) {
	if m.page != nil {
		m.page.Observe(e)
	}
	m.hooks.Fire(e)
}
