package wire

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

var errAborted = sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// portal is a statement with its parameters. One that is read a few rows at a
// time runs on a goroutine of its own, which takes turns with the connection's:
// the two never run at once.
type portal struct {
	*statement
	values  []*column.Vector
	formats formats
	started bool
	// parked is set while the statement waits inside the engine for rows to be wanted.
	parked bool

	// held is the DataRow messages made but not yet sent. What follows them is more
	// rows if the portal is parked, and otherwise err or tag.
	held []byte
	tag  string
	err  error

	// timer, if statement_timeout is set, cancels a fetch that takes longer than timeout.
	timer   *time.Timer
	timeout time.Duration

	resume chan bool // false asks the statement to stop
	paused chan bool // false says that it has ended
}

func (c *conn) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

// fetch sends up to limit rows of a portal, or all if limit is not positive.
func (c *conn) fetch(ctx context.Context, p *portal, limit int) error {
	if !p.started {
		c.start(ctx, p)
	}
	if p.timer != nil {
		p.timer.Reset(p.timeout)
	}
	defer p.stopTimer()
	sent := 0
	for limit <= 0 || sent < limit {
		switch {
		case len(p.held) > 0:
			size := firstMessage(p.held)
			c.out.buf, p.held = append(c.out.buf, p.held[:size]...), p.held[size:]
			if sent++; c.out.flushIfFull() != nil {
				return c.out.err
			}
		case p.parked:
			p.advance(true)
		case p.err != nil:
			return p.err
		default:
			if p.tag == "" || strings.HasPrefix(p.tag, "SELECT ") {
				p.tag = "SELECT " + strconv.Itoa(sent) // a tag counts the rows of one Execute
			}
			c.complete(p.tag)
			return nil
		}
	}
	c.out.send(&pgproto3.PortalSuspended{})
	return nil
}

func (p *portal) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
	}
}

// start parks a portal just before its statement.
func (c *conn) start(ctx context.Context, p *portal) {
	p.started, p.parked, p.resume, p.paused = true, true, make(chan bool), make(chan bool)
	client := &portalResult{result: result{conn: c}, portal: p}
	client.begin(ctx, p.formats, false)
	go func() {
		defer close(p.paused)
		defer sqlerr.Recover(&p.err)
		if <-p.resume {
			p.tag, p.err = c.session.Execute(ctx, p.parsed, p.values, client, false)
		}
	}()
}

// advance runs a parked portal until it has more rows or ends.
func (p *portal) advance(goOn bool) {
	p.resume <- goOn
	p.parked = <-p.paused
}

// abandon drops the remaining rows. It fails if the statement had already failed
// among them, since that has aborted the transaction.
func (p *portal) abandon() error {
	if p.held = nil; !p.parked {
		return nil
	}
	for p.parked {
		p.advance(false)
	}
	if errors.Is(p.err, engine.ErrAbandoned) {
		return nil
	}
	return p.err
}

func (c *conn) closePortal(name string) error {
	p := c.portals[name]
	if p == nil {
		return nil
	}
	delete(c.portals, name)
	return p.abandon()
}

// closePortals' error matters only while the portals' transaction is still open.
func (c *conn) closePortals() (err error) {
	for name := range c.portals {
		err = cmp.Or(c.closePortal(name), err)
	}
	return err
}

// portalResult holds each batch in its portal, and waits to be asked for the next.
type portalResult struct {
	result
	portal *portal
}

// KeepTime implements engine.Cursor.
func (r *portalResult) KeepTime(timer *time.Timer, timeout time.Duration) {
	r.portal.timer, r.portal.timeout = timer, timeout
}

func (r *portalResult) Rows(b *column.Batch) (err error) {
	p := r.portal
	r.encoder.load(b)
	for row := range b.Len {
		if p.held, err = r.encoder.appendRow(p.held, row); err != nil {
			return err
		}
	}
	if p.paused <- true; !<-p.resume {
		return engine.ErrAbandoned
	}
	return nil
}
