package cluster

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/pgch/pgch/sqlerr"
)

var (
	errUnreachable = errors.New("cannot reach")
	errLeaseLost   = errors.New("it has lost its lease")
	errNotServing  = errors.New("it is starting or stopping, or runs another version")
	errCutShort    = errors.New("its reply was cut short")
)

// Unreachable reports whether a call failed on its way, and not in its handler. It may have been carried out.
func Unreachable(err error) bool { return errors.Is(err, errUnreachable) }

// Call runs a member's handler, and returns once that has begun to reply. The
// call ends when the member loses its lease or falls silent. request may be nil.
// If a read of it can block it must be an io.Closer, since the transport notices nothing during one.
func (n *Node) Call(ctx context.Context, m Member, name string, request io.Reader) (io.ReadCloser, error) {
	c := &call{callee: m, caller: ctx}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	if closer, ok := request.(io.Closer); ok {
		context.AfterFunc(c.ctx, func() { closer.Close() })
	}
	n.mu.Lock()
	if lease, live := n.leases[m.Number]; live {
		c.unwatch = context.AfterFunc(lease, func() { c.cancel(errLeaseLost) })
	}
	for _, current := range n.members {
		if current.Number == m.Number {
			m.Peer = current.Peer
		}
	}
	n.mu.Unlock()

	r, err := http.NewRequestWithContext(c.ctx, http.MethodPost, "https://"+m.Peer+callPrefix+name, request)
	if err == nil {
		r.Header.Set(calleeHeader, strconv.FormatUint(uint64(m.Number), 10))
		c.response, err = n.transport.RoundTrip(r)
	}
	if err == nil && c.response.StatusCode != http.StatusOK {
		err = errNotServing
	}
	if err != nil {
		defer c.Close()
		return nil, c.explain(err)
	}
	return c, nil
}

// Ask is Call with a value each way. reply may be nil.
func (n *Node) Ask(ctx context.Context, m Member, name string, request, reply any) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	r, err := n.Call(ctx, m, name, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	defer r.Close()
	if encoded, err = io.ReadAll(io.LimitReader(r, maxMessage)); err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(encoded, reply)
}

// call reads a reply, which ends in io.EOF only if the handler succeeded.
type call struct {
	callee      Member
	caller, ctx context.Context
	cancel      context.CancelCauseFunc
	unwatch     func() bool
	response    *http.Response
}

func (c *call) Read(p []byte) (int, error) {
	n, err := c.response.Body.Read(p)
	switch {
	case err == io.EOF:
		err = c.outcome()
	case err != nil:
		err = c.explain(err)
	}
	return n, err
}

func (c *call) outcome() error {
	outcome := c.response.Trailer.Get(outcomeTrailer)
	if outcome == outcomeDone {
		return io.EOF
	}
	failure := new(sqlerr.Error)
	if encoded, err := base64.StdEncoding.DecodeString(outcome); err != nil || json.Unmarshal(encoded, failure) != nil {
		return c.explain(errCutShort)
	}
	return failure
}

func (c *call) explain(err error) error {
	if c.caller.Err() != nil {
		return c.caller.Err()
	}
	if cause := context.Cause(c.ctx); cause != nil {
		err = cause
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "%w %s: %v", errUnreachable, c.callee.Name, err)
}

func (c *call) Close() error {
	if c.cancel(nil); c.unwatch != nil {
		c.unwatch()
	}
	if c.response != nil {
		c.response.Body.Close()
	}
	return nil
}
