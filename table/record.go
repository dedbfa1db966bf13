package table

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
)

// record is what one commit does, in the order of its fields.
type record struct {
	changes   []catalog.Change
	refreshes []refresh
	truncate  []catalog.ID
	// delete is rows of parts that the tables have, or that are in add.
	delete               masks
	drop                 []partsDrop
	detached, undetached []*detachedPart
	tokens               []token
	// remove is parts of one table, and successors what became of them, if that is known.
	remove     []*part
	successors map[*part]*successor
	// flushed, if not 0, says that the table of remove needs the log only after this sequence number.
	flushed uint64
	// add is synced parts. Each that has no sequence numbers takes the next one.
	add []*part
	// carried, if not nil, has the masks of add, all of which is added even if it has no row left.
	carried masks
	// rows are logged under one sequence number.
	rows []chunk
	// sides is synced sides of parts that one table has.
	sides []*side
	// surveyed is the expiry of parts of one table under its present TTL.
	surveyed      map[*part]*expiry
	surveyedTable catalog.ID
	// applies is the number of the cluster's statement that the commit carries out, or 0.
	applies uint64
}

// counters is the value in kv.Counters.
type counters struct{ Sequence, ID uint64 }

// draft is the state after some records that are not yet published. Only the
// holder of the sequencer has one.
type draft struct {
	store    *Store
	sequence uint64
	// layout is the published one until a record needs to change it.
	layout *layout
	// changed is the states that belong to the draft alone, and nil while layout is the published one.
	changed map[catalog.ID]*tableState
	// batch receives what must be stored. It is nil while stored records are replayed.
	batch *kv.Batch
	// retired is sides to release once the draft is stored.
	retired []*side
	// ownsShard says that the layout's shardState is the draft's alone.
	ownsShard bool
	// position and applied, if not 0, are the shardLink's next.
	position, applied uint64
	err               error
}

// apply carries out a valid record. Rows that it adds to a published memory part
// stay unseen, since no snapshot has their sequence number yet.
func (d *draft) apply(r *record) {
	for _, change := range r.changes {
		d.alter(change)
	}
	d.putRefreshes(r.refreshes)
	for _, id := range r.truncate {
		d.sequence++
		d.removeParts(id, func(*part) bool { return true })
		d.table(id).editedAt = d.sequence
		d.put(kv.Flushed.Key(uint64(id)), d.sequence)
	}
	d.deleteRows(r.delete)
	for _, drop := range r.drop {
		d.dropParts(drop)
	}
	for _, p := range r.detached {
		d.addDetached(p)
	}
	d.removeDetached(r.undetached)
	for _, k := range r.tokens {
		d.addToken(k)
	}
	carried := r.carried
	if len(r.successors) > 0 {
		carried = d.follow(r.remove[0].Table, r.successors)
	}
	if len(r.remove) > 0 {
		id, removed := r.remove[0].Table, setOf(r.remove)
		d.removeParts(id, func(p *part) bool { return removed[p] })
		if r.flushed != 0 {
			d.put(kv.Flushed.Key(uint64(id)), r.flushed)
		}
	}
	for _, p := range r.add {
		if p.committed() || r.carried != nil {
			d.addMask(d.addPart(p), carried[p])
		} else if r.delete[p].len() < int(p.Rows) {
			d.addMask(d.addPart(p), r.delete[p])
		}
	}
	if len(r.rows) > 0 {
		d.log(r.rows)
		d.addRows(r.rows)
	}
	if len(r.sides) > 0 {
		d.addSides(r.sides)
	}
	if len(r.surveyed) > 0 {
		d.storeSurveys(r.surveyedTable, r.surveyed)
	}
	d.setApplied(r.applies)
}

func setOf(list []*part) map[*part]bool {
	set := make(map[*part]bool, len(list))
	for _, p := range list {
		set[p] = true
	}
	return set
}

func (d *draft) alter(change catalog.Change) {
	d.own()
	for _, table := range change.Tables {
		d.defineTable(table)
		d.put(kv.Tables.Key(uint64(table.ID)), table)
	}
	for _, schema := range change.Schemas {
		d.put(kv.Schemas.Key(uint64(schema.ID)), schema)
	}
	for _, view := range change.Views {
		d.put(kv.Views.Key(uint64(view.ID)), view)
	}
	for _, role := range change.Roles {
		d.put(kv.Roles.Key(uint64(role.ID)), role)
	}
	for _, id := range change.DropRoles {
		d.batch.Delete(kv.Roles.Key(uint64(id)))
	}
	for _, access := range change.Access {
		d.put(kv.Access.Key(uint64(access.Object)), access)
	}
	for _, id := range change.Drop {
		if d.layout.tables[id] != nil {
			d.dropTable(id)
		}
		for _, space := range []kv.Space{kv.Schemas, kv.Tables, kv.Views, kv.Access, kv.Refreshes} {
			d.batch.Delete(space.Key(uint64(id)))
		}
	}
	d.layout.catalog = d.layout.catalog.Apply(change)
}

// defineTable gives storage a table's first or next definition.
func (d *draft) defineTable(table *catalog.Table) {
	if d.own(); d.layout.tables[table.ID] == nil {
		d.layout.tables[table.ID] = newTableState(nil, nil)
	}
	state, def := d.table(table.ID), d.store.define(table)
	d.dropSides(state, def)
	before := state.definition
	state.definition = def
	d.refileDue(state, before)
	if b := d.store.sequencer.buffers[table.ID]; b != nil {
		clear(b.open) // a memory part keeps the columns that it began with
	}
}

