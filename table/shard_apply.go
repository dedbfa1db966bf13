package table

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
)

// ErrDiverged means that an entry does not fit this replica's tables. An image mends that.
var ErrDiverged = errors.New("an entry of the log names rows that this replica lacks")

// fileSource returns the local file of a part in a change.
type fileSource func(*partMeta) *file

// resolver makes a record of a tableChange. It changes nothing.
type resolver struct {
	state *tableState
	// logged is the table's memory parts, oldest first.
	logged []*part
	files  fileSource
	record record
	err    error

	named    map[uint64]*part
	inMemory map[string][]*part
	// split is the memory parts that are flushed in part, and how many rows of each.
	split map[*part]int
}

func (d *draft) resolve(id catalog.ID, c *tableChange, files fileSource) *resolver {
	v := &resolver{state: d.layout.tables[id], files: files}
	if b := d.store.sequencer.buffers[id]; b != nil {
		v.logged = b.parts
	}
	r := &v.record
	if c.Truncate {
		r.truncate = []catalog.ID{id}
	}
	for _, m := range c.Delete {
		v.delete(m)
	}
	for _, drop := range c.Drop {
		which := Selection{limited: drop.Limited, partition: string(drop.Partition)}
		if drop.Part != 0 {
			which = onlyPart(&v.part(drop.Part).partMeta)
		}
		r.drop = append(r.drop, partsDrop{id, which})
	}
	for _, detached := range c.Detach {
		v.detach(detached, d.sequence)
	}
	for _, name := range c.Undetach {
		if at := slices.IndexFunc(v.state.detached, func(p *detachedPart) bool { return p.Shared == name }); at >= 0 {
			r.undetached = append(r.undetached, v.state.detached[at])
		} else {
			v.err = ErrDiverged
		}
	}
	for _, k := range c.Tokens {
		r.tokens = append(r.tokens, token{table: id, Hash: k.Hash, Partitions: slices.Clone(k.Partitions)})
	}
	for _, name := range c.Remove {
		r.remove = append(r.remove, v.part(name))
	}
	for _, span := range c.Flush {
		v.flush(span)
	}
	v.add(c.Add)
	var err error
	r.rows, err = parseLogRecord(c.Rows)
	for i := range r.rows {
		r.rows[i].table = id
	}
	v.err = cmp.Or(v.err, err)
	return v
}

func (v *resolver) part(name uint64) *part {
	if v.named == nil {
		v.named = make(map[uint64]*part, len(v.state.parts))
		for _, p := range v.state.parts {
			if p.file != nil {
				v.named[p.Shared] = p
			}
		}
	}
	if p := v.named[name]; p != nil {
		return p
	}
	v.err = ErrDiverged
	return new(part)
}

func (v *resolver) memoryParts(partition []byte) []*part {
	if v.inMemory == nil {
		v.inMemory = map[string][]*part{}
		for _, p := range v.logged {
			v.inMemory[string(p.Partition)] = append(v.inMemory[string(p.Partition)], p)
		}
	}
	return v.inMemory[string(partition)]
}

func (v *resolver) mask(encoded []byte, rows int) *mask {
	if len(encoded) == 0 {
		return nil
	}
	m, err := parseMask(string(encoded), 0, rows)
	v.err = cmp.Or(v.err, err)
	return m
}

func (v *resolver) delete(m sharedMask) {
	if v.record.delete == nil {
		v.record.delete = masks{}
	}
	if m.Part != 0 {
		p := v.part(m.Part)
		v.record.delete[p] = v.mask(m.Mask, int(p.Rows))
		return
	}
	rows, start := v.mask(m.Mask, m.Rows), 0
	for _, p := range v.memoryParts(m.Partition) {
		end := start + p.rowsNow()
		if own := rows.between(start, end); own != nil {
			v.record.delete[p] = own
		}
		start = end
	}
	if start != m.Rows {
		v.err = ErrDiverged
	}
}

