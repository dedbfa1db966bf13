package table

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// describe returns changes that give an empty table a state's rows as of a sequence number. Unlike
// a backup's Image they keep every deleted row and every commit in memory, as later entries count on those.
func describe(state *tableState, tokens []token, sequence uint64) []*tableChange {
	type step struct {
		sequence uint64
		*tableChange
	}
	var steps []step
	list, logged := slices.SortedStableFunc(slices.Values(state.parts), byMinSequence), map[uint64]*tableChange{}
	for _, p := range list {
		if p.memory == nil {
			steps = append(steps, step{p.MinSequence, &tableChange{Add: []sharedPart{sharedAs(p.partMeta, state.deleted[p])}}})
			continue
		}
		p.memory.eachCommit(p.Partition, sequence, func(at uint64, rows chunk) {
			if logged[at] == nil {
				logged[at] = new(tableChange)
				steps = append(steps, step{at, logged[at]})
			}
			logged[at].Rows = appendLogRecord(logged[at].Rows, []chunk{rows})
		})
	}
	for _, d := range state.detached {
		steps = append(steps, step{d.order, &tableChange{Detach: []sharedDetach{d.sharedAs(d.partMeta)}}})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.sequence, b.sequence) })
	var changes []*tableChange
	for _, s := range steps {
		changes = append(changes, s.tableChange)
	}
	inMemory := slices.DeleteFunc(list, func(p *part) bool { return p.memory == nil })
	return append(changes, &tableChange{Tokens: tokens, Delete: encodeMasks(inMemory, state.deleted, sequence)})
}

// eachCommit encodes the rows of each commit up to a sequence number.
func (m *memoryRows) eachCommit(partition []byte, sequence uint64, visit func(sequence uint64, rows chunk)) {
	var batch column.Batch
	m.mu.Lock()
	sizes := m.sizes
	batch.Borrow(m.batch, 0, m.batch.Len)
	m.mu.Unlock()
	var buf []byte
	for i, from := 0, 0; i < len(sizes) && sizes[i].sequence <= sequence; i++ {
		var rows chunk
		rows, buf = m.def.chunkOf(append(buf[:0], partition...), &batch, from, sizes[i].rows)
		visit(sizes[i].sequence, rows)
		from = sizes[i].rows
	}
}

// tokensOf copies a table's tokens, oldest first. The caller holds the sequencer.
func (q *sequencer) tokensOf(id catalog.ID) (tokens []token) {
	if window := q.tokens[id]; window != nil {
		for _, k := range window.tokens {
			tokens = append(tokens, token{Hash: k.Hash, Partitions: slices.Clone(k.Partitions)})
		}
	}
	return tokens
}

// storedParts returns those of a table's parts that are in files, attached or not.
func (t *tableState) storedParts() []*part {
	return slices.DeleteFunc(slices.Concat(t.parts, partsOf(t.detached)), func(p *part) bool { return p.file == nil })
}

// copyRows gives an empty table the rows of one that is about to be dropped, in the same files.
func (d *draft) copyRows(from, to catalog.ID) {
	state, files := d.layout.tables[from], map[uint64]*file{}
	for _, p := range state.storedParts() {
		files[p.File] = p.file
	}
	for _, c := range describe(state, d.store.sequencer.tokensOf(from), lastSequence) {
		d.applyRows(to, c, func(p *partMeta) *file { return files[p.File] }, nil)
	}
}

// Image describes all of the shard's tables at a position, for a replica that the log cannot bring there.
// Its files are in the Spool, as if they had just been offered.
func (h *Shard) Image() (position uint64, image *Payload, err error) {
	defer sqlerr.Recover(&err)
	s, tokens := h.store, map[catalog.ID][]token{}
	s.sequencer.applying.Lock()
	snapshot, position := s.Snapshot(), h.Position()
	state := snapshot.layout.shard
	for _, shared := range state.all() {
		tokens[shared.ID] = s.sequencer.tokensOf(shared.ID)
	}
	s.sequencer.applying.Unlock()
	defer snapshot.Release()

	c := &change{Shard: new(state.facts())}
	for _, path := range slices.Sorted(maps.Keys(state.all())) {
		shared := state.at(path)
		table := snapshot.layout.tables[shared.ID]
		c.Tables = append(c.Tables, &tableChange{Path: path, Facts: shared.tableFacts})
		for _, rows := range describe(table, tokens[shared.ID], snapshot.sequence) {
			rows.Path, c.Tables = path, append(c.Tables, rows)
		}
		for _, p := range table.storedParts() {
			if err := h.Spool.keep(p.file, p.Content); err != nil {
				return 0, nil, err
			}
		}
	}
	data, err := json.Marshal(c)
	return position, &Payload{Data: data, Files: filesOf(c)}, err
}

// Install replaces the shard's tables by an image, unless they are at its position already.
// fetch must bring the files that it is given into the Spool.
func (h *Shard) Install(position uint64, image *Payload, fetch func([]Blob) error) (err error) {
	defer sqlerr.Recover(&err)
	c := new(change)
	if err := json.Unmarshal(image.Data, c); err != nil || c.Shard == nil {
		return errBadPayload
	}
	snapshot := h.store.Snapshot()
	defer snapshot.Release()
	files := h.newFiles()
	defer files.release()
	for _, shared := range snapshot.layout.shard.all() {
		for _, p := range snapshot.layout.tables[shared.ID].storedParts() {
			files.known[p.Shared] = p.file
		}
	}
	if err := fetch(files.lacking(c)); err != nil {
		return err
	}

	h.applying.Lock()
	defer h.applying.Unlock()
	half := h.store.sequencer.prepared()
	if position <= h.Position() {
		return nil
	}
	if half != nil && (half.Index > position || c.Shard.Settled[h.replica] != half.Entry) {
		half = nil
	}
	if err := cmp.Or(files.link(c.Tables, half), files.sync()); err != nil {
		return err
	}
	defer h.redefined.raise()
	return h.store.commit(&request{run: func(d *draft) error {
		d.install(c, half, files.of)
		d.advance(position)
		return nil
	}})
}

func (d *draft) install(c *change, half *localHalf, files fileSource) {
	kept := map[string]uint64{}
	for _, table := range c.Tables {
		if table.Facts != nil {
			kept[table.Path] = table.Facts.Born
		}
	}
	for path, shared := range d.layout.shard.all() {
		if kept[path] != shared.Born {
			d.endShared(path)
			continue
		}
		id := shared.ID
		d.apply(&record{truncate: []catalog.ID{id}, drop: []partsDrop{{table: id}}, undetached: d.layout.tables[id].detached})
		d.store.sequencer.feedTails(nil, &write{def: d.layout.tables[id].definition, origins: inserted | placed})
	}
	d.applyChange(c, half, files, nil)
}