func (d *draft) dropTable(id catalog.ID) {
	d.removeParts(id, func(*part) bool { return true })
	d.removeDetached(d.table(id).detached)
	d.forgetTokens(id, Selection{})
	d.batch.Delete(kv.Flushed.Key(uint64(id)))
	delete(d.layout.tables, id)
	delete(d.changed, id)
}

func (d *draft) removeParts(id catalog.ID, doomed func(*part) bool) {
	state := d.table(id)
	state.disinherit()
	state.parts = slices.DeleteFunc(state.parts, func(p *part) bool {
		if !doomed(p) {
			return false
		}
		if p.file != nil {
			d.batch.Delete(p.key())
			d.forgetSides(p)
			d.unfileDue(p)
		}
		d.removeMask(p)
		return true
	})
	d.store.sequencer.forget(id, doomed)
}

// addPart returns the part as the table has it.
func (d *draft) addPart(p *part) *part {
	if !p.committed() {
		d.sequence++
		p = &part{partMeta: p.partMeta, file: p.file} // the transaction's snapshots may still read the original
		p.MinSequence, p.MaxSequence = d.sequence, d.sequence
	}
	state := d.table(p.Table)
	state.parts = append(state.parts, p)
	d.put(p.key(), &p.partMeta)
	d.storeSides(p)
	d.fileDue(p, p.Expiry)
	// Later rows must follow this part, so they cannot join an older memory part.
	if b := d.store.sequencer.buffers[p.Table]; b != nil {
		if open := b.open[string(p.Partition)]; open != nil && open.MinSequence < p.MinSequence {
			delete(b.open, string(p.Partition))
		}
	}
	return p
}

// log takes the next sequence number, for a record of the chunks.
func (d *draft) log(chunks []chunk) {
	d.sequence++
	if q := &d.store.sequencer; d.batch != nil && len(chunks) > 0 {
		q.encoded = appendLogRecord(q.encoded[:0], chunks)
		d.batch.AppendLog(d.sequence, q.encoded)
		q.logged += int64(len(q.encoded))
	}
}

func (d *draft) addRows(chunks []chunk) {
	q := &d.store.sequencer
	var added int64
	for _, c := range chunks {
		b := q.buffer(c.table)
		p := b.open[c.partition]
		if p == nil {
			state := d.table(c.table)
			p = newMemoryPart(state.definition, c.partition, d.sequence)
			p.memory.loggedBefore = q.logged
			state.parts, b.parts, b.open[c.partition] = append(state.parts, p), append(b.parts, p), p
		}
		size, err := p.memory.add(c, d.sequence, &q.decoder)
		d.err = cmp.Or(d.err, err)
		b.bytes, added = b.bytes+size, added+size
		if limit := d.store.limits.flushBytes; b.bytes >= limit && b.bytes-size < limit {
			d.store.flusher.wake.raise()
		}
	}
	q.buffered.Add(added)
}

// own gives the draft a layout that it may change.
func (d *draft) own() {
	if d.changed == nil {
		d.layout = &layout{catalog: d.layout.catalog, tables: maps.Clone(d.layout.tables), shard: d.layout.shard}
		d.changed = map[catalog.ID]*tableState{}
	}
}

// table returns a state of the table that the draft may change.
func (d *draft) table(id catalog.ID) *tableState {
	d.own()
	if d.changed[id] == nil {
		before := d.layout.tables[id]
		state := newTableState(before.definition, before.parts)
		state.inherited, state.files, state.detached = len(before.parts), before.files, before.detached
		state.deleted, state.editedAt = maps.Clone(before.deleted), before.editedAt
		d.changed[id], d.layout.tables[id] = state, state
	}
	return d.changed[id]
}

func (d *draft) put(key kv.Key, value any) {
	if d.batch != nil {
		encoded, err := json.Marshal(value)
		d.err = cmp.Or(d.err, err)
		d.batch.Set(key, encoded)
	}
}

// sync stores the draft. A commit that only logs rows needs nothing beside them,
// since its sequence number is the log record's key.
func (d *draft) sync() error {
	if d.changed != nil {
		d.put(kv.Counters.Key(), counters{d.sequence, d.store.lastID.Load()})
		q := &d.store.sequencer
		if needed := q.oldestNeeded(d.sequence + 1); needed > q.trimmed {
			d.batch.TrimLog(q.trimmed, needed)
			q.trimmed = needed
		}
	}
	if d.err != nil {
		d.batch.Discard()
		return d.err
	}
	return d.batch.CommitOrKeep()
}

// publish makes the draft what new snapshots see. If that retires a layout, it
// returns it for the caller to release.
func (d *draft) publish() (retired *layout) {
	s := d.store
	if d.changed != nil {
		for _, state := range d.changed {
			state.seal()
		}
		for _, state := range d.layout.tables {
			state.refs.Add(1)
		}
		d.layout.refs.Store(1)
		retired = s.current.Load()
		defer s.merger.wake.raise()
		defer s.builder.wake.raise()
	}
	s.publishing.Lock()
	s.current.Store(d.layout)
	s.sequence = d.sequence
	s.publishing.Unlock()
	if d.position != 0 {
		s.link.position.Store(d.position)
	}
	if d.applied != 0 {
		s.link.applied.Store(d.applied)
	}
	releaseSides(d.retired...)
	return retired
}
