package kv

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pgch/pgch/sqlerr"
)

// Batch is a set of writes that take effect together. It copies its arguments,
// and keeps the first error for Commit to return.
type Batch struct {
	db     *DB
	pebble *pebble.Batch
	// from is the Pebble that the batch can be committed to as it is. It may be nil.
	from *pebble.DB
	err  error
}

// NewBatch starts a batch, which must end in Commit, CommitOrKeep or Discard.
func (db *DB) NewBatch() *Batch {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return &Batch{db: db, pebble: new(pebble.Batch)}
	}
	return &Batch{db: db, pebble: db.pebble.NewBatch(), from: db.pebble}
}

// Set stores a value.
func (b *Batch) Set(key Key, value []byte) { b.note(b.pebble.Set(key, value, nil)) }

// Delete removes a key, if it is there.
func (b *Batch) Delete(key Key) { b.note(b.pebble.Delete(key, nil)) }

// AppendLog stores the log record of a commit.
func (b *Batch) AppendLog(sequence uint64, record []byte) { b.Set(Log.Key(sequence), record) }

// TrimLog removes the log records from one sequence number up to, but not
// including, another. One range deletion costs the same however many there are.
func (b *Batch) TrimLog(from, to uint64) {
	b.note(b.pebble.DeleteRange(Log.Key(from), Log.Key(to), nil))
}

// Commit returns nil once the batch is on the disk. After an error it may or may not be there.
func (b *Batch) Commit() error {
	if err := b.db.Repair(); err != nil && !b.pebble.Empty() {
		b.Discard()
		return err
	}
	_, err := b.finish()
	return err
}

// CommitOrKeep is for a caller that cannot take back what the batch records. If
// the disk fails, it returns ErrInDoubt and keeps the batch: no later one is stored
// before it, and it is lost only if the process ends before a Repair succeeds.
// The caller tries Repair before it builds each batch, or they would pile up.
func (b *Batch) CommitOrKeep() error {
	kept, err := b.finish()
	if kept {
		return sqlerr.New(sqlerr.CompletionUnknown, "%w: %v", ErrInDoubt, err).
			WithHint("It has taken effect, and will be stored as soon as the disk allows. It is lost if the server stops before then.")
	}
	return err
}

// finish ends the batch, and reports whether it is kept for a later Repair.
func (b *Batch) finish() (kept bool, err error) {
	defer b.Discard()
	if b.err != nil || b.pebble.Empty() {
		return false, b.err
	}
	if stored, err := b.store(); stored || err != nil {
		return false, err
	}
	err = b.db.Repair()
	return err != nil, err
}

// store commits the batch and reports whether it reached the disk. If not, it is kept.
func (b *Batch) store() (stored bool, err error) {
	db, contents := b.db, b.pebble.Repr()
	db.mu.RLock()
	defer db.mu.RUnlock()
	switch db.pebble {
	case nil:
	case b.from:
		err = b.pebble.Commit(pebble.Sync)
	default:
		err = db.apply(contents)
	}
	if err != nil || db.Sound() {
		return err == nil, err
	}
	db.keeping.Lock()
	defer db.keeping.Unlock()
	db.kept = append(db.kept, slices.Clone(contents))
	return false, nil
}

// Discard ends a batch without writing it.
func (b *Batch) Discard() { b.note(b.pebble.Close()) }

func (b *Batch) note(err error) {
	if b.err == nil {
		b.err = err
	}
}
