package skip

import (
	"context"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// Build emits a row of entries for each block of some segments, which have the index's Columns.
func (x *Index) Build(ctx context.Context, input []column.SegmentOpener, emit func(*column.Batch) error) error {
	b := &builder{Index: x, entries: column.NewBatch(x.Types())}
	for _, k := range x.keys {
		b.evaluators = append(b.evaluators, expr.NewEvaluator(renumbered(k.Expr, x.Columns)))
	}
	for _, opener := range input {
		segment, err := opener.Open()
		if err != nil {
			return err
		}
		if err := b.addSegment(ctx, segment, emit); err != nil {
			return err
		}
	}
	return nil
}

type builder struct {
	*Index
	evaluators []*expr.Evaluator
	entries    *column.Batch
	entry      []byte
	scratch    scratch
}

func (b *builder) addSegment(ctx context.Context, segment column.Segment, emit func(*column.Batch) error) error {
	rows, readers := new(column.Batch), make([]column.BlockReader, len(b.Columns))
	for col := range readers {
		reader, err := segment.Column(col)
		if err != nil {
			return err
		}
		defer reader.Close()
		readers[col], rows.Cols = reader, append(rows.Cols, new(column.Vector))
	}
	for block := range segment.Blocks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		for col, reader := range readers {
			if err := reader.Read(rows.Cols[col], block); err != nil {
				return err
			}
		}
		rows.Len = segment.Rows(block)
		if err := b.describe(rows); err != nil {
			return err
		}
		if err := emit(b.entries); err != nil {
			return err
		}
	}
	return nil
}

// describe makes b.entries those of a block.
func (b *builder) describe(rows *column.Batch) error {
	for i, k := range b.keys {
		values, err := b.evaluators[i].Eval(rows)
		if err != nil {
			return err
		}
		b.entry = k.appendEntry(b.entry[:0], b.scratch.thinned(values), &b.scratch)
		b.entries.Cols[i].MakeStrings(column.TypeBytea, 1)[0] = string(b.entry)
	}
	b.entries.Len = 1
	return nil
}

// scratch is a builder's memory from block to block.
type scratch struct {
	seen                    hashSet
	rows, ends              []uint32
	thin, elements, decoded column.Vector
	lowered                 []byte
}

// thinned returns the same values with fewer repeats, where the shape makes that cheap.
func (s *scratch) thinned(v *column.Vector) *column.Vector {
	if v.Shape == column.Flat {
		return v
	}
	s.seen.reset()
	s.rows = s.rows[:0]
	for row := range v.Len {
		var code uint64
		if v.IsNull(row) {
			code = 1 << 32
		} else if v.Shape != column.Const {
			code = uint64(v.Codes[row])
		}
		if s.seen.add(mix(code)) {
			s.rows = append(s.rows, uint32(row))
		}
	}
	s.thin.Gather(v, s.rows)
	return &s.thin
}

// members returns, Flat, the elements of arrays or else the values themselves.
func (s *scratch) members(v *column.Vector) *column.Vector {
	if v.Type.Kind != column.Array {
		return v.Flatten(&s.decoded)
	}
	s.ends = column.Explode(&s.elements, s.ends, v)
	return &s.elements
}

// mix spreads a number over all bits. No two numbers give the same result.
func mix(x uint64) uint64 {
	x = (x ^ x>>32 + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

// hashSet lists distinct hashes.
type hashSet struct {
	list  []uint64
	slots []uint32 // places in list, from 1
}

func (s *hashSet) reset() {
	s.list = s.list[:0]
	clear(s.slots)
}

// add reports whether the hash is new.
func (s *hashSet) add(hash uint64) bool {
	if 2*len(s.list) >= len(s.slots) {
		s.slots = make([]uint32, 1<<bits.Len(uint(len(s.slots)|63)))
		for i, known := range s.list {
			*s.slot(known) = uint32(i + 1)
		}
	}
	slot := s.slot(hash)
	if *slot != 0 {
		return false
	}
	s.list = append(s.list, hash)
	*slot = uint32(len(s.list))
	return true
}

func (s *hashSet) slot(hash uint64) *uint32 {
	mask := uint64(len(s.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if slot := &s.slots[at]; *slot == 0 || s.list[*slot-1] == hash {
			return slot
		}
	}
}
