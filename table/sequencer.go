package table

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// sequencer puts commits in order. The first to arrive leads: it commits
// everything that is waiting under one sync, on its own goroutine, then hands
// over to the first of those that came meanwhile. There is no timer.
type sequencer struct {
	queueing sync.Mutex
	waiting  []*request
	led      bool

	// applying is held from the start of a group until it is published, and
	// guards the fields below.
	applying sync.Mutex
	// refusal, once set, fails every commit.
	refusal  error
	buffers  map[catalog.ID]*buffer
	reserved map[catalog.ID]*reservation
	tails    []follower
	tokens   map[catalog.ID]*tokenWindow
	// trimmed is where the log starts.
	trimmed uint64
	// logged counts the bytes of all log records since the store was opened.
	logged  int64
	encoded []byte
	decoder chunkDecoder

	// buffered is the size of all buffers.
	buffered atomic.Int64
	// fence changes only under applying.
	fence atomic.Pointer[fence]
}

// buffer is a table's memory parts, at least one.
type buffer struct {
	parts []*part // oldest first
	// open holds, by partition, the parts that still take rows.
	open  map[string]*part
	bytes int64
}

// request is a commit that waits its turn.
type request struct {
	record
	// check, if it fails on the state just before the record, refuses the commit.
	// It may complete the record, and may be nil.
	check func(*layout, *record) error
	// run, if not nil, takes the place of the record and its check. An error must leave the draft valid.
	run func(*draft) error
	err error
	// lead says whether the request must lead the next group, or is done.
	lead chan bool
}

// commit returns once the request is synced and published, or refused.
func (s *Store) commit(r *request) error {
	q := &s.sequencer
	q.queueing.Lock()
	q.waiting = append(q.waiting, r)
	if q.led {
		r.lead = make(chan bool, 1)
		q.queueing.Unlock()
		if !<-r.lead {
			return r.err
		}
		q.queueing.Lock()
	}
	group := q.waiting
	q.waiting, q.led = nil, true
	q.queueing.Unlock()

	retired := s.commitGroup(group)

	q.queueing.Lock()
	if q.led = len(q.waiting) > 0; q.led {
		q.waiting[0].lead <- true
	}
	q.queueing.Unlock()
	for _, follower := range group[1:] {
		follower.lead <- false
	}
	if retired != nil {
		retired.release()
	}
	return r.err
}

func (s *Store) commitGroup(group []*request) (retired *layout) {
	q := &s.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	refusal := q.refusal
	if refusal == nil {
		refusal = s.db.Repair()
	}
	if refusal == nil {
		d := draft{store: s, sequence: s.sequence, layout: s.current.Load(), batch: s.db.NewBatch()}
		err := d.applyAndSync(group)
		if err == nil {
			return d.publish()
		}
		if errors.Is(err, kv.ErrInDoubt) { // kv will store it before any other
			for _, r := range group {
				r.err = cmp.Or(r.err, err)
			}
			return d.publish()
		}
		// Memory may now be ahead of the disk or behind it. Only recovery can tell.
		s.dir.frozen.Store(true)
		s.logger.Error("a commit failed, and writes are refused until a restart", "error", err, "stack", string(sqlerr.From(err).Stack))
		q.refusal = sqlerr.New(sqlerr.IOError, "cannot commit: %w", err).WithHint("Restart the server.")
		refusal = q.refusal
	}
	for _, r := range group {
		r.err = refusal
	}
	return nil
}

func (d *draft) applyAndSync(group []*request) (err error) {
	defer sqlerr.Recover(&err)
	for _, r := range group {
		if r.run != nil {
			r.err = r.run(d)
			continue
		}
		if r.err = nil; r.check != nil {
			r.err = r.check(d.layout, &r.record)
		}
		if r.err == nil {
			d.apply(&r.record)
		}
	}
	return d.sync()
}

// buffer returns a table's buffer, to which the caller must add a part.
func (q *sequencer) buffer(id catalog.ID) *buffer {
	b := q.buffers[id]
	if b == nil {
		b = &buffer{open: map[string]*part{}}
		q.buffers[id] = b
	}
	return b
}

// forget takes memory parts out of a table's buffer.
func (q *sequencer) forget(id catalog.ID, doomed func(*part) bool) {
	b := q.buffers[id]
	if b == nil {
		return
	}
	b.parts = slices.DeleteFunc(b.parts, func(p *part) bool {
		if !doomed(p) {
			return false
		}
		size := p.at(lastSequence).Bytes
		b.bytes -= size
		q.buffered.Add(-size)
		if b.open[string(p.Partition)] == p {
			delete(b.open, string(p.Partition))
		}
		return true
	})
	if len(b.parts) == 0 {
		delete(q.buffers, id)
	}
}

// oldestNeeded returns the first sequence number whose rows are only in the log, or next.
func (q *sequencer) oldestNeeded(next uint64) uint64 {
	for _, b := range q.buffers {
		next = min(next, b.parts[0].MinSequence)
	}
	return next
}
