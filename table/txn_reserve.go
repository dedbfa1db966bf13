package table

import (
	"context"
	"errors"

	"github.com/pgch/pgch/catalog"
)

// Transactions lock nothing, so a long statement could lose to short commits for
// ever. One that keeps losing reserves the tables that it lost on.

// reservation makes other commits to some tables wait until ended is closed.
type reservation struct {
	tables []catalog.ID
	ended  chan struct{}
	// release, if not nil, ends the hold on other replicas.
	release func()
}

// obstacle is the error of a commit that must wait, and can then be tried again.
type obstacle interface {
	error
	wait(context.Context) error
}

// Error makes a reservation the reason that a commit must be tried again.
func (*reservation) Error() string { return "the table is reserved" }

func (r *reservation) wait(ctx context.Context) error { return new(LockWait).Await(ctx, r.ended) }

// Reserve makes other commits to some tables wait until Unreserve or the end of
// the transaction, so the caller must not wait for a client meanwhile. It does
// nothing if the transaction has a reservation. A holder waits for no other, even
// to commit, so there is no deadlock.
func (t *Txn) Reserve(ctx context.Context, tables ...catalog.ID) error {
	if t.reservation != nil {
		return nil
	}
	for t.reservation == nil {
		if other := t.tryReserve(tables); other != nil {
			if err := other.wait(ctx); err != nil {
				return err
			}
		}
	}
	return t.holdShared(ctx)
}

// tryReserve returns the reservation in the way, if any. Under the sequencer's
// lock every commit that has passed its check is published, so none is missed.
func (t *Txn) tryReserve(tables []catalog.ID) (other *reservation) {
	q := &t.store.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	for _, id := range tables {
		if other := q.reserved[id]; other != nil {
			return other
		}
	}
	t.reservation = &reservation{tables: tables, ended: make(chan struct{})}
	for _, id := range tables {
		q.reserved[id] = t.reservation
	}
	return nil
}

// Unreserve ends the transaction's reservation, if it has one.
func (t *Txn) Unreserve() {
	if t.reservation == nil {
		return
	}
	if release := t.reservation.release; release != nil {
		release()
	}
	q := &t.store.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	for _, id := range t.reservation.tables {
		delete(q.reserved, id)
	}
	close(t.reservation.ended)
	t.reservation = nil
}

// checkUnreserved returns a reservation that the commit must wait for. The caller holds the sequencer.
func (t *Txn) checkUnreserved() error {
	for _, w := range t.writes {
		if other := t.store.sequencer.reserved[w.def.ID]; other != nil && t.reservation == nil {
			return other
		}
	}
	return nil
}

// commitInTurn commits once no obstacle is in the way.
func (t *Txn) commitInTurn(ctx context.Context, r *request) error {
	for {
		err := t.store.commit(r)
		other, held := errors.AsType[obstacle](err)
		if !held {
			return err
		}
		if err := other.wait(ctx); err != nil {
			return err
		}
	}
}
