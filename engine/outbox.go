package engine

import (
	"context"

	"github.com/pgch/pgch/sqlerr"
)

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
