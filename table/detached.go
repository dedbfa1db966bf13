package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// detachedPart is rows that a table keeps out of sight. No merge or ALTER touches
// them, so it remembers the definition that they were written under. It is immutable.
type detachedPart struct {
	*part
	name    string
	def     *catalog.Table
	deleted *mask
	// order is the sequence number that the part had, which keeps its place among the others.
	order uint64
}

// detachedMeta is a detachedPart as JSON.
type detachedMeta struct {
	partMeta
	Name       string
	Definition *catalog.Table
	MaskPages  map[int][]byte `json:",omitempty"`
	Order      uint64
}

func (d *detachedPart) key() kv.Key { return kv.Detached.Key(uint64(d.Table), d.File, uint64(d.Group)) }

func partsOf(list []*detachedPart) (plain []*part) {
	for _, d := range list {
		plain = append(plain, d.part)
	}
	return plain
}

// Detached selects some of a table's detached parts: the one with a name or, if that is empty, those of Partitions.
type Detached struct {
	Name       string
	Partitions Selection
}

// detached returns a table's detached parts, oldest first.
func (s *Snapshot) detached(id catalog.ID) (list []*detachedPart) {
	if state := s.layout.tables[id]; state != nil {
		list = slices.Clone(state.detached)
	}
	if _, own := s.rowsOf(id); own != nil {
		list = slices.DeleteFunc(append(list, own.detached...), func(d *detachedPart) bool { return slices.Contains(own.undetached, d) })
	}
	slices.SortStableFunc(list, func(a, b *detachedPart) int { return cmp.Compare(a.order, b.order) })
	return list
}

// DetachedParts describes a table's detached parts.
func (s *Snapshot) DetachedParts(id catalog.ID) (infos []PartInfo) {
	for _, d := range s.detached(id) {
		def := s.store.define(d.def)
		infos = append(infos, PartInfo{
			Name: d.name, Partition: def.partitionLabel(d.Partition), PartitionID: def.partitionID(d.Partition),
			Rows: d.Rows - int64(d.deleted.len()), Bytes: d.Bytes, RawBytes: d.RawBytes, Level: d.Level, Modified: d.Modified,
		})
	}
	return infos
}

// DetachParts takes some parts out of a table, and keeps them for AttachParts.
// Commit fails if another has changed the table's rows meanwhile.
func (t *Txn) DetachParts(id catalog.ID, which Selection) (err error) {
	defer t.failOn(&err)
	defer sqlerr.Recover(&err)
	snapshot := t.Snapshot()
	defer snapshot.Release()
	view, err := snapshot.storedTable(id)
	if err == nil {
		err = t.Rely(snapshot, id)
	}
	if err != nil {
		return err
	}
	w, err := t.writeByID(id)
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, d := range snapshot.detached(id) {
		names[d.name] = true
	}
	links := linker{store: t.store}
	for _, p := range view.parts {
		if !which.has(p) {
			continue
		}
		meta, deleted := p.at(snapshot.sequence), view.deleted[p]
		if int64(deleted.len()) == meta.Rows {
			continue
		}
		kept := make([]*part, 1)
		if p.file != nil {
			kept[0], err = links.link(p, id)
		} else {
			kept, err = t.writeOut(w, p.memory.view(view.stored, snapshot.sequence), deleted)
			deleted = nil
		}
		if err != nil {
			return err
		}
		for _, p := range kept {
			name := view.partName(&meta)
			for try := 1; names[name]; try++ {
				name = fmt.Sprintf("%s_try%d", view.partName(&meta), try)
			}
			names[name] = true
			w.detached = append(slices.Clip(w.detached), &detachedPart{p, name, view.Table, deleted, cmp.Or(meta.MinSequence, snapshot.sequence+1)})
		}
	}
	return t.DropParts(id, which)
}

// writeOut makes a part of the rows of a memory part that are not deleted.
func (t *Txn) writeOut(w *write, rows *column.Batch, deleted *mask) ([]*part, error) {
	schema, err := t.schemaFor(w)
	if err != nil {
		return nil, err
	}
	var live column.Batch
	live.Gather(rows, deleted.clearRows(nil, 0, rows.Len))
	return t.store.writeParts(schema.apart(), &live)
}

