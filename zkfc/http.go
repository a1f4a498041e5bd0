package zkfc

import (
	"context"

	"github.com/spf13/pflag"

	"understudy/zkfc/history"
)

type httpSettings struct{}

func (s *httpSettings) addFlags(*pflag.FlagSet) {}

type httpServer struct{ c *controller }

func newHTTPServer(_ context.Context, c *controller, _ httpSettings) (*httpServer, error) {
	return &httpServer{c: c}, nil
}

// run returns once ctx has ended. An error stops the controller.
func (h *httpServer) run(ctx context.Context) error { <-ctx.Done(); return nil }

// observe is called for each new entry, from the decision loop too, so it must not block.
func (h *httpServer) observe(history.Entry) {}
