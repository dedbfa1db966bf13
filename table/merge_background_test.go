package table

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/sqlerr"
)

func TestBackgroundWorkFlushesAndMerges(t *testing.T) {
	limits := tinyLimits
	limits.flushAge = time.Nanosecond
	h := start(t, vfs.NewMem(), limits)
	def := h.numbers()
	for i := range 20 {
		h.insert(def, count(50*i, 50*i+49)...)
		h.insert(def, count(50*i+49, 50*i+50)...)
	}
	h.flusher.wake.raise()
	h.eventually("a few parts, all in files", func() bool {
		infos := h.parts(def)
		return len(infos) < 6 && !infos[len(infos)-1].InMemory
	})
	h.same(h.rows(def), count(0, 1000)...)
}

func TestFailingFlushStopsWritersUntilItWorks(t *testing.T) {
	var broken atomic.Bool
	h := start(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, fileSuffix) {
			return errorfs.ErrInjected
		}
		return nil
	})), tinyLimits)
	def, stored := h.numbers(), 0
	insert := func() error {
		txn := h.Begin()
		h.write(txn, def, count(stored, stored+20)...)
		err := txn.Commit(t.Context())
		if err == nil {
			stored += 20
		}
		return err
	}
	broken.Store(true)
	var err error
	for err == nil && stored < 10_000 {
		err = insert()
	}
	h.refused(err, sqlerr.IOError)
	broken.Store(false)
	h.eventually("an insert to succeed", func() bool { return insert() == nil })
	h.same(h.rows(def), count(0, stored)...)
}

func TestCancelledOptimizeChangesNothing(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	h.insert(def, count(0, 50)...)
	h.insert(def, count(50, 100)...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := h.Optimize(ctx, def.ID, true); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	h.expectFiles(2)
	h.optimize(def)
	h.expectFiles(1)
	h.same(h.rows(def), count(0, 100)...)
}
