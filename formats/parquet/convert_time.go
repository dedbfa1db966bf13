package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
)

// readTimes reads dates and timestamps. DuckDB's infinity is the same number as ours, and its -infinity is the negation.
func readTimes(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	out := dst.MakeInts(t, raw.Len)
	copy(out, raw.Ints)
	if infinity := t.Infinity(); infinity != 0 {
		for i, x := range out {
			if x == -infinity {
				out[i] = ^infinity
			} else if t.Kind == column.Date && (x < column.MinDate || x > column.MaxDate) && !t.IsInfinite(x) {
				return errRange(t)
			}
		}
	}
	return checkRange(t, out)
}

// truncatingReader drops digits from instants of type from. ClickHouse writes DateTime in milliseconds, so this is common.
func truncatingReader(from *column.Type, digits int, exact bool) interpreter {
	return func(dst *column.Vector, t *column.Type, raw *column.Vector) error {
		if err := readTimes(dst, from, raw); err != nil {
			return err
		}
		if exact && slices.ContainsFunc(dst.Ints, func(x int64) bool { return x%column.Pow10[digits] != 0 && !from.IsInfinite(x) }) {
			return formats.ErrChanged(from, t)
		}
		dst.Type = t
		for i, x := range dst.Ints {
			switch {
			case digits == 3 && x >= 0 && x < math.MaxInt64:
				dst.Ints[i] = x / 1000
			case !from.IsInfinite(x):
				dst.Ints[i], _ = column.FloorDiv(x, column.Pow10[digits])
			case t.Infinity() == 0:
				return errRange(t)
			}
		}
		return checkRange(t, dst.Ints)
	}
}

// clockReader reads times of day that have some digits after the second, rounding to microseconds.
func clockReader(digits int) interpreter {
	return func(dst *column.Vector, t *column.Type, raw *column.Vector) error {
		out := dst.MakeInts(t, raw.Len)
		for i, x := range raw.Ints[:raw.Len] {
			if x < 0 || x > column.SecondsPerDay*column.Pow10[digits] {
				return errRange(t)
			}
			out[i] = (x*column.Pow10[9-digits] + 500) / 1000
		}
		return nil
	}
}

// readInt96 reads the nanoseconds of a day and then its Julian number.
func readInt96(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	const julianEpoch = 2440588
	out, perDay := dst.MakeInts(t, raw.Len), column.SecondsPerDay*column.Pow10[t.Scale]
	for i, s := range raw.Strings[:raw.Len] {
		b := []byte(s[:12])
		ticks, _ := column.FloorDiv(int64(binary.LittleEndian.Uint64(b)), column.Pow10[9-t.Scale])
		days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianEpoch
		if max(days, -days) >= math.MaxInt64/perDay || ticks <= -perDay || ticks >= perDay {
			return errRange(t)
		}
		out[i] = days*perDay + ticks
	}
	return nil
}

// readIntervals reads months, days and milliseconds.
func readIntervals(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	out := dst.MakeWides(t, raw.Len)
	for i, s := range raw.Strings[:raw.Len] {
		b := []byte(s[:12])
		months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
		out[i] = column.MakeInterval(int32(months), int32(days), int64(millis)*1000)
	}
	return nil
}
