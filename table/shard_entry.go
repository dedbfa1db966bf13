package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
)

// entry is the data of a Payload, as JSON: commits that every replica applies in order.
type entry struct {
	// ID is random, so that no two payloads are alike.
	ID      uint64
	Changes []*change `json:",omitempty"`
}

// change is a commit in terms that mean the same on every replica.
type change struct {
	Shard  *shardFacts    `json:",omitempty"`
	Tables []*tableChange `json:",omitempty"`

	arrivals arrivals
}

// tableChange is a record for one table. A part in a file is named by its Shared number. Rows in
// memory are named by their offsets in a partition, since each replica divides them into parts its own way.
type tableChange struct {
	// Path names a replicated table, and ID any other.
	Path string     `json:",omitempty"`
	ID   catalog.ID `json:",omitempty"`
	// Ended takes the table from the shard. Facts, with another Born, put a new one in its place.
	Ended bool        `json:",omitempty"`
	Facts *tableFacts `json:",omitempty"`

	Truncate bool           `json:",omitempty"`
	Delete   []sharedMask   `json:",omitempty"`
	Drop     []sharedDrop   `json:",omitempty"`
	Detach   []sharedDetach `json:",omitempty"`
	Undetach []uint64       `json:",omitempty"`
	Tokens   []token        `json:",omitempty"`
	Remove   []uint64       `json:",omitempty"`
	// Flush is the first rows in memory, which Add replaces.
	Flush []memorySpan `json:",omitempty"`
	Add   []sharedPart `json:",omitempty"`
	// Rows is a log record.
	Rows    []byte  `json:",omitempty"`
	Origins origins `json:",omitempty"`
}

// memorySpan is the first rows that a partition has in memory.
type memorySpan struct {
	Partition []byte `json:",omitempty"`
	Rows      int    `json:",omitempty"`
}

// sharedMask is rows of a part or, if Part is 0, of all that a partition has in memory.
type sharedMask struct {
	Part uint64 `json:",omitempty"`
	memorySpan
	Mask []byte
}

// sharedDrop is a Selection.
type sharedDrop struct {
	Limited   bool   `json:",omitempty"`
	Partition []byte `json:",omitempty"`
	Part      uint64 `json:",omitempty"`
}

// sharedPart is a new part. Its File only tells which parts share one.
type sharedPart struct {
	partMeta
	Mask []byte `json:",omitempty"`
	// First and Last are set for a merged part: the ends of what it takes the place of.
	First, Last *sharedRow `json:",omitempty"`
}

// sharedRow is a part or, if that is 0, a row of those that a partition has in memory.
type sharedRow struct {
	Part uint64 `json:",omitempty"`
	Row  int    `json:",omitempty"`
}

type sharedDetach struct {
	sharedPart
	Name       string
	Definition *catalog.Table
	// From is the part that it was, if that was in a file.
	From uint64 `json:",omitempty"`
}

// eachPart visits the parts whose files the change needs.
func (c *tableChange) eachPart(visit func(*partMeta)) {
	for i := range c.Add {
		visit(&c.Add[i].partMeta)
	}
	for i := range c.Detach {
		visit(&c.Detach[i].partMeta)
	}
}

// refers reports whether the change names rows that the table must have.
func (c *tableChange) refers() bool {
	return len(c.Delete)+len(c.Drop)+len(c.Detach)+len(c.Undetach)+len(c.Remove)+len(c.Flush) > 0
}

