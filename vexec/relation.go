package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Segments implements Relation.
func (s Stored) Segments(env *Env, columns []int) ([]column.SegmentOpener, error) {
	if storage, ok := env.Storage.(FinalStorage); ok && s.Final {
		return storage.FinalSegments(s.Table, s.ByPartition, columns, nil)
	}
	return env.Storage.Segments(s.Table, s.Final, columns)
}

// Segments implements Relation.
func (Inserted) Segments(env *Env, columns []int) ([]column.SegmentOpener, error) {
	return Values{Rows: env.Inserted}.Segments(env, columns)
}

// Segments implements Relation.
func (v Values) Segments(_ *Env, columns []int) ([]column.SegmentOpener, error) {
	picked := &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: v.Rows.Len}
	for i, col := range columns {
		picked.Cols[i] = v.Rows.Cols[col]
	}
	return []column.SegmentOpener{picked.Opener()}, nil
}

// Segments implements Relation.
func (n Numbers) Segments(*Env, []int) ([]column.SegmentOpener, error) {
	if n.Count > 0 && n.Start+(n.Count-1) < n.Start {
		return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "numbers() would pass the largest UInt64")
	}
	open := func() (column.Segment, error) { return numberSegment(n), nil }
	return []column.SegmentOpener{{Rows: int(min(n.Count, math.MaxInt)), Open: open}}, nil
}

type numberSegment Numbers

func (s numberSegment) Blocks() int {
	return int(s.Count/column.BlockRows) + int(flag(s.Count%column.BlockRows > 0))
}

func (s numberSegment) Rows(block int) int {
	return int(min(column.BlockRows, s.Count-uint64(block)*column.BlockRows))
}

func (s numberSegment) Bounds(int) (*column.Bounds, error)     { return nil, nil }
func (s numberSegment) Column(int) (column.BlockReader, error) { return s, nil }
func (s numberSegment) Close()                                 {}

func (s numberSegment) Read(dst *column.Vector, block int) error {
	first, n := s.Start+uint64(block)*column.BlockRows, s.Rows(block)
	if first <= math.MaxInt64-column.BlockRows {
		countUp(dst.MakePacked(column.TypeUInt64, n, int64(first), 1, uint32(n-1)), 0, n)
		return nil
	}
	values := dst.MakeInts(column.TypeUInt64, n)
	for i := range values {
		values[i] = int64(first + uint64(i))
	}
	return nil
}
