package system

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// Query is a statement that is running or has ended.
type Query struct {
	Session                     uint32
	User, Database, Application string
	// Kind is ClickHouse's word for the statement, such as Select.
	Kind, Text, Comment string
	// Mutation is nil unless the statement rewrites the rows of a table.
	Mutation *Mutation
	Start    time.Time

	number  uint64
	filling string
	// These are final once the query has ended.
	duration                        time.Duration
	receivedBytes                   int64
	readRows, readBytes, totalRows  int64
	memory, writtenRows, resultRows int64
	err                             *sqlerr.Error
	relations                       []Name
	heldMemory, spilled             int64
	queued                          bool
	cancelled                       bool
}

// Mutation is an ALTER's change to a table's rows.
type Mutation struct{ Database, Table, Command string }

// Name is a table or view.
type Name struct{ Database, Table string }

// Process is a running query.
type Process struct {
	Query
	// Relations are those that the statement names. Only its own goroutine touches them.
	Relations []Name
	Meter     vexec.Meter
	// Received counts the bytes of results that other shards have sent.
	Received atomic.Int64
	// Guarded by the mutex of Queries.
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// Queries knows the running statements, and keeps the latest that have ended.
// Its zero value is ready to use, from any goroutine.
type Queries struct {
	// Pool has the memory of the statements.
	Pool *budget.Pool

	mu      sync.Mutex
	last    uint64
	running map[uint64]*Process
	// Notable queries are kept apart, so that a flood of quick ones cannot push them out.
	quick, notable history
	totals         Totals
	// epoch tells this run's ids from those of other runs.
	epoch     uint64
	drawEpoch sync.Once
}

const (
	notableDuration = 100 * time.Millisecond
	maxKept         = 10_000
	maxKeptBytes    = 16 << 20
)

// history is a ring of ended queries, bounded in number and in bytes of text.
type history struct {
	ring               []Query
	oldest, len, bytes int
}

func (q *Query) bytes() int {
	bytes := len(q.Text) + len(q.Comment)
	if q.err != nil {
		bytes += len(q.err.Message)
	}
	if q.Mutation != nil {
		bytes += len(q.Mutation.Command)
	}
	return bytes
}

func (h *history) add(q *Query) {
	for h.bytes += q.bytes(); h.len == maxKept || h.len > 0 && h.bytes > maxKeptBytes; h.len-- {
		h.bytes -= h.ring[h.oldest].bytes()
		h.ring[h.oldest], h.oldest = Query{}, (h.oldest+1)%maxKept
	}
	if next := (h.oldest + h.len) % maxKept; next == len(h.ring) {
		h.ring = append(h.ring, *q)
	} else {
		h.ring[next] = *q
	}
	h.len++
}

func (h *history) appendTo(dst []*Query) []*Query {
	for i := range h.len {
		dst = append(dst, new(h.ring[(h.oldest+i)%maxKept]))
	}
	return dst
}

// Begin lists a process until End. Kill calls cancel.
func (qs *Queries) Begin(p *Process, cancel context.CancelCauseFunc) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.running == nil {
		qs.running = map[uint64]*Process{}
	}
	qs.last++
	p.number, p.cancel, qs.running[qs.last] = qs.last, cancel, p
}

// Amend changes what a running process shows, and how it is cancelled unless cancel is nil.
func (qs *Queries) Amend(p *Process, comment string, cancel context.CancelCauseFunc) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if p.Comment = comment; cancel != nil {
		p.cancel = cancel
	}
}

// End moves a process to the log, or only forgets it unless logged.
func (qs *Queries) End(p *Process, logged bool, written, returned int64, err error) {
	now := time.Now()
	qs.mu.Lock()
	defer qs.mu.Unlock()
	delete(qs.running, p.number)
	if p.ended != nil {
		close(p.ended)
		p.ended = nil
	}
	q := p.at(now)
	q.relations = p.Relations
	if q.writtenRows, q.resultRows = written, returned; err != nil {
		q.err = sqlerr.From(err)
	}
	if qs.totals.add(&q); !logged {
		return
	}
	if err != nil || q.Mutation != nil || q.duration >= notableDuration {
		qs.notable.add(&q)
	} else {
		qs.quick.add(&q)
	}
}

func (p *Process) at(now time.Time) Query {
	q := p.Query
	q.receivedBytes = p.Received.Load()
	q.duration, q.readRows, q.readBytes, q.totalRows = now.Sub(p.Start), p.Meter.Rows.Load(), p.Meter.Bytes.Load(), p.Meter.ExpectedRows.Load()
	q.memory, q.heldMemory, q.queued, q.spilled = p.Meter.Memory(), p.Meter.Held(), p.Meter.Account.Waiting(), p.Meter.Spilled.Load()
	return q
}

var errKilled = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to KILL QUERY")

// Kill cancels the running queries that have one of some ids, and
// returns a channel for each that is closed when it has ended.
func (qs *Queries) Kill(ids []string) (ended []<-chan struct{}) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, p := range qs.running {
		if slices.Contains(ids, qs.id(&p.Query)) {
			if p.ended == nil {
				p.ended = make(chan struct{})
			}
			p.cancel(errKilled)
			p.cancelled, ended = true, append(ended, p.ended)
		}
	}
	return ended
}

// ID returns a process's query_id.
func (qs *Queries) ID(p *Process) string { return qs.id(&p.Query) }

// id is shaped as a UUID, which is what ClickHouse's users expect.
func (qs *Queries) id(q *Query) string {
	qs.drawEpoch.Do(func() {
		var random [8]byte
		rand.Read(random[:])
		qs.epoch = binary.BigEndian.Uint64(random[:])
	})
	return fmt.Sprintf("%08x-%04x-%04x-8000-%012x", qs.epoch>>32, uint16(qs.epoch>>16), uint16(qs.epoch)&0xfff|0x8000, q.number)
}

func (qs *Queries) current() (queries []*Query) {
	now := time.Now()
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(qs.running)) {
		queries = append(queries, new(qs.running[number].at(now)))
	}
	return queries
}

// ended returns the log, in the order that its queries began.
func (qs *Queries) ended() []*Query {
	qs.mu.Lock()
	queries := qs.notable.appendTo(qs.quick.appendTo(nil))
	qs.mu.Unlock()
	slices.SortFunc(queries, func(a, b *Query) int { return cmp.Compare(a.number, b.number) })
	return queries
}

// Fill shows that a process is filling a view, or with "" that it no longer is.
func (qs *Queries) Fill(p *Process, view string) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	p.filling = view
}

// Cancel stops the statements that a session is running.
func (qs *Queries) Cancel(session uint32, cause error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, p := range qs.running {
		if p.Session == session {
			p.cancel(cause)
			p.cancelled = true
		}
	}
}

// Queued returns the sessions whose statements wait for a place among the heavy ones, or for memory.
func (qs *Queries) Queued() map[uint32]bool {
	queued := map[uint32]bool{}
	for _, q := range qs.current() {
		if q.queued {
			queued[q.Session] = true
		}
	}
	return queued
}

// Totals covers every statement, logged or not.
func (qs *Queries) Totals() Totals {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.totals
}