func (v *resolver) newPart(shared *sharedPart) (*part, *mask) {
	p := &part{partMeta: shared.partMeta, file: v.files(&shared.partMeta)}
	p.Table, p.File = v.state.ID, p.file.id
	return p, v.mask(shared.Mask, int(p.Rows))
}

func (v *resolver) detach(shared sharedDetach, sequence uint64) {
	p, deleted := v.newPart(&shared.sharedPart)
	def := shared.Definition.Clone()
	situate(def, v.state.Table)
	// It keeps the place of the part that it was, or of the first in memory. One of an image comes after all so far.
	order := sequence + 1
	if at := slices.IndexFunc(v.state.parts, func(was *part) bool {
		return was.Shared == shared.From && string(was.Partition) == string(p.Partition)
	}); at >= 0 {
		order = v.state.parts[at].MinSequence
	}
	if n := len(v.record.detached); n > 0 {
		order = max(order, v.record.detached[n-1].order+1)
	}
	v.record.detached = append(v.record.detached, &detachedPart{p, shared.Name, def, deleted, order})
}

func (v *resolver) flush(span memorySpan) {
	left := span.Rows
	for _, p := range v.memoryParts(span.Partition) {
		if left <= 0 {
			break
		}
		if p.rowsNow() > left {
			v.split = withEntry(v.split, p, left)
		}
		v.record.remove, left = append(v.record.remove, p), left-p.rowsNow()
	}
	v.record.flushed = max(v.record.flushed, v.sequenceAt(span.Partition, span.Rows-1))
}

// sequenceAt returns the sequence number that logged a row of those that a partition has in memory.
func (v *resolver) sequenceAt(partition []byte, row int) uint64 {
	for _, p := range v.memoryParts(partition) {
		if rows := p.rowsNow(); row >= rows {
			row -= rows
			continue
		}
		return p.memory.sizes[p.memory.commitOf(row)].sequence
	}
	v.err = ErrDiverged
	return 0
}

func (v *resolver) add(list []sharedPart) {
	for i := range list {
		shared := &list[i]
		p, deleted := v.newPart(shared)
		switch first, last := shared.First, shared.Last; {
		case first == nil || last == nil:
		case first.Part != 0:
			p.MinSequence, p.MaxSequence = v.part(first.Part).MinSequence, v.part(last.Part).MaxSequence
		default:
			p.MinSequence, p.MaxSequence = v.sequenceAt(p.Partition, first.Row), v.sequenceAt(p.Partition, last.Row)
		}
		v.record.add, v.record.carried = append(v.record.add, p), withEntry(v.record.carried, p, deleted)
	}
}

// applyRows carries out a change of a table's rows, and hands what it inserts to the tails of others than own.
func (d *draft) applyRows(id catalog.ID, c *tableChange, files fileSource, own *Txn) {
	v := d.resolve(id, c, files)
	if d.err = cmp.Or(d.err, v.err); d.err != nil {
		return
	}
	rests := masks{}
	for p, flushed := range v.split {
		rests[p.after(flushed)] = v.state.deleted[p].between(flushed, p.rowsNow())
	}
	d.apply(&v.record)
	d.addRests(id, rests)
	for _, p := range v.record.detached {
		d.sequence = max(d.sequence, p.order)
	}
	if q := &d.store.sequencer; len(q.tails) > 0 {
		w := &write{def: v.state.definition, origins: c.Origins, written: []writtenBlock{{parts: v.record.add}}}
		for _, c := range v.record.rows {
			w.held = append(w.held, heldChunk{chunk: c})
		}
		q.feedTails(own, w)
	}
}

// after returns a memory part with the rows from one on, which is the first of its commit.
func (p *part) after(row int) *part {
	m := p.memory
	sizes := m.sizes[m.commitOf(row)-1:]
	rest := newMemoryPart(m.def, string(p.Partition), sizes[1].sequence)
	var rows column.Batch
	rows.Borrow(m.batch, row, m.batch.Len)
	rest.memory.batch.Append(&rows)
	for _, size := range sizes[1:] {
		rest.memory.sizes = append(rest.memory.sizes, memorySize{size.sequence, size.rows - row, size.bytes - sizes[0].bytes})
	}
	return rest
}

