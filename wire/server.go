// Package wire speaks the server's side of the PostgreSQL protocol, versions 3.0
// and 3.2: login, simple and extended queries, COPY and cancellation. It knows
// no SQL, which it hands to an engine.Session.
//
// One goroutine serves each connection. It reads a statement, runs it and
// answers in one write, so a small statement meets no other goroutine.
package wire

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// loginTimeout is how long a client that has proved nothing may hold a connection.
	loginTimeout = time.Minute
	// farewellTimeout is how long a shutdown waits for a client to take its last message.
	farewellTimeout = time.Second
	// patrolInterval is how often the clients of running statements are checked for having left.
	patrolInterval = 250 * time.Millisecond
	// acceptPause gives connections time to close when the process is out of descriptors.
	acceptPause = 100 * time.Millisecond
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

type server struct {
	ctx    context.Context // ends when a shutdown has drained
	engine *engine.Engine
	logger *slog.Logger

	options  Options
	lobby    lobby
	draining atomic.Bool

	mu       sync.Mutex
	sessions map[uint32]*conn // those logged in, by process id
}

// Options configure Serve. All may be left out.
type Options struct {
	Logger *slog.Logger
	// Certificate returns the one to show a new client, with its Leaf. If it is nil there is no TLS.
	Certificate func() *tls.Certificate
	RequireTLS  bool
	// Drain is how long statements and transactions may go on once the server is told to stop.
	Drain time.Duration
}

// Serve serves the connections that arrive at listener. When ctx ends it closes the listener,
// drains, cancels what is left, tells the clients, and returns nil once they have closed.
func Serve(ctx context.Context, listener net.Listener, e *engine.Engine, options Options) error {
	var running sync.WaitGroup
	defer running.Wait()
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { listener.Close() })()

	s := newServer(serving, e, options.Logger)
	s.options = options
	running.Go(s.patrol)
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			running.Go(func() { s.serve(socket) })
		case ctx.Err() != nil:
			s.drain(options.Drain)
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

func newServer(ctx context.Context, e *engine.Engine, logger *slog.Logger) *server {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	return &server{ctx: ctx, engine: e, logger: logger, lobby: lobby{limit: maxLoggingIn}, sessions: map[uint32]*conn{}}
}

// patrol cancels the statements of clients that have gone, until shutdown. Doing
// it here spares each statement a goroutine that watches its socket.
func (s *server) patrol() {
	ticker := time.NewTicker(patrolInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		for _, c := range s.sessions {
			if c.work.lingers() && hungUp(c.socket) {
				c.work.cancel()
			}
		}
		s.mu.Unlock()
	}
}

// register lets a cancel request find c by its process id.
func (s *server) register(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.id = c.session.ID()
	s.sessions[c.id] = c
}

func (s *server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.id)
}

func (s *server) cancel(id uint32, key []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.sessions[id]; c != nil && subtle.ConstantTimeCompare(c.cancelKey, key) == 1 {
		c.work.cancel()
	}
}

// work is what a connection is doing, for other goroutines to cancel. Statements
// share one context for as long as none is cancelled.
type work struct {
	mu         sync.Mutex
	ctx        context.Context
	stop       context.CancelFunc
	busy, seen bool
}

func (w *work) begin(parent context.Context) context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil || w.ctx.Err() != nil {
		w.ctx, w.stop = context.WithCancel(parent)
	}
	w.busy, w.seen = true, false
	return w.ctx
}

func (w *work) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.busy = false
}

// cancel does nothing between statements.
func (w *work) cancel() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy {
		w.stop()
	}
}

// release ends the context, when the connection closes.
func (w *work) release() {
	if w.stop != nil {
		w.stop()
	}
}

// lingers reports whether the same work was going on at the last call.
func (w *work) lingers() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := w.seen
	w.seen = true
	return w.busy && seen
}
