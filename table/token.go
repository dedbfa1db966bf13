package table

import (
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// defaultTokenWindow is how many tokens a table remembers unless its settings say otherwise.
const defaultTokenWindow = 10000

// token marks an insert, so that a retry of it can add nothing. It is stored as JSON.
type token struct {
	table  catalog.ID
	number uint64 // ascends within the table
	// Hash stands for the text, which may be of any length.
	Hash []byte
	// Partitions is where the rows went. Once all are dropped, so is the token.
	Partitions [][]byte `json:",omitempty"`
}

func hashToken(text string) []byte {
	hash := sha256.Sum256([]byte(text))
	return hash[:16]
}

func (k *token) key() kv.Key { return kv.Tokens.Key(uint64(k.table), k.number) }

// within reports whether all the token's rows are in some of the selections.
func (k *token) within(selections ...Selection) bool {
	return len(k.Partitions) > 0 && !slices.ContainsFunc(k.Partitions, func(partition []byte) bool {
		return !slices.ContainsFunc(selections, func(s Selection) bool { return s.covers(string(partition)) })
	})
}

// tokenWindow is a table's latest tokens. The sequencer guards it.
type tokenWindow struct {
	tokens []*token // oldest first
	byHash map[string]*token
}

// knows reports whether a committed token will still be there once the write is applied.
func (q *sequencer) knows(w *write, hash []byte) bool {
	window := q.tokens[w.def.ID]
	if window == nil || w.forgetsTokens() {
		return false
	}
	k := window.byHash[string(hash)]
	return k != nil && !k.within(w.dropped...)
}

// forgetsTokens tells TRUNCATE from an ALTER that writes the same rows again.
func (w *write) forgetsTokens() bool { return w.truncated && w.origins&placed == 0 }

// Deduplicate runs an insert into a table, and takes it back if the table has
// already had one with the token. It reports whether the insert stands. If another
// transaction commits the token first, Commit fails with a serialization failure.
func (t *Txn) Deduplicate(id catalog.ID, text string, insert func() (rows int64, err error)) (stands bool, err error) {
	before := t.Savepoint()
	defer t.Release(before)
	first := t.orders + 1
	if rows, err := insert(); err != nil || rows == 0 {
		return true, err
	}
	w, err := t.writeByID(id)
	if err != nil {
		return false, err
	}
	k := token{table: id, Hash: hashToken(text), Partitions: w.partitionsFrom(first)}
	if err := t.store.catchUp(w.def.Table); err != nil {
		return false, err
	}
	q := &t.store.sequencer
	q.applying.Lock() // so that only a token that is on the disk counts
	known := q.knows(w, k.Hash)
	q.applying.Unlock()
	if known {
		if err := t.store.db.Repair(); err != nil { // its commit may be in doubt
			return false, err
		}
	}
	if known || slices.ContainsFunc(w.tokens, func(own token) bool { return slices.Equal(own.Hash, k.Hash) }) {
		t.RollbackTo(before)
		return false, nil
	}
	w.tokens = append(slices.Clip(w.tokens), k)
	return true, nil
}

// partitionsFrom lists the partitions of the rows from a position on.
func (w *write) partitionsFrom(position uint64) (list [][]byte) {
	seen := map[string]bool{}
	add := func(partition string) {
		if !seen[partition] {
			seen[partition], list = true, append(list, []byte(partition))
		}
	}
	for _, held := range w.held {
		if held.order >= position {
			add(held.partition)
		}
	}
	for _, written := range w.written {
		for _, p := range written.parts {
			if written.order >= position {
				add(string(p.Partition))
			}
		}
	}
	return list
}

func (q *sequencer) checkTokens(w *write) error {
	if slices.ContainsFunc(w.tokens, func(k token) bool { return q.knows(w, k.Hash) }) {
		return sqlerr.New(sqlerr.SerializationFailure, "another insert into %q with the same deduplication token committed first", w.def.Name).
			WithHint("A retry will succeed, and add nothing.")
	}
	return nil
}

func (d *draft) addToken(k token) {
	window := d.store.sequencer.window(k.table)
	if n := len(window.tokens); n > 0 {
		k.number = window.tokens[n-1].number + 1
	}
	window.add(&k)
	d.put(k.key(), &k)
	size := defaultTokenWindow
	if text, ok := d.layout.tables[k.table].Option(windowSetting(d.layout.tables[k.table].Table)); ok {
		if n, err := strconv.Atoi(text); err == nil && n > 0 {
			size = n
		}
	}
	for len(window.tokens) > size {
		d.dropToken(window, window.tokens[0])
		window.tokens = window.tokens[1:]
	}
}

func windowSetting(table *catalog.Table) string {
	if table.Replication != nil {
		return "replicated_deduplication_window"
	}
	return "non_replicated_deduplication_window"
}

func (q *sequencer) window(id catalog.ID) *tokenWindow {
	if q.tokens[id] == nil {
		q.tokens[id] = &tokenWindow{byHash: map[string]*token{}}
	}
	return q.tokens[id]
}

func (w *tokenWindow) add(k *token) { w.tokens, w.byHash[string(k.Hash)] = append(w.tokens, k), k }

func (d *draft) dropToken(window *tokenWindow, k *token) {
	delete(window.byHash, string(k.Hash))
	d.batch.Delete(k.key())
}

// forgetTokens lets the rows of dropped partitions be inserted again.
func (d *draft) forgetTokens(id catalog.ID, dropped Selection) {
	window := d.store.sequencer.tokens[id]
	if window == nil {
		return
	}
	window.tokens = slices.DeleteFunc(window.tokens, func(k *token) bool {
		if !dropped.limited || k.within(dropped) {
			d.dropToken(window, k)
			return true
		}
		before := len(k.Partitions)
		if k.Partitions = slices.DeleteFunc(k.Partitions, func(p []byte) bool { return dropped.covers(string(p)) }); len(k.Partitions) < before {
			d.put(k.key(), k)
		}
		return false
	})
	if len(window.tokens) == 0 {
		delete(d.store.sequencer.tokens, id)
	}
}

func (s *Store) loadTokens() error {
	s.sequencer.tokens = map[catalog.ID]*tokenWindow{}
	return scanJSON(s.db, kv.Tokens, func(key kv.Key, k *token) {
		k.table, k.number = catalog.ID(key.Number()), key.NumberAt(1)
		s.sequencer.window(k.table).add(k)
	})
}
