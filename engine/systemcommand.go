package engine

import (
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// systemCommand runs a SYSTEM statement. It takes effect at once, and no rollback undoes it.
func (x *execution) systemCommand(st *sql.System) error {
	switch st.Command {
	// The log has a statement as soon as it ends, no result is cached, and no insert waits to be sent to a shard.
	case sql.FlushLogs, sql.DropQueryCache, sql.FlushDistributed:
		return nil
	case sql.SyncReplica:
		return x.syncReplicaOf(*st.Name)
	}
	if err := x.checkWritable("SYSTEM "+string(st.Command), nil); err != nil {
		return err
	}
	switch st.Command {
	case sql.RefreshView, sql.WaitView, sql.StopView, sql.StartView, sql.CancelView, sql.PauseView, sql.StopViews, sql.StartViews, sql.PauseViews:
		return x.controlViews(st)
	case sql.DropReplica:
		return x.dropReplica(st)
	case sql.FlushAsyncInserts:
		x.engine.flushAsyncInserts()
		return nil
	case sql.ReloadDictionary, sql.ReloadDictionaries:
		return x.reloadDictionaries(st.Name)
	case sql.StopMerges, sql.StartMerges, sql.StopTTLMerges, sql.StartTTLMerges:
		return x.pauseMerges(st)
	}
	return sqlerr.Unsupported("SYSTEM %s", st.Command)
}
