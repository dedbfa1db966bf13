package table

import (
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
)

// DropParts removes what the transaction has written to some partitions, and
// every row that others commit to them before this transaction does.
func (t *Txn) DropParts(id catalog.ID, which Selection) error {
	if which == (Selection{}) {
		return t.Truncate(id)
	}
	w, err := t.writeByID(id)
	if err != nil {
		return err
	}
	written := slices.Clone(w.written)
	for i, block := range written {
		written[i].parts = slices.DeleteFunc(slices.Clone(block.parts), func(p *part) bool {
			if which.has(p) {
				p.file.release()
			}
			return which.has(p)
		})
	}
	t.setHeld(w, slices.DeleteFunc(slices.Clone(w.held), func(c heldChunk) bool { return which.covers(c.partition) }))
	w.deleted = maps.Clone(w.deleted)
	maps.DeleteFunc(w.deleted, func(p *part, _ *mask) bool { return which.has(p) })
	w.tokens = slices.DeleteFunc(slices.Clone(w.tokens), func(k token) bool { return k.within(which) })
	w.written, w.dropped = written, append(slices.Clip(w.dropped), which)
	return nil
}

func (w *write) drops(p *part) bool {
	return slices.ContainsFunc(w.dropped, func(which Selection) bool { return which.has(p) })
}

// undropped returns a committed state, which may be nil, without the parts that the write drops.
func (w *write) undropped(state *tableState) *tableState {
	if len(w.dropped) == 0 || state == nil {
		return state
	}
	left := newTableState(state.definition, slices.DeleteFunc(slices.Clone(state.parts), w.drops))
	left.deleted, left.editedAt = maps.Clone(state.deleted), state.editedAt
	maps.DeleteFunc(left.deleted, func(p *part, _ *mask) bool { return w.drops(p) })
	return left
}

// checkDropped makes sure that no single part to drop has been merged with others.
func (w *write) checkDropped(state *tableState) error {
	for _, which := range w.dropped {
		if which.single && state != nil && !w.truncated && !slices.ContainsFunc(state.parts, which.has) {
			return rowsChanged(w.def.Table)
		}
	}
	return nil
}

// partsDrop is parts that a commit removes from a table.
type partsDrop struct {
	table catalog.ID
	which Selection
}

// dropParts masks the rows of memory parts, since the log would bring them back.
func (d *draft) dropParts(drop partsDrop) {
	if d.layout.tables[drop.table] == nil {
		return
	}
	state, logged := d.table(drop.table), masks{}
	for _, p := range state.parts {
		if p.memory != nil && drop.which.has(p) {
			logged[p] = fullMask(p.rowsNow())
		}
	}
	d.deleteRows(logged)
	d.sequence++
	state.editedAt = d.sequence
	d.removeParts(drop.table, func(p *part) bool { return p.memory == nil && drop.which.has(p) })
	d.forgetTokens(drop.table, drop.which)
}
