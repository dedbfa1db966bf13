package agg

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// intervalSum adds the months, days and microseconds of intervals apart.
type intervalSum struct {
	parts [3]intSum
	split [3]column.Vector
}

func (s *intervalSum) resize(groups int) {
	for i := range s.parts {
		s.parts[i].resize(groups)
	}
}

func (s *intervalSum) add(groups []uint32, args []*column.Vector) error {
	for i := range s.split {
		s.split[i].MakeInts(column.TypeInt64, len(groups))
	}
	for row := range groups {
		months, days, micros := column.SplitInterval(args[0].Wide(row))
		s.split[0].Ints[row], s.split[1].Ints[row], s.split[2].Ints[row] = int64(months), int64(days), micros
	}
	return s.each(func(i int) error { return s.parts[i].add(groups, []*column.Vector{&s.split[i]}) })
}

func (s *intervalSum) addRun(group uint32, args []*column.Vector, rows int) error {
	return s.add(repeat(nil, group, rows), args)
}

func (s *intervalSum) each(do func(part int) error) error {
	for i := range s.parts {
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}

func (s *intervalSum) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return s.each(func(i int) error { return s.parts[i].merge(groups, &from.(*intervalSum).parts[i], fromGroups) })
}

func (s *intervalSum) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	outOfRange := sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
	var sums [3]column.Vector
	if s.each(func(i int) error { return s.parts[i].result(&sums[i], column.TypeInt64, lo, hi) }) != nil {
		return outOfRange
	}
	out := dst.MakeWides(t, hi-lo)
	for i := range out {
		months, days := sums[0].Ints[i], sums[1].Ints[i]
		if min(months, days) < math.MinInt32 || max(months, days) > math.MaxInt32 {
			return outOfRange
		}
		out[i] = column.MakeInterval(int32(months), int32(days), sums[2].Ints[i])
	}
	dst.AddNulls(sums[0].Nulls)
	return nil
}

func (s *intervalSum) appendState(dst []byte, group int) []byte {
	for i := range s.parts {
		dst = s.parts[i].appendState(dst, group)
	}
	return dst
}

func (s *intervalSum) mergeState(group uint32, r *stateReader) error {
	return s.each(func(i int) error { return s.parts[i].mergeState(group, r) })
}
