package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// stored is what kv holds, but for the log.
type stored struct {
	counters    counters
	definitions catalog.Change
	parts       []*part // by MinSequence
	files       map[uint64]*file
	flushed     map[catalog.ID]uint64
}

// file returns the one file with an id, and notes that it is needed.
func (st *stored) file(dir *directory, id uint64) *file {
	if st.files[id] == nil {
		st.files[id] = dir.open(id)
	}
	return st.files[id]
}

// recover publishes the last commit and deletes the files that it does not name.
func (s *Store) recover() (err error) {
	defer sqlerr.Recover(&err)
	st, err := s.load()
	if err != nil {
		return err
	}
	present, err := s.dir.list()
	if err != nil {
		return err
	}
	// Parts are written only after a first commit, so with none these are not leftovers.
	if st.counters == (counters{}) && len(present) > 0 {
		return fmt.Errorf("%s holds parts, but the metadata beside it is missing: restore both, or remove both to start afresh", s.dir.path)
	}
	d := draft{store: s, layout: &layout{catalog: new(catalog.Snapshot), tables: map[catalog.ID]*tableState{}}}
	if err := d.loadShard(); err != nil {
		return err
	}
	if err := d.replay(st); err != nil {
		return err
	}
	if err := errors.Join(s.loadSides(d.layout, st, present), d.loadDetached(st), s.loadTokens(), s.loadDue(st.parts), s.loadClock()); err != nil {
		return err
	}
	d.publish()

	s.lastID.Store(st.counters.ID)
	if half := s.sequencer.prepared(); half != nil {
		s.lastID.Store(max(st.counters.ID, half.LastID))
	}
	for _, id := range present {
		if st.files[id] == nil {
			s.dir.remove(id)
		}
		delete(st.files, id)
		s.lastID.Store(max(s.lastID.Load(), id))
	}
	for id := range st.files {
		s.logger.Error("a part's file is missing, and queries that read it will fail", "file", s.dir.pathOf(id))
	}
	if st.counters == (counters{}) {
		d.batch = s.db.NewBatch()
		s.lastID.Store(1)
		return d.sync()
	}
	return nil
}

func (s *Store) load() (*stored, error) {
	st := &stored{files: map[uint64]*file{}, flushed: map[catalog.ID]uint64{}}
	defs := &st.definitions
	err := errors.Join(
		scanJSON(s.db, kv.Counters, func(_ kv.Key, c *counters) { st.counters = *c }),
		scanJSON(s.db, kv.Schemas, func(_ kv.Key, n *catalog.Schema) { defs.Schemas = append(defs.Schemas, n) }),
		scanJSON(s.db, kv.Tables, func(_ kv.Key, t *catalog.Table) { defs.Tables = append(defs.Tables, t) }),
		scanJSON(s.db, kv.Views, func(_ kv.Key, v *catalog.View) { defs.Views = append(defs.Views, v) }),
		scanJSON(s.db, kv.Roles, func(_ kv.Key, r *catalog.Role) { defs.Roles = append(defs.Roles, r) }),
		scanJSON(s.db, kv.Access, func(_ kv.Key, a *catalog.Access) { defs.Access = append(defs.Access, a) }),
		scanJSON(s.db, kv.Flushed, func(key kv.Key, sequence *uint64) { st.flushed[catalog.ID(key.Number())] = *sequence }),
		scanJSON(s.db, kv.Parts, func(_ kv.Key, meta *partMeta) {
			st.parts = append(st.parts, &part{partMeta: *meta, file: st.file(s.dir, meta.File)})
		}),
	)
	slices.SortFunc(st.parts, byMinSequence)
	return st, err
}

func scanJSON[T any](db *kv.DB, space kv.Space, visit func(kv.Key, *T)) error {
	return db.Scan(space, func(key kv.Key, encoded []byte) error {
		value := new(T)
		if err := json.Unmarshal(encoded, value); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the metadata under key %q is damaged: %w", []byte(key), err)
		}
		visit(key, value)
		return nil
	})
}

// replay applies parts and log records in the order of their commits, so that
// memory parts fall between the same neighbours as before.
func (d *draft) replay(st *stored) error {
	d.apply(&record{changes: []catalog.Change{st.definitions}})
	rest := st.parts
	err := d.store.db.Scan(kv.Log, func(key kv.Key, encoded []byte) error {
		chunks, err := parseLogRecord(encoded)
		if err != nil {
			return err
		}
		sequence := key.Number()
		earlier, _ := slices.BinarySearchFunc(rest, sequence, func(p *part, sequence uint64) int { return cmp.Compare(p.MinSequence, sequence) })
		d.sequence = sequence - 1
		for _, c := range chunks {
			if c.deletes() {
				d.err = cmp.Or(d.err, d.replayDeletion(c))
			}
		}
		d.apply(&record{add: rest[:earlier], rows: slices.DeleteFunc(chunks, func(c chunk) bool {
			return c.deletes() || d.layout.tables[c.table] == nil || sequence <= st.flushed[c.table]
		})})
		rest, d.sequence = rest[earlier:], sequence
		return d.err
	})
	d.apply(&record{add: rest})
	d.sequence = max(d.sequence, st.counters.Sequence)
	if err != nil {
		return err
	}
	deleted, err := loadMasks(d.store.db, st.parts)
	for p, rows := range deleted {
		d.addMask(p, rows)
	}
	return err
}
