package table

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// After a failure the builder leaves a side alone for failureRest, and for
	// failureShare times as long as the attempt took.
	failureRest  = time.Minute
	failureShare = 100
)

// sideWriter makes the sides of one derivation for some parts. Small ones share a file.
type sideWriter struct {
	*derivation
	store *Store
	file  fileWriter
	// pending is the sides in file, and done those that are synced.
	pending, done []*side
}

func (s *Store) sideWriters(def *definition) (writers []*sideWriter) {
	for _, d := range def.derivations() {
		writers = append(writers, &sideWriter{derivation: d, store: s})
	}
	return writers
}

// write makes a side by running a transform. The caller says which part it is of.
func (w *sideWriter) write(ctx context.Context, transform Transform, input []column.SegmentOpener) (_ *side, err error) {
	defer sqlerr.Recover(&err)
	s := &side{id: w.id, sideMeta: sideMeta{Signature: w.signature, Group: w.file.groups}}
	before := w.file.rows
	if w.index {
		err = w.writeIndex(ctx, input)
	} else {
		err = w.writeSummary(ctx, transform, input)
	}
	if err != nil {
		return nil, err
	}
	s.Rows, s.Groups = w.file.rows-before, w.file.groups-s.Group
	if s.Rows == 0 {
		w.done = append(w.done, s)
		return s, nil
	}
	if w.pending = append(w.pending, s); w.file.rows >= int64(w.store.limits.sharedRows) || len(w.pending) >= maxSharedParts {
		err = w.close()
	}
	return s, err
}

// writeIndex writes a row group for each of the part's.
func (w *sideWriter) writeIndex(ctx context.Context, input []column.SegmentOpener) error {
	for i, group := range input {
		var mu sync.Mutex
		entries := column.NewBatch(w.Types)
		if err := w.Derive(ctx, input[i:i+1], func(b *column.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			entries.Append(b)
			return ctx.Err()
		}); err != nil {
			return err
		}
		if blocks := (group.Rows + column.BlockRows - 1) / column.BlockRows; entries.Len != blocks {
			return sqlerr.New(sqlerr.InternalError, "an index made %d entries for %d blocks", entries.Len, blocks)
		}
		if err := w.file.writeGroup(w.store, w.stored, -1, entries); err != nil {
			return err
		}
	}
	return nil
}

func (w *sideWriter) writeSummary(ctx context.Context, transform Transform, input []column.SegmentOpener) error {
	limits := &w.store.limits
	var mu sync.Mutex
	var held order.Pile
	flush := func() error {
		if held.Rows == 0 {
			return nil
		}
		return w.file.writeGroup(w.store, w.stored, -1, w.sorted(held.Take()))
	}
	emit := func(b *column.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		if held.Add(b); held.Rows >= limits.groupRows || int64(held.Bytes) >= limits.rangeBytes {
			return flush()
		}
		return ctx.Err()
	}
	for len(input) > 0 {
		n := 0
		for size := 0; n < len(input) && size < limits.pieceRows(); n++ {
			size += input[n].Rows
		}
		if err := transform(ctx, input[:n], emit); err != nil {
			return err
		}
		input = input[n:]
	}
	return flush()
}

func (d *derivation) sorted(rows *column.Batch) *column.Batch {
	if len(d.SortBy) == 0 {
		return rows
	}
	rows = encodeStrings(rows)
	sorted := new(column.Batch)
	sorted.Gather(rows, sortRows(pick(rows.Cols, d.SortBy), rows.Len))
	return sorted
}

// close syncs the file. If that fails, its sides are lost.
func (w *sideWriter) close() error {
	pending, rows := w.pending, w.file.rows
	if w.pending = nil; len(pending) == 0 {
		w.file.abort()
		return nil
	}
	file, info, err := w.file.finish(w.store)
	if err != nil {
		return err
	}
	for _, s := range pending {
		s.file, s.File, s.Bytes = file, file.id, shareOf(info.Bytes, s.Rows, rows)
	}
	file.refs.Add(int64(len(pending)))
	w.done = append(w.done, pending...)
	return nil
}

