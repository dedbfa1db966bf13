package cluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// calleeHeader has the number of the node that is meant, since a port may pass to another.
	calleeHeader = "Pgch-Callee"
	// outcomeTrailer ends every reply, so that one cut short is never taken for whole.
	outcomeTrailer = "Pgch-Outcome"
	outcomeDone    = "done"
	// callPrefix changes whenever one build could misread the calls of another.
	callPrefix = "/1/"

	// A connection that is silent for pingAfter is pinged, and closed if silenceLimit brings no answer.
	pingAfter    = time.Second
	silenceLimit = 4 * time.Second
	// maxMessage bounds what Ask and Answer decode.
	maxMessage = 256 << 20
)

// Handler answers a call. Each write to reply is sent at once, and it may
// write before it has read all. Its error reaches the caller as a sqlerr.Error.
type Handler func(ctx context.Context, request io.Reader, reply io.Writer) error

type handlers struct {
	number atomic.Uint32

	mu      sync.Mutex
	byName  map[string]Handler
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (n *Node) startTransport() error {
	config, err := n.config.Authority.peerTLS()
	if err != nil {
		return err
	}
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	// The connection's window is so large that calls that are not being read never hold up the others.
	http2 := &http.HTTP2Config{
		MaxConcurrentStreams: 10_000, MaxReadFrameSize: 256 << 10, MaxReceiveBufferPerStream: 2 << 20, MaxReceiveBufferPerConnection: 1 << 30,
		SendPingTimeout: pingAfter, PingTimeout: silenceLimit, WriteByteTimeout: pingAfter + silenceLimit,
	}
	n.transport = &http.Transport{
		TLSClientConfig: config.Clone(), Protocols: &protocols, HTTP2: http2, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: silenceLimit}).DialContext, TLSHandshakeTimeout: silenceLimit, IdleConnTimeout: time.Minute,
	}
	ctx, stop := context.WithCancel(context.Background())
	n.handlers.byName, n.handlers.stop = map[string]Handler{}, stop
	n.handlers.number.Store(n.folder.Self.Number)
	n.server = &http.Server{
		Handler: http.HandlerFunc(n.serveCall), TLSConfig: config, Protocols: &protocols, HTTP2: http2, ReadHeaderTimeout: silenceLimit,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(n.logger.Handler(), slog.LevelDebug),
	}
	Answer(n, runCall, func(context.Context, any) (string, error) { return n.run, nil })
	go func() {
		if err := n.server.ServeTLS(n.config.Listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			n.logger.Error("cannot take calls from other nodes", "error", err)
		}
	}()
	return nil
}

// Handle starts to answer the calls of a name. Until then the node is unreachable for them.
func (n *Node) Handle(name string, handler Handler) {
	n.handlers.mu.Lock()
	defer n.handlers.mu.Unlock()
	n.handlers.byName[name] = handler
}

// Answer is Handle for the calls of Ask.
func Answer[Request, Reply any](n *Node, name string, answer func(context.Context, Request) (Reply, error)) {
	n.Handle(name, func(ctx context.Context, r io.Reader, w io.Writer) error {
		var request Request
		if err := json.NewDecoder(io.LimitReader(r, maxMessage)).Decode(&request); err != nil {
			return sqlerr.New(sqlerr.ProtocolViolation, "malformed call of %s from another node: %v", name, err)
		}
		reply, err := answer(ctx, request)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(reply)
	})
}

// StopServing removes all handlers, cancels those that are running and waits for them.
func (n *Node) StopServing() {
	h := &n.handlers
	h.mu.Lock()
	clear(h.byName)
	h.mu.Unlock()
	h.stop()
	h.running.Wait()
}

// begin returns the handler of a call, which is then counted as running, or nil.
func (h *handlers) begin(r *http.Request) Handler {
	name, understood := strings.CutPrefix(r.URL.Path, callPrefix)
	if !understood || r.Header.Get(calleeHeader) != strconv.FormatUint(uint64(h.number.Load()), 10) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	handler := h.byName[name]
	if handler != nil {
		h.running.Add(1)
	}
	return handler
}

func (n *Node) serveCall(w http.ResponseWriter, r *http.Request) {
	handler := n.handlers.begin(r)
	if handler == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	defer n.handlers.running.Done()
	control := http.NewResponseController(w)
	// A context does not end a read or a write that is waiting for the caller.
	interrupted := make(chan struct{})
	keep := context.AfterFunc(r.Context(), func() {
		defer close(interrupted)
		if err := errors.Join(control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())); err != nil {
			n.logger.Debug("cannot interrupt a call", "error", err)
		}
	})
	w.Header().Set("Trailer", outcomeTrailer)
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		return handler(r.Context(), r.Body, flushingWriter{w, control})
	}()
	if !keep() {
		<-interrupted
		return // with no outcome, so that the caller turns to another node
	}
	w.Header().Set(outcomeTrailer, n.encodeOutcome(err))
}

func (n *Node) encodeOutcome(err error) string {
	if err == nil {
		return outcomeDone
	}
	failure := *sqlerr.From(err)
	if failure.Stack != nil {
		n.logger.Error("a call from another node panicked", "error", failure.Message, "stack", string(failure.Stack))
	}
	failure.Stack, failure.Position = nil, 0
	encoded, _ := json.Marshal(failure) // only strings and numbers
	return base64.StdEncoding.EncodeToString(encoded)
}

type flushingWriter struct {
	io.Writer
	control *http.ResponseController
}

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err == nil {
		err = w.control.Flush()
	}
	return n, err
}
