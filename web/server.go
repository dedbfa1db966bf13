// Package web serves a database's status page, health and metrics over HTTP. The page shows
// what its user could read from the system tables. The other two need no login, and so
// name no table, user or statement. Nothing here changes the database.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/pgch/pgch/engine"
)

const (
	maxConnections  = 256
	maxHeaderBytes  = 16 << 10
	requestTimeout  = 10 * time.Second
	responseTimeout = 30 * time.Second
)

// Options configure Serve. All but Logger may be left out.
type Options struct {
	Logger *slog.Logger
	// Certificate, if set, lets the port speak HTTPS as well as HTTP.
	Certificate func() *tls.Certificate
	// RequireTLS sends a visitor of the status page to HTTPS.
	RequireTLS bool
	// Draining is closed when the server begins to shut down.
	Draining <-chan struct{}
}

// Serve answers the requests that arrive at listener until ctx ends, and returns when none uses the engine.
func Serve(ctx context.Context, listener net.Listener, e *engine.Engine, options Options) error {
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", &statusPage{engine: e, logger: options.Logger, requireTLS: options.RequireTLS, samples: samples{byUser: map[string][2]sample{}}})
	routes.Handle("GET /status.css", http.FileServerFS(assets))
	routes.Handle("GET /status.js", http.FileServerFS(assets))
	routes.Handle("GET /metrics", metricsHandler(e))
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-options.Draining:
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		default:
			if e.Writable() == nil {
				io.WriteString(w, "ok\n")
			} else { // which is no reason to restart it or take readers away
				io.WriteString(w, "read-only\n")
			}
		}
	})
	requests := new(requests)
	server := &http.Server{
		Handler: requests.count(routes), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: requestTimeout, WriteTimeout: responseTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug),
	}
	if listener = netutil.LimitListener(listener, maxConnections); options.Certificate != nil {
		listener = acceptTLSToo(listener, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return options.Certificate(), nil },
		})
	}
	defer requests.finish()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// requests lets Serve wait for its handlers, which closing an http.Server does not.
type requests struct {
	running  sync.RWMutex
	finished bool
}

func (all *requests) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		all.running.RLock()
		defer all.running.RUnlock()
		if all.finished {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
}

func (all *requests) finish() {
	all.running.Lock()
	defer all.running.Unlock()
	all.finished = true
}
