package table

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// write is what a transaction does to one table. Its slices are only appended to
// or replaced, so a copy of the struct is a snapshot.
type write struct {
	def *definition
	// base is the committed catalog that the rows were last known to be valid in.
	base      *catalog.Snapshot
	truncated bool
	// dropped is committed parts to remove, short of all.
	dropped []Selection
	// detached is parts to keep out of sight, and undetached those to keep no longer.
	detached, undetached []*detachedPart
	tokens               []token
	// deleted is rows of written parts and committed ones, which may have been merged since.
	deleted masks
	// relied, if not nil, is a sequence number after which nobody else may change the rows.
	relied  *uint64
	written []writtenBlock
	// held is small blocks, which are logged at commit unless they add up to a part.
	held                []heldChunk
	heldRows, heldBytes int
	// apart means that the rows are stored without collapsing.
	apart bool
	// replacing, if not nil, takes the rows in place of the table.
	replacing *replacement
	origins   origins
	refreshes []refresh
}

// place is where some rows come among their transaction's.
type place struct{ order, call uint64 }

func (p place) at() place { return p }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.order, q.order), cmp.Compare(p.call, q.call))
}

// writtenBlock with no parts only keeps the held chunks around it apart.
type writtenBlock struct {
	place
	parts []*part
}

type heldChunk struct {
	place
	chunk
}

// inOrder returns items by their places, without changing the slice.
func inOrder[T interface{ at() place }](items []T) []T {
	byPlace := func(a, b T) int { return a.at().compare(b.at()) }
	if len(items) < 2 || slices.IsSortedFunc(items, byPlace) {
		return items
	}
	return slices.SortedStableFunc(slices.Values(items), byPlace)
}

// NextOrder returns a position after all the rows that have one. It takes blocks until EndOrder.
func (t *Txn) NextOrder() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.orders++
	t.open = append(t.open, t.orders)
	return t.orders
}

// EndOrder promises that no more blocks will come for a position. Until then,
// the small blocks on either side of it cannot become one part.
func (t *Txn) EndOrder(position uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i, ok := slices.BinarySearch(t.open, position); ok {
		t.open = slices.Delete(t.open, i, i+1)
	}
}

// Insert adds a block with all of a table's columns, of their types. The block is
// only borrowed. Blocks are ordered by position, which comes from NextOrder, then
// by their calls, which for one position must not overlap. After an error the
// transaction cannot commit.
func (t *Txn) Insert(table *catalog.Table, block *column.Batch, position uint64) error {
	return t.insert(table, block, position, inserted)
}

// failOn keeps a transaction that has lost rows from committing.
func (t *Txn) failOn(err *error) {
	if *err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.err = cmp.Or(t.err, *err)
	}
}

func (t *Txn) insert(table *catalog.Table, block *column.Batch, position uint64, how origins) (err error) {
	defer t.failOn(&err)
	defer sqlerr.Recover(&err)
	w, err := t.writeTo(table)
	if err != nil || block.Len == 0 || table.Engine == catalog.Null {
		return err
	}
	t.note(w, how)
	at := place{position, t.calls.Add(1)}
	if taken, err := t.screen(w, block, at); taken || err != nil {
		return err
	}
	if limits := &t.store.limits; block.Len >= limits.directRows || order.Size(block) >= limits.directBytes {
		return t.writeBlock(w, block, at)
	}
	return t.hold(w, block, at)
}

func (t *Txn) writeTo(table *catalog.Table) (*write, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return nil, t.err
	}
	for _, w := range t.writes {
		if w.def.ID == table.ID {
			if err := checkWrite(table, w.base, t.base); err != nil {
				return nil, err
			}
			w.base = t.base
			return w, nil
		}
	}
	if t.catalog.Table(table.ID) == nil {
		return nil, conflict("Table %q was dropped.", table.Name)
	}
	w := &write{def: t.store.define(table), base: t.base}
	t.writes = append(t.writes, w)
	return w, nil
}

func (t *Txn) writeByID(id catalog.ID) (*write, error) {
	table := t.catalog.Table(id)
	if table == nil {
		return nil, errNoTable
	}
	return t.writeTo(table)
}

// schemaFor returns the schema to write with. The transaction's own catalog has
// the last word, since a view that it created may have changed the rules.
func (t *Txn) schemaFor(w *write) (*schema, error) {
	t.mu.Lock()
	if table := t.catalog.Table(w.def.ID); table != nil && table != w.def.Table {
		w.def = t.store.define(table)
	}
	def, apart := w.def, w.apart
	t.mu.Unlock()
	s, err := def.schema()
	if err == nil && apart {
		s = s.apart()
	}
	return s, err
}

// writeBlock makes synced parts of a block.
func (t *Txn) writeBlock(w *write, block *column.Batch, at place) error {
	schema, err := t.schemaFor(w)
	if err != nil {
		return err
	}
	if err := cmp.Or(t.store.checkDisk(0), t.store.checkParts(t.countParts())); err != nil {
		return err
	}
	limits := &t.store.limits
	pieces := (block.Len + limits.partRows - 1) / limits.partRows
	for i := range pieces {
		var piece column.Batch
		piece.Borrow(block, block.Len*i/pieces, block.Len*(i+1)/pieces)
		list, err := t.store.writeParts(schema, &piece)
		if err != nil {
			return err
		}
		t.mu.Lock()
		w.written = append(w.written, writtenBlock{at, list})
		t.mu.Unlock()
	}
	return nil
}

