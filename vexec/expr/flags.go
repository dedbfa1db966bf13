package expr

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// filled returns n copies of x, in the memory of s if it can.
func filled(s []uint32, n int, x uint32) []uint32 {
	s = column.Resize(s, n)
	kernel.Affine(s, s, 0, x)
	return s
}

// invert sets dst to the opposite of flags.
func invert(dst, flags []uint32) { kernel.InRange(dst, flags, 0, 0) }

// truth reads boolean vectors of any shape as flags.
type truth struct{ flags, nulls []uint32 }

// of returns a flag for each row of v, with NULL counting as ifNull. The flags
// may be v's own.
func (t *truth) of(v *column.Vector, ifNull bool) []uint32 {
	if v.Shape == column.Packed && v.Base == 0 && v.Step == 1 && len(v.Nulls) == 0 {
		return v.Codes[:v.Len]
	}
	flags := column.Resize(t.flags, v.Len)
	t.flags = flags
	switch v.Shape {
	case column.Const:
		filled(flags, v.Len, uint32(v.Ints[0]))
	case column.Packed:
		kernel.Affine(flags, v.Codes, uint32(v.Step), uint32(v.Base))
	default:
		kernel.Narrow(flags, v.Ints, 0)
	}
	if len(v.Nulls) == 0 {
		return flags
	}
	t.nulls = column.Resize(t.nulls, v.Len)
	kernel.FromBools(t.nulls, v.Nulls, ifNull) // the NULL rows to set, or the others to keep
	if ifNull {
		kernel.Or(flags, flags, t.nulls)
	} else {
		kernel.And(flags, flags, t.nulls)
	}
	return flags
}

// subset moves between all the rows of a batch and those that are flagged.
type subset struct{ rows []uint32 }

// pick returns the flagged rows, which are valid until the next pick or spread.
func (s *subset) pick(flags []uint32) []uint32 {
	s.rows = column.Resize(s.rows, len(flags))
	return kernel.Select(s.rows, flags)
}

// spread makes dst as long as flags, with the rows of src at the flagged places
// and arbitrary ones of them in between.
func (s *subset) spread(dst, src *column.Vector, flags []uint32) {
	s.rows = column.Resize(s.rows, len(flags))
	next := uint32(0)
	for i, f := range flags {
		s.rows[i] = next & -f
		next += f
	}
	dst.Gather(src, s.rows)
}