func filesOf(changes ...*change) (files []Blob) {
	for _, c := range changes {
		for _, table := range c.Tables {
			table.eachPart(func(p *partMeta) { files = append(files, p.Content) })
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// naming is what new parts are called in an entry.
type naming map[*part]partMeta

func sharedAs(meta partMeta, deleted *mask) sharedPart {
	meta.Table, meta.MinSequence, meta.MaxSequence = 0, 0, 0
	return sharedPart{partMeta: meta, Mask: appendMask(nil, deleted)}
}

func (d *detachedPart) sharedAs(meta partMeta) sharedDetach {
	return sharedDetach{sharedAs(meta, d.deleted), d.name, shapeOf(d.def), d.Shared}
}

// memoryOffsets returns where each memory part starts among its partition's rows in
// memory, and how many of those each partition has, as of a sequence number.
func memoryOffsets(list []*part, sequence uint64) (starts map[*part]int, totals map[string]int) {
	starts, totals = map[*part]int{}, map[string]int{}
	for _, p := range list {
		if p.memory != nil {
			starts[p] = totals[string(p.Partition)]
			totals[string(p.Partition)] += int(p.at(sequence).Rows)
		}
	}
	return starts, totals
}

// encodeMasks names rows of some of a table's parts, which are oldest first.
func encodeMasks(list []*part, deleted masks, sequence uint64) (encoded []sharedMask) {
	if len(deleted) == 0 {
		return nil
	}
	starts, totals := memoryOffsets(list, sequence)
	inMemory := map[string]*mask{}
	for _, p := range list {
		rows, partition := deleted[p], string(p.Partition)
		if rows.len() == 0 {
			continue
		}
		if p.memory == nil {
			encoded = append(encoded, sharedMask{Part: p.Shared, Mask: appendMask(nil, rows)})
			continue
		}
		if inMemory[partition] == nil {
			inMemory[partition] = new(mask)
		}
		for row := range rows.all() {
			inMemory[partition].add(starts[p] + row)
		}
	}
	for partition, rows := range inMemory {
		encoded = append(encoded, sharedMask{memorySpan: memorySpan{[]byte(partition), totals[partition]}, Mask: appendMask(nil, rows)})
	}
	return encoded
}

// encodeWrite returns what a record that has passed its check does to a write's table, whose parts those are.
func encodeWrite(w *write, r *record, parts []*part, names naming) *tableChange {
	id := w.def.ID
	c := &tableChange{Truncate: w.truncated, Tokens: w.tokens, Origins: w.origins, Delete: encodeMasks(parts, r.delete, lastSequence)}
	for _, drop := range r.drop {
		if drop.table != id {
			continue
		}
		shared := sharedDrop{Limited: drop.which.limited, Partition: []byte(drop.which.partition)}
		if drop.which.single {
			at := slices.IndexFunc(parts, drop.which.has)
			if at < 0 { // the table is truncated
				continue
			}
			shared.Part = parts[at].Shared
		}
		c.Drop = append(c.Drop, shared)
	}
	for _, d := range w.detached {
		if !slices.Contains(w.undetached, d) {
			c.Detach = append(c.Detach, d.sharedAs(names[d.part]))
		}
	}
	for _, d := range w.undetached {
		if !slices.Contains(w.detached, d) {
			c.Undetach = append(c.Undetach, d.Shared)
		}
	}
	for _, p := range r.add {
		if p.Table == id && r.delete[p].len() < int(p.Rows) {
			c.Add = append(c.Add, sharedAs(names[p], r.delete[p]))
		}
	}
	for i := range r.rows {
		if r.rows[i].table == id {
			c.Rows = appendLogRecord(c.Rows, r.rows[i:i+1])
		}
	}
	return c
}

// encodeJob returns what the record of a flush or merge, which has passed its check, does to its table.
func encodeJob(merges [][]*part, r *record, state *tableState, names naming) *tableChange {
	c := &tableChange{Path: state.Replication.Path}
	starts, flushed := memoryOffsets(r.remove, lastSequence)
	for partition, rows := range flushed {
		c.Flush = append(c.Flush, memorySpan{[]byte(partition), rows})
	}
	for _, p := range r.remove {
		if p.memory == nil {
			c.Remove = append(c.Remove, p.Shared)
		}
	}
	carried, outputs := carriedMasks(r.successors, state.deleted), byStart(r.add)
	for _, inputs := range merges {
		first, last := inputs[0], inputs[len(inputs)-1]
		if p := outputs[first.start()]; p != nil {
			added := sharedAs(names[p], carried[p])
			added.First = &sharedRow{first.Shared, starts[first]}
			added.Last = &sharedRow{last.Shared, starts[last] + last.rowsNow() - 1}
			c.Add = append(c.Add, added)
		}
	}
	return c
}