// countParts counts those that the transaction has written.
func (t *Txn) countParts() (parts int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.writes {
		for _, block := range w.written {
			parts += len(block.parts)
		}
	}
	return parts
}

// writeParts writes a part for each partition of a block.
func (s *Store) writeParts(schema *schema, block *column.Batch) ([]*part, error) {
	out := output{store: s, schema: schema}
	defer out.abort()
	sides := blockSides{def: schema.definition, writers: s.sideWriters(schema.definition)}
	defer sides.release()
	count := 0
	err := schema.split(encodeStrings(block), func(partition string, rows *column.Batch, only bool) error {
		count++
		if err := s.checkParts(count); err != nil {
			return err
		}
		sides.derive(partition, rows)
		return out.write(partMeta{Partition: []byte(partition)}, !only && rows.Len < s.limits.sharedRows,
			func(yield func(*column.Batch, error) bool) { yield(rows, nil) })
	})
	if err != nil {
		return nil, err
	}
	written, err := out.finish()
	sides.attach(written)
	return written, err
}

// hold keeps a small block in memory, and makes parts when too much is held.
func (t *Txn) hold(w *write, block *column.Batch, at place) error {
	schema, err := t.schemaFor(w)
	if err != nil {
		return err
	}
	encoder := schema.encoder()
	chunks, err := encoder.encode(block)
	if err != nil {
		return err
	}
	t.mu.Lock()
	for _, c := range chunks {
		w.held = append(w.held, heldChunk{at, c})
		size := len(c.data) + heldChunkBytes
		w.heldRows, w.heldBytes, t.heldBytes = w.heldRows+c.rows, w.heldBytes+size, t.heldBytes+size
	}
	var full *write
	if w.heldRows >= t.store.limits.spillRows {
		full = w
	} else if t.heldBytes > t.store.limits.spillBytes {
		full = slices.MaxFunc(t.writes, func(a, b *write) int { return cmp.Compare(a.heldBytes, b.heldBytes) })
	}
	t.mu.Unlock()
	schema.encoders.Put(encoder)
	if full != nil {
		return t.spill(full)
	}
	return nil
}

// heldChunkBytes is the size of a heldChunk itself.
const heldChunkBytes = 64

// spill makes parts of all that is held for a table.
func (t *Txn) spill(w *write) error {
	schema, err := t.schemaFor(w)
	if err != nil {
		return err
	}
	var decoder chunkDecoder
	for _, run := range t.takeHeld(w) {
		block := column.NewBatch(schema.types)
		for _, held := range run {
			if err := schema.appendChunk(block, held.chunk, &decoder); err != nil {
				return err
			}
		}
		if err := t.writeBlock(w, block, run[0].place); err != nil {
			return err
		}
	}
	return nil
}

// takeHeld empties w.held into runs that no other rows have come, or can come, between.
func (t *Txn) takeHeld(w *write) (runs [][]heldChunk) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fenced := write{held: w.held, written: slices.Clone(w.written)}
	for _, position := range t.open {
		fenced.written = append(fenced.written, writtenBlock{place: place{position, math.MaxUint64}})
	}
	for _, stretch := range fenced.stretches() {
		if len(stretch.held) > 0 {
			runs = append(runs, stretch.held)
			// Another spill may start before this run's parts are written.
			w.written = append(w.written, writtenBlock{place: stretch.held[0].place})
		}
	}
	t.setHeld(w, nil)
	return runs
}

func (t *Txn) setHeld(w *write, held []heldChunk) {
	t.heldBytes -= w.heldBytes
	w.held, w.heldRows, w.heldBytes = held, 0, 0
	for _, c := range held {
		w.heldRows, w.heldBytes = w.heldRows+c.rows, w.heldBytes+len(c.data)+heldChunkBytes
	}
	t.heldBytes += w.heldBytes
}

// stretch is held chunks with no written block between them, then the parts of the next such block.
type stretch struct {
	held  []heldChunk
	parts []*part
}

// stretches returns all of the write's rows in order.
func (w *write) stretches() []stretch {
	var list []stretch
	held := inOrder(w.held)
	for _, written := range inOrder(w.written) {
		n, _ := slices.BinarySearchFunc(held, written.place, heldChunk.compare)
		list, held = append(list, stretch{held[:n], written.parts}), held[n:]
	}
	return append(list, stretch{held: held})
}

// asParts returns the write's rows for its own transaction to read.
func (w *write) asParts(def *definition) ([]*part, error) {
	var list []*part
	var decoder chunkDecoder
	for _, stretch := range w.stretches() {
		open := map[string]*part{}
		for _, held := range stretch.held {
			if open[held.partition] == nil {
				open[held.partition] = newMemoryPart(def, held.partition, 0)
				open[held.partition].memory.first = held.place
				list = append(list, open[held.partition])
			}
			if _, err := open[held.partition].memory.add(held.chunk, 0, &decoder); err != nil {
				return nil, err
			}
		}
		list = append(list, stretch.parts...)
	}
	return list, nil
}

// EarliestOrder returns the first position that may still get blocks.
func (t *Txn) EarliestOrder() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.open) == 0 {
		return math.MaxUint64
	}
	return t.open[0]
}