// Reload inserts rows that were stored under an earlier definition of their
// table. read calls add with each batch, which has all of old's columns.
type Reload func(old *catalog.Table, read func(add func(*column.Batch) error) error) error

// AttachParts gives a table back some of its detached parts, as its newest. Those
// that no longer suit its definition go through reload.
func (t *Txn) AttachParts(id catalog.ID, which Detached, reload Reload) (err error) {
	defer t.failOn(&err)
	defer sqlerr.Recover(&err)
	links := linker{store: t.store}
	return t.undetach(id, which, func(w *write, d *detachedPart) error {
		if !tightens(d.def, t.catalog.Table(id)) {
			position := t.NextOrder()
			defer t.EndOrder(position)
			return t.addLinked(w, &links, d.part, d.deleted, position)
		}
		segments, err := storedSegments(t.store.define(d.def), d.part, positionsUpTo(len(d.def.Columns)), d.deleted)
		if err != nil {
			return err
		}
		return reload(d.def, func(add func(*column.Batch) error) error { return readSegments(segments, len(d.def.Columns), add) })
	})
}

// DropDetached deletes some of a table's detached parts.
func (t *Txn) DropDetached(id catalog.ID, which Detached) error {
	return t.undetach(id, which, func(*write, *detachedPart) error { return nil })
}

func (t *Txn) undetach(id catalog.ID, which Detached, use func(*write, *detachedPart) error) error {
	snapshot := t.Snapshot()
	defer snapshot.Release()
	w, err := t.writeByID(id)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(snapshot.detached(id), func(d *detachedPart) bool {
		return which.Name != "" && d.name != which.Name || !which.Partitions.has(d.part)
	})
	if len(chosen) == 0 && which.Name != "" {
		return errNoPart(which.Name).WithHint("system.detached_parts lists the detached parts.")
	}
	for _, d := range chosen {
		if err := use(w, d); err != nil {
			return err
		}
	}
	w.undetached = slices.Concat(w.undetached, chosen)
	return nil
}

// checkUndetached makes sure that no other commit has attached or dropped the same parts.
func (w *write) checkUndetached(state *tableState) error {
	for _, d := range w.undetached {
		if !slices.Contains(w.detached, d) && (state == nil || !slices.Contains(state.detached, d)) {
			return rowsChanged(w.def.Table)
		}
	}
	return nil
}

func (d *draft) addDetached(p *detachedPart) {
	state := d.table(p.Table)
	state.detached = append(slices.Clip(state.detached), p)
	meta := detachedMeta{partMeta: p.partMeta, Name: p.name, Definition: p.def, MaskPages: map[int][]byte{}, Order: p.order}
	for i := 0; p.deleted != nil && i < len(p.deleted.pages); i++ {
		if page := p.deleted.pages[i]; page != nil {
			meta.MaskPages[i] = appendPage(nil, page)
		}
	}
	d.put(p.key(), &meta)
}

func (d *draft) removeDetached(list []*detachedPart) {
	for _, p := range list {
		state := d.table(p.Table)
		state.detached = slices.DeleteFunc(slices.Clone(state.detached), func(other *detachedPart) bool { return other == p })
		d.batch.Delete(p.key())
	}
}

func (d *draft) loadDetached(st *stored) error {
	err := scanJSON(d.store.db, kv.Detached, func(_ kv.Key, meta *detachedMeta) {
		p := &detachedPart{&part{partMeta: meta.partMeta, file: st.file(d.store.dir, meta.File)}, meta.Name, meta.Definition, nil, meta.Order}
		for i, page := range meta.MaskPages {
			p.deleted = cmp.Or(p.deleted, new(mask))
			d.err = cmp.Or(d.err, p.deleted.addPage(uint64(i), string(page), 0, int(p.Rows)))
		}
		d.addDetached(p)
	})
	return cmp.Or(err, d.err)
}
