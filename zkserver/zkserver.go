// Package zkserver runs one member of a ZooKeeper-compatible ensemble.
//
// Its parts, from the client inwards: wire (the protocol), server (connections,
// sessions and watches), tree (the data), replica (ZAB on real sockets and disks).
package zkserver

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"understudy/internal/daemon/web"
	"understudy/zkserver/config"
	"understudy/zkserver/replica"
	"understudy/zkserver/server"
)

// Run serves until ctx ends, and then returns nil, or until the member cannot go on.
func Run(ctx context.Context, cfg *config.Config, log *zap.Logger) error {
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	clients := server.New(cfg, log)
	// Find a taken port before touching the data, but do not hold it through a
	// long recovery: clients would wait on it instead of trying another member.
	listener, err := listen(cfg)
	if err != nil {
		return err
	}
	_ = listener.Close()
	var metrics net.Listener
	if cfg.MetricsAddr != "" {
		if metrics, err = net.Listen("tcp", cfg.MetricsAddr); err != nil {
			return fmt.Errorf("cannot open the metrics port; stop what holds it or change metricsProvider.httpPort: %w", err)
		}
		defer metrics.Close()
	}
	member, err := replica.Open(cfg, clients, log)
	if err != nil {
		return err
	}
	clients.Attach(member)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return member.Run(ctx) })
	group.Go(func() error {
		listener, err := listen(cfg)
		if err != nil {
			return err
		}
		log.Info("listening for clients", zap.Stringer("address", listener.Addr()))
		clients.Serve(ctx, listener)
		return nil
	})
	if metrics != nil {
		group.Go(func() error { return web.Serve(ctx, metrics, routes(clients, ""), log) })
	}
	if cfg.AdminAddr != "" {
		// It is on by default, so members that share a host collide here. Stock carries on too.
		if admin, err := net.Listen("tcp", cfg.AdminAddr); err != nil {
			log.Warn("running without the admin port; change admin.serverPort or set admin.enableServer=false", zap.Error(err))
		} else {
			group.Go(func() error { return web.Serve(ctx, admin, routes(clients, cfg.AdminCommandURL), log) })
		}
	}
	return group.Wait()
}

func listen(cfg *config.Config) (*net.TCPListener, error) {
	listener, err := server.Listen(cfg.ClientAddr)
	if err != nil {
		return nil, fmt.Errorf("cannot open the client port; stop what holds it or change clientPort: %w", err)
	}
	return listener, nil
}

// routes serves /metrics, and the admin commands under commandURL unless that is empty.
func routes(s *server.Server, commandURL string) http.Handler {
	metrics := web.Metrics(s)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		command, isCommand := strings.CutPrefix(r.URL.Path, strings.TrimSuffix(commandURL, "/")+"/")
		switch {
		case r.URL.Path == "/metrics":
			metrics.ServeHTTP(w, r)
		case isCommand && commandURL != "":
			s.ServeCommand(w, command)
		default:
			http.NotFound(w, r)
		}
	})
}
