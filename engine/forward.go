package engine

import (
	"context"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// forwards reports whether an insert into a table may send rows to other nodes. It then needs the session's own transaction.
func (x *execution) forwards(def *catalog.Table) bool {
	return x.engine.node != nil && mv.Forwards(x.catalog(), def.ID)
}

// Forward implements mv.Forwarder. Workers call it at once.
func (x *execution) Forward(ctx context.Context, txn *table.Txn, rows mv.Routed) (own *column.Batch, routing string, err error) {
	if x.engine.node == nil {
		return rows.Rows, "", nil
	}
	def, cat := rows.Table, rows.Catalog
	if txn != x.txn {
		return nil, "", sqlerr.New(sqlerr.SerializationFailure, "a view that feeds Distributed table %q was created during the insert", def.Name)
	}
	if x.outbox.Load() == nil {
		x.outbox.CompareAndSwap(nil, &shards.Outbox{Layout: shards.LayoutOf(x.engine.node)})
	}
	outbox := x.outbox.Load()
	if err := checkReplicas(outbox.Layout, def, rows.Local); err != nil || outbox.Count() == 1 {
		return rows.Rows, "", err
	}
	if len(x.savepoints) > 0 {
		return nil, "", sqlerr.Unsupported("inserting into several shards after a savepoint")
	}
	block := shards.Block{
		Table: def.ID, Target: x.targetOf(cat, def), Rows: rows.Rows, Position: rows.Position, Earliest: txn.EarliestOrder,
		Statement: shards.Statement{Columns: slices.Clone(def.Columns), Token: x.forwardedToken(cat, def), Settings: x.shardSettings()},
	}
	for i, c := range def.Columns {
		block.Statement.Columns[i] = catalog.Column{Name: c.Name, Type: c.Type, Computed: c.Computed}
	}
	if block.Key, block.Random, err = rows.Key(); err != nil {
		return nil, "", err
	}
	if !block.Random {
		block.Statement.Rule = shards.RuleOf(def, outbox.Count())
	}
	own, err = outbox.Add(ctx, block)
	return own, block.Statement.Rule.Routing(rows.Local, outbox.Own), err
}

// forwardedToken keeps apart the tokens of the tables whose views feed a Distributed one.
func (x *execution) forwardedToken(cat *catalog.Snapshot, def *catalog.Table) string {
	token := x.deduplicationToken()
	switch {
	case token == "" || x.insertsInto == 0:
		return ""
	case x.insertsInto == def.ID:
		return token
	}
	return token + " by way of " + cat.SchemaOf(x.insertsInto) + "." + cat.Name(x.insertsInto)
}

// commitForwarded follows the commit of the transaction's rows on this node.
func (s *Session) commitForwarded(ctx context.Context) error {
	outbox := s.outbox.Load()
	if outbox == nil {
		return nil
	}
	if _, _, err := outbox.Settle(ctx, 0); err != nil { // a backfill's last rows come during the commit
		return sqlerr.New(sqlerr.CompletionUnknown, "the transaction has committed on this shard, but not on the others: %w", err)
	}
	return outbox.Commit(ctx)
}

// dropForwarded lets the other shards roll back what they have not committed.
func (s *Session) dropForwarded() {
	if outbox := s.outbox.Load(); outbox != nil {
		outbox.Close()
		s.outbox.Store(nil)
	}
}
