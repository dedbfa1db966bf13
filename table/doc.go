// Package table keeps each table as a versioned set of parts, and changes any
// number of tables, and the catalog, in one atomic commit.
//
// A commit is a record: catalog changes, parts added and removed, rows to mask
// and rows to log. Its files are synced first. The sequencer then applies it,
// syncs one batch in package kv, and only then publishes a new Snapshot. So
// readers never wait, and see all of a commit or none of it. Startup applies the
// stored records again, and deletes the files that none of them names.
//
// A large block is sorted into a part by the goroutine that inserts it. Small
// ones are logged, and live in memory parts until a flush writes them out. Each
// part covers a range of sequence numbers, and only neighbours in a partition
// merge, so rows with equal keys keep the order of their commits. One operator
// does the merging for flushes, background merges, OPTIMIZE and FINAL.
//
// A deleted row is masked: scans and merges pass over it. A merge leaves a trail
// by which masks follow their rows into its output, so it never conflicts with a
// delete. Of two transactions that delete one row, the second to commit fails.
//
// Skip indexes and summaries are derivations: rows computed from a part and stored
// beside it. They are written with the part, or later by a builder. A reader
// uses those that fit its snapshot, and the part itself where none does.
//
// A replica's commits to replicated tables take their order from a Log: see Shard.
//
// The data directory holds meta/, which is package kv's, and parts/, with files
// named by number. A file holds one part, or many small parts of one table, and
// is deleted once no snapshot, transaction or merge refers to it.
//
// Files are named by their subject: txn_* gather and check a commit, which
// sequencer.go and record.go apply; merge_* rewrite parts, and collapse_* are the
// engines' rules for rows with one key; ttl_*, derived_*, shard_* and backup_*
// each add one feature to those.
//
// A Store and a Snapshot are safe for concurrent use. A Txn belongs to one
// goroutine, except for Insert, NextOrder and EndOrder.
package table