// attach gives the finished sides to new parts, which nobody else has yet.
func (w *sideWriter) attach(def *definition) {
	w.report(def, w.close())
	for _, s := range w.done {
		if s.of != nil {
			s.attach()
		}
	}
}

// release deletes the sides that no part has taken.
func (w *sideWriter) release() {
	w.file.abort()
	releaseSides(w.done...)
}

func (w *sideWriter) report(def *definition, err error) {
	if err != nil && sqlerr.From(err).Code != sqlerr.QueryCanceled {
		w.store.logger.Warn("a part goes without an index or summary", "table", def.Name, "id", w.id, "error", err)
	}
}

// fromPart makes a side by reading a part.
func (w *sideWriter) fromPart(ctx context.Context, def *definition, p *part, deleted *mask) error {
	if w.index {
		deleted = nil
	}
	started := time.Now()
	input, err := storedSegments(def, p, w.Columns, deleted)
	var s *side
	if err == nil {
		s, err = w.write(ctx, w.Derive, input)
	}
	if err != nil {
		if ctx.Err() == nil {
			p.file.sides.rest(sideSlot{p.Group, w.id}, failureRest+failureShare*time.Since(started))
		}
		return err
	}
	s.of, s.mask, s.Masked = p, deleted, deleted.len()
	return nil
}

// fromInputs makes a side out of those of the parts that p was merged from, and reports whether it could.
func (w *sideWriter) fromInputs(ctx context.Context, p *part, inputs []*part, deleted masks) bool {
	var input []column.SegmentOpener
	var rows int64
	for _, in := range inputs {
		s := in.side(w.derivation, deleted[in])
		if s == nil {
			return false
		}
		defer releaseSides(s)
		segments, err := s.segments(w.derivation, positionsUpTo(len(w.Types)))
		if err != nil {
			return false
		}
		input, rows = append(input, segments...), rows+in.Rows-int64(deleted[in].len())
	}
	if rows != p.Rows {
		return false
	}
	s, err := w.write(ctx, w.Merge, input)
	if err == nil {
		s.of = p
	}
	return err == nil
}

// deriveMerged gives merged parts their sides. deleted is what their inputs were read without.
func (s *Store) deriveMerged(ctx context.Context, schema *schema, merges [][]*part, deleted masks, merged []*part) {
	writers := s.sideWriters(schema.definition)
	if len(writers) == 0 {
		return
	}
	// Where values cannot change, a merge that keeps the number of rows keeps the rows.
	inputsOf := map[partPlace][]*part{}
	if !schema.reshapes() && !slices.ContainsFunc(schema.Columns, func(c catalog.Column) bool { return c.TTL != "" }) {
		for _, inputs := range merges {
			inputsOf[inputs[0].start()] = inputs
		}
	}
	for _, w := range writers {
		for _, p := range merged {
			if inputs := inputsOf[p.start()]; w.Merge == nil || w.index || inputs == nil || !w.fromInputs(ctx, p, inputs, deleted) {
				w.report(schema.definition, w.fromPart(ctx, schema.definition, p, nil))
			}
		}
		w.attach(schema.definition)
		w.release()
	}
}

// blockSides makes the sides of an insert's parts from the rows in hand.
type blockSides struct {
	def     *definition
	writers []*sideWriter
	// made is the sides by partition, since a block has one part in each.
	made map[string][]*side
}

func (b *blockSides) derive(partition string, rows *column.Batch) {
	if len(b.writers) == 0 || rows.Len == 0 {
		return
	}
	if b.made == nil {
		b.made = map[string][]*side{}
	}
	for _, w := range b.writers {
		read := &column.Batch{Cols: pick(rows.Cols, w.Columns), Len: rows.Len}
		s, err := w.write(context.Background(), w.Derive, []column.SegmentOpener{read.Opener()})
		if w.report(b.def, err); err == nil {
			b.made[partition] = append(b.made[partition], s)
		}
	}
}

func (b *blockSides) attach(written []*part) {
	for _, p := range written {
		for _, s := range b.made[string(p.Partition)] {
			s.of = p
		}
	}
	for _, w := range b.writers {
		w.attach(b.def)
	}
}

func (b *blockSides) release() {
	for _, w := range b.writers {
		w.release()
	}
}
