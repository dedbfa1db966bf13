package table

import (
	"context"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestReservationHoldsBackOtherCommits(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	a, b := h.numbers(), h.numbers()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	holder, other := h.Begin(), h.Begin()
	h.must(holder.Reserve(t.Context(), a.ID))
	if err := other.Reserve(ended, b.ID, a.ID); !errors.Is(err, context.Canceled) {
		t.Errorf("a second reservation: got %v", err)
	}
	h.insert(b, "1")
	h.write(other, a, "1")
	if err := other.Commit(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("a commit that will not wait: got %v", err)
	}

	waiter, done := h.Begin(), make(chan error)
	h.write(waiter, a, "2")
	go func() { done <- waiter.Commit(t.Context()) }()
	h.must(holder.Truncate(a.ID))
	h.must(holder.Commit(t.Context()))
	h.must(<-done)
	h.same(h.rows(a), "2")
}

func TestReservationsDoNotDeadlock(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	a, b := h.numbers(), h.numbers()
	first, second := h.Begin(), h.Begin()
	h.must(first.Reserve(t.Context(), a.ID))
	h.must(second.Reserve(t.Context(), b.ID))
	h.write(first, b, "1")
	h.write(second, a, "2")
	h.must(first.Commit(t.Context()))
	h.must(second.Commit(t.Context()))
	h.same(h.rows(a), "2")
	h.same(h.rows(b), "1")
}