// addRests gives a table what another replica's flush has left of its memory parts. Their
// masks are logged again, since the earlier records name the parts that they were in.
func (d *draft) addRests(id catalog.ID, rests masks) {
	if len(rests) == 0 {
		return
	}
	q, state := &d.store.sequencer, d.table(id)
	b := q.buffer(id)
	var logged []chunk
	for p, deleted := range rests {
		state.parts, b.parts = append(state.parts, p), append(b.parts, p)
		size := p.at(lastSequence).Bytes
		b.bytes += size
		q.buffered.Add(size)
		if d.addMask(p, deleted); deleted != nil {
			logged = append(logged, deletionChunk(p, deleted))
		}
	}
	slices.SortStableFunc(b.parts, byMinSequence)
	d.log(logged)
}

// checkChange makes sure that applyChange will not fail half way.
func (d *draft) checkChange(c *change, files fileSource) error {
	for _, table := range c.Tables {
		switch shared := d.layout.shard.at(table.Path); {
		case shared == nil && (table.refers() || table.Facts == nil && !table.Ended):
			return ErrDiverged
		case table.refers():
			if err := d.resolve(shared.ID, table, files).err; err != nil {
				return err
			}
		}
	}
	return nil
}

// applyChange carries out a change and, on the node that made it, its local half. That and own may be nil.
func (d *draft) applyChange(c *change, half *localHalf, files fileSource, own *Txn) {
	if half == nil {
		half = new(localHalf)
	}
	d.applyDefinitions(c, half)
	for _, table := range c.Tables {
		if shared := d.layout.shard.at(table.Path); shared != nil {
			d.applyRows(shared.ID, table, files, own)
		}
	}
	for _, table := range half.Tables {
		if d.layout.tables[table.ID] != nil {
			d.applyRows(table.ID, table, files, own)
		}
	}
	for view, last := range half.Refreshes {
		d.put(kv.Refreshes.Key(uint64(view)), last)
	}
	d.setApplied(half.Applies)
}

// applyDefinitions keeps the rows of a table that this node drops, and finds those of one that it creates.
func (d *draft) applyDefinitions(c *change, half *localHalf) {
	if c.Shard != nil {
		d.shard().shardFacts = *c.Shard
		d.put(kv.Shard.NamedKey(factsName), c.Shard)
	}
	for _, table := range c.Tables {
		shared := d.layout.shard.at(table.Path)
		if _, rebound := half.Bind[table.Path]; shared == nil {
			continue
		} else if table.Ended || table.Facts != nil && table.Facts.Born != shared.Born {
			d.endShared(table.Path)
		} else if rebound && !shared.Hidden {
			hidden := &sharedTable{shared.tableFacts, d.store.NewID(), true}
			d.defineTable(hiddenTable(table.Path, hidden.ID, hidden.Shape))
			d.copyRows(shared.ID, hidden.ID)
			d.setShared(table.Path, hidden)
		}
	}
	for _, change := range half.Changes {
		d.alter(change)
	}
	for _, table := range c.Tables {
		if table.Facts != nil {
			d.setFacts(table.Path, table.Facts, half.Bind[table.Path])
		}
	}
}

// setFacts takes the id of a table that this node has just created at the path, or 0.
func (d *draft) setFacts(path string, facts *tableFacts, created catalog.ID) {
	before, next := d.layout.shard.at(path), &sharedTable{facts, created, created == 0}
	switch {
	case created != 0:
		d.rebindByName(created, facts.Shape)
		d.noteBound(created)
	case before != nil:
		next.ID, next.Hidden = before.ID, before.Hidden
	default:
		next.ID = d.store.NewID()
	}
	if !next.Hidden {
		d.reshape(next.ID, facts.Shape)
	} else if before == nil || !sameDefinition(before.Shape, facts.Shape) {
		d.defineTable(hiddenTable(path, next.ID, facts.Shape))
	}
	if before != nil && created != 0 {
		d.copyRows(before.ID, created)
		d.dropTable(before.ID)
	}
	d.setShared(path, next)
}
