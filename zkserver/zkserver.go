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

	"understudy/internal/daemon"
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
	if err := clients.Secure(); err != nil {
		return err
	}
	// Find a taken port before touching the data, but do not hold it through a
	// long recovery: clients would wait on it instead of trying another member.
	plain, secure, err := listen(cfg)
	if err != nil {
		return err
	}
	closeAll(plain, secure)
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
		plain, secure, err := listen(cfg)
		if err != nil {
			return err
		}
		if plain != nil {
			log.Info("listening for clients", zap.Stringer("address", plain.Addr()))
		}
		if secure != nil {
			log.Info("listening for TLS clients", zap.Stringer("address", secure.Addr()))
		}
		daemon.Ready(ctx, log, func(context.Context) error {
			member.Alive()
			clients.Alive()
			return nil
		})
		clients.Serve(ctx, plain, secure)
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

// listen binds those of the client ports that are set.
func listen(cfg *config.Config) (plain, secure *net.TCPListener, err error) {
	if cfg.ClientAddr != "" {
		if plain, err = server.Listen(cfg.ClientAddr); err != nil {
			return nil, nil, fmt.Errorf("cannot open the client port; stop what holds it or change clientPort: %w", err)
		}
	}
	if cfg.SecureAddr != "" {
		if secure, err = server.Listen(cfg.SecureAddr); err != nil {
			closeAll(plain)
			return nil, nil, fmt.Errorf("cannot open the TLS client port; stop what holds it or change secureClientPort: %w", err)
		}
	}
	return plain, secure, nil
}

func closeAll(listeners ...*net.TCPListener) {
	for _, listener := range listeners {
		if listener != nil {
			_ = listener.Close()
		}
	}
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
