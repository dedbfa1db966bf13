package vexec

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// ordinals returns, in buf, an integer for each row of v such that a lesser value never has a
// greater one. Unequal values may share one. Integers of different types are on one scale.
func ordinals(buf []int64, v, scratch *column.Vector) []int64 {
	buf, v = column.Resize(buf, v.Len), v.Flatten(scratch)
	switch v.Type.Class() {
	case column.Ints:
		if copy(buf, v.Ints); v.Type.Kind == column.UInt64 {
			for row, x := range buf {
				buf[row] = int64(min(uint64(x), math.MaxInt64))
			}
		}
	case column.Floats:
		kernel.FloatKeys(buf, v.Floats)
	case column.Wides:
		for row, x := range v.Wides[:len(buf)] {
			if buf[row] = int64(x.Lo); x.Hi != buf[row]>>63 {
				buf[row] = x.Hi>>63 ^ math.MaxInt64
			}
		}
	case column.Strings:
		for row, text := range v.Strings[:len(buf)] {
			var head [8]byte
			copy(head[:], text)
			buf[row] = int64(binary.BigEndian.Uint64(head[:])) ^ math.MinInt64
		}
	}
	return buf
}

// ordinals is that function for the key's order, NULLs included.
func (k SortKey) ordinals(buf []int64, v, scratch *column.Vector) []int64 {
	// A key has one type, so those whose values lie mostly off the common scale get their own.
	switch buf = column.Resize(buf, v.Len); {
	case v.Type.Kind == column.UInt64:
		for row, x := range v.Flatten(scratch).Ints[:len(buf)] {
			buf[row] = x ^ math.MinInt64
		}
	case v.Type.Kind == column.UUID || v.Type.Kind == column.IPv6:
		for row, x := range v.Flatten(scratch).Wides[:len(buf)] {
			buf[row] = x.Hi
		}
	default:
		buf = ordinals(buf, v, scratch)
	}
	if k.Descending {
		for row, x := range buf {
			buf[row] = ^x
		}
	}
	for row, null := range v.Nulls {
		if null {
			buf[row] = math.MaxInt64 ^ -int64(flag(k.NullsFirst))
		}
	}
	return buf
}
