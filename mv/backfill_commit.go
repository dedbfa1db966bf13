package mv

import (
	"context"
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/fn"
)

// CommitAll commits a transaction once its views and its rows have all met: its
// backfills take what others have inserted, and views that others have created
// take what it has. env is called only if there is such work.
func (w *Writer) CommitAll(ctx context.Context, env func() *fn.Env, txn *table.Txn, backfills []*Backfill) (err error) {
	defer txn.Rollback()
	defer sqlerr.Recover(&err)
	var sources []catalog.ID
	for i, b := range backfills {
		target := b.job.View.Target
		if slices.ContainsFunc(backfills[i+1:], func(later *Backfill) bool { return slices.Contains(later.emptied, target) }) {
			b.Close() // the later one gives the target those rows
		}
		if err := b.narrowGap(ctx, env()); err != nil {
			return err
		}
		for _, tail := range b.tails {
			sources = append(sources, tail.Table().ID)
		}
	}
	if len(sources) > 0 {
		if err := txn.Reserve(ctx, sources...); err != nil {
			return err
		}
	}
	for {
		for _, b := range backfills {
			if _, err := b.catchUp(ctx, env()); err != nil {
				return err
			}
		}
		err := txn.TryCommit(ctx)
		if errors.Is(err, table.ErrUnseenRows) {
			continue
		}
		if !errors.Is(err, table.ErrCatalogChanged) {
			return err
		}
		if txn.Catalog(); !txn.HasMissed() {
			return err
		}
		if _, err := w.meetNewViews(ctx, env(), txn); err != nil {
			return err
		}
	}
}

// meetNewViews runs the views that others have created over what the transaction
// had inserted by then. It returns the catalog that the transaction now relies on.
func (w *Writer) meetNewViews(ctx context.Context, env *fn.Env, txn *table.Txn) (*catalog.Snapshot, error) {
	snapshot := txn.Snapshot()
	defer snapshot.Release()
	return snapshot.Catalog(), w.replayMissed(statement{ctx: ctx, caller: env, txn: txn, snapshot: snapshot})
}

// replayMissed is meetNewViews under the transaction's latest snapshot.
func (w *Writer) replayMissed(st statement) error {
	list := st.txn.Missed()
	defer func() {
		for _, missed := range list {
			missed.Release()
		}
	}()
	for _, missed := range list {
		for _, view := range missed.Views {
			if _, err := w.replay(st, Job{}, missed.Table, arrivals{missed.Arrivals}, view.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
