// Package web is the HTTP serving that the daemons share. It stands apart from
// package daemon so that a program without HTTP does not carry it.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"
)

const (
	maxConnections = 256
	// readTimeout covers a whole request, since net/http waits for a body that no handler wants.
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	idleTimeout  = 30 * time.Second
)

// Metrics serves own, with the process's and the Go runtime's figures, in
// Prometheus's format.
func Metrics(own ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(own...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Serve answers on listener until ctx ends. It bounds connections, headers and
// every wait for a client. A handler that streams extends its own write deadline.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *zap.Logger) error {
	return ServeTLS(ctx, listener, nil, handler, log)
}

// ServeTLS is Serve over TLS, unless config is nil.
func ServeTLS(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler, log *zap.Logger) error {
	listener = netutil.LimitListener(listener, maxConnections)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	clients := new(crowd)
	server := &http.Server{
		Handler:        clients.shelter(handler),
		ConnContext:    clients.arrive,
		ConnState:      clients.observe,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       stdlog.New(complaints{log, rate.NewLimiter(rate.Every(10*time.Second), 20)}, "", 0),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// complaints logs net/http's errors at a bounded rate, since any stranger can fail a handshake.
type complaints struct {
	log   *zap.Logger
	limit *rate.Limiter
}

func (c complaints) Write(p []byte) (int, error) {
	if c.limit.Allow() {
		c.log.Warn("an HTTP connection failed", zap.String("error", strings.TrimSpace(string(p))))
	}
	return len(p), nil
}
