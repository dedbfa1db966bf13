package vexec

import (
	"sync"

	"github.com/pgch/pgch/vexec/spill"
)

const (
	// unchargedBytes spares a query of a few rows the account's lock.
	unchargedBytes = 8 << 10
	// leastRoom is what an operator may hold when others have taken all, so that it never spills crumbs.
	leastRoom = 4 << 20
)

// quota is the memory and the files of one run of an operator. Its workers may use it at once.
type quota struct {
	Spilling
	// limit is the setting that applies, or 0.
	limit int

	mu sync.Mutex
	// wanted is the sum of the parts. It is more than held after a refusal.
	wanted  int
	refused bool
	held    holding
	files   []*spill.File
}

func (q *quota) start(r *run, limit int64) { q.Spilling, q.limit = r.env.Spill, int(limit) }

func (q *quota) release(r *run) {
	for _, f := range q.files {
		f.Close()
	}
	q.held.release(r)
	q.wanted, q.refused, q.files = 0, false, nil
}

// hold makes one part of the operator's memory so many bytes, and reports whether the whole
// fits. If not, the operator must spill, or else insist.
func (q *quota) hold(r *run, part *int, bytes int) (fits bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wanted, *part, q.refused = q.wanted+bytes-*part, bytes, false
	switch {
	case q.Folder == nil:
	case q.limit > 0 && q.wanted > q.limit, q.room > 0 && q.wanted > q.room:
		q.refused = true
	case q.wanted <= max(q.held.bytes, unchargedBytes):
	case q.wanted > q.fairRoom(r):
		q.refused = true
	case q.wanted > leastRoom:
		q.refused = !q.held.tryGrow(r, q.wanted)
	}
	if q.refused {
		q.held.tryGrow(r, min(q.wanted, q.held.bytes))
		return false, r.ctx.Err()
	}
	return true, q.charge(r)
}

func (q *quota) charge(r *run) error {
	if q.wanted <= unchargedBytes && q.held.bytes == 0 {
		return nil
	}
	return q.held.grow(r, q.wanted)
}

// need is hold for memory that cannot be spilled.
func (q *quota) need(r *run, part *int, bytes int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wanted, *part, q.refused = q.wanted+bytes-*part, bytes, false
	return q.charge(r)
}

// insist takes what has been refused, or fails with 53200.
func (q *quota) insist(r *run) error { return q.need(r, new(int), 0) }

// settle replaces all the parts by one that cannot be spilled.
func (q *quota) settle(r *run, bytes int) error {
	q.wanted = 0
	return q.need(r, new(int), bytes)
}

// settleFor is settle for the footprint of values that were made from so many rows, unless those are few.
func (q *quota) settleFor(r *run, rows int, values ...any) error {
	if r.account == nil || rows < minMeasuredRows {
		return nil
	}
	return q.settle(r, footprint(values...))
}

// usage returns the sum of the parts, and whether that was refused.
func (q *quota) usage() (bytes int, refused bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.wanted, q.refused
}

// fairRoom leaves a quarter of what is free to the operators that consume this one's output.
func (q *quota) fairRoom(r *run) int {
	share := r.share()
	free := share + q.held.bytes
	if r.account != nil {
		free -= int(r.account.Held())
	}
	return max(free/4*3, min(leastRoom, share/4))
}

// available returns about how many bytes the operator can hold, whatever its setting says.
func (q *quota) available(r *run) int {
	if q.room > 0 {
		return q.room
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.fairRoom(r)
}

// newFile returns a file that lasts until it is closed, or else until release.
func (q *quota) newFile(r *run) *spill.File {
	meter, step := r.env.Meter, q.step
	f := q.Folder.NewFile(func(bytes int) {
		if meter != nil {
			meter.Spilled.Add(int64(bytes))
		}
		if step != nil {
			step.Spilled.Add(int64(bytes))
		}
	})
	q.mu.Lock()
	defer q.mu.Unlock()
	q.files = append(q.files, f)
	return f
}

// serial returns a run in which one worker does an operator's job on its own piece of the rows.
func (q *quota) serial(r *run, rows int) *run {
	env := &Env{Meter: r.env.Meter, Spill: Spilling{Folder: q.Folder, step: q.step, room: q.room}}
	return &run{ctx: r.ctx, env: env, account: r.account, workers: 1, sourceRows: rows}
}
