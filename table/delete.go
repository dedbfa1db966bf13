package table

import (
	"encoding/binary"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
)

// A mask is stored where its part's rows are: in kv.Masks beside a part in a
// file, and in the log for a memory part.

// deleteRows masks rows of the parts that are committed, under a sequence number of its own.
func (d *draft) deleteRows(deleted masks) {
	var logged []chunk
	edited := false
	for p, rows := range deleted {
		if !p.committed() {
			continue
		}
		d.addMask(p, rows)
		d.table(p.Table).editedAt, edited = d.sequence+1, true
		if p.memory != nil {
			logged = append(logged, deletionChunk(p, rows))
		}
	}
	if edited {
		d.log(logged)
	}
}

func (d *draft) addMask(p *part, rows *mask) {
	if rows.len() == 0 {
		return
	}
	state := d.table(p.Table)
	if state.deleted == nil {
		state.deleted = masks{}
	}
	all := state.deleted[p].union(rows)
	if state.deleted[p] = all; p.file == nil || d.batch == nil {
		return
	}
	var encoded []byte
	for i, page := range rows.pages {
		if page != nil {
			encoded = appendPage(encoded[:0], all.pages[i])
			d.batch.Set(p.maskKey(i), encoded)
		}
	}
}

func (d *draft) removeMask(p *part) {
	deleted := d.table(p.Table).deleted
	if rows := deleted[p]; rows != nil && p.file != nil {
		for i, page := range rows.pages {
			if page != nil {
				d.batch.Delete(p.maskKey(i))
			}
		}
	}
	delete(deleted, p)
}

// follow links the merged parts of a table to their successors, and returns the carriedMasks.
func (d *draft) follow(id catalog.ID, successors map[*part]*successor) masks {
	for p, next := range successors {
		p.successor.Store(next)
	}
	return carriedMasks(successors, d.table(id).deleted)
}

// carriedMasks returns the rows of a merge's outputs that were deleted while it ran.
func carriedMasks(successors map[*part]*successor, deleted masks) (carried masks) {
	for p, next := range successors {
		if rows := deleted[p]; rows != next.dropped {
			carried = withEntry(carried, next.part, carried[next.part].union(next.forward(rows)))
		}
	}
	return carried
}

// deletionChunk logs rows of a memory part. Its data is the part's first sequence number, then the mask.
func deletionChunk(p *part, rows *mask) chunk {
	data := appendMask(binary.AppendUvarint(nil, p.MinSequence), rows)
	return chunk{table: p.Table, partition: string(p.Partition), rows: rows.rows, data: string(data)}
}

func (c chunk) deletes() bool { return c.signature == "" }

// replayDeletion applies a deletionChunk. Replay may have joined its part to the
// one before. If the part is not there, it was flushed with its mask.
func (d *draft) replayDeletion(c chunk) error {
	b := d.store.sequencer.buffers[c.table]
	if b == nil {
		return nil
	}
	in := cursor{rest: c.data}
	sequence := in.uvarint()
	for _, p := range slices.Backward(b.parts) {
		if string(p.Partition) != c.partition {
			continue
		}
		if before, all, ok := p.memory.span(sequence); ok {
			rows, err := parseMask(in.rest, before, all)
			d.addMask(p, rows)
			return err
		}
	}
	return nil
}

// loadMasks reads the masks of stored parts.
func loadMasks(db *kv.DB, stored []*part) (masks, error) {
	byID := indexByID(stored)
	deleted := masks{}
	return deleted, db.Scan(kv.Masks, func(key kv.Key, encoded []byte) error {
		p := byID[partID{key.NumberAt(1), int(key.NumberAt(2))}]
		if p == nil {
			return errBadMask
		}
		if deleted[p] == nil {
			deleted[p] = new(mask)
		}
		return deleted[p].addPage(key.NumberAt(3), string(encoded), 0, int(p.Rows))
	})
}
