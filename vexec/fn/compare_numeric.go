package fn

import (
	"math/bits"

	"github.com/pgch/pgch/column"
)

// maxSplitEntries bounds the memory that a worker spends on one dictionary of Numerics.
const maxSplitEntries = 1 << 18

// numericComparer compares Numerics as integers where some have been computed or cast,
// since encoding those takes several times as long as taking the others apart.
type numericComparer struct {
	relation Relation
	a, b     splitter
}

// run reports whether it has made dst the answer.
func (k *numericComparer) run(dst, a, b *column.Vector) bool {
	// Kernels leave their Numerics behind a dictionary that has no order.
	isComputed := func(v *column.Vector) bool { return v.Shape == column.Dict && !v.Dict.Sorted() }
	if !isComputed(a) && !isComputed(b) {
		return false
	}
	x, y := k.a.rowsOf(a), k.b.rowsOf(b)
	if x == nil || y == nil {
		return false
	}
	flags := dst.MakeBools(len(x))
	for i := range flags {
		p, q, r := &x[i], &y[i], k.relation
		if p.Scale > q.Scale {
			p, q, r = q, p, r.Swapped()
		}
		units, fits := p.Units.Int64()
		if shift := q.Scale - p.Scale; fits && shift <= column.MaxNarrowDigits {
			power := column.Pow10[shift]
			hi, lo := bits.Mul64(uint64(units), uint64(power))
			// With the sign bits flipped, a borrow out of the difference means less.
			hi = (hi - uint64(units>>63&power)) ^ 1<<63
			lo, borrow := bits.Sub64(lo, q.Units.Lo, 0)
			hi, borrow = bits.Sub64(hi, uint64(q.Units.Hi)^1<<63, borrow)
			flags[i] = uint32(r) >> ((1 - borrow) << flag(hi|lo != 0)) & 1
		} else if scaled, fits := fixedPoint(*p).unitsAt(q.Scale); fits {
			flags[i] = r.testOrder(scaled.Compare(q.Units))
		} else { // p is the larger in size
			flags[i] = r.testOrder(p.Units.Sign())
		}
	}
	return true
}

// splitter is ScaledRows that takes a repeated string apart only once.
type splitter struct {
	rows    []column.Scaled
	list    *column.StringList
	entries []column.Scaled // of list, with a negative scale for one that does not fit
}

func (s *splitter) rowsOf(v *column.Vector) []column.Scaled {
	list, _ := v.Dict.(*column.StringList)
	switch {
	case v.Shape == column.Dict && list != nil && list.Len() <= maxSplitEntries && (list == s.list || list.Len() <= 8*v.Len):
		return s.ofEntries(list, v.Codes[:v.Len])
	case v.Shape == column.Flat:
		return s.ofRuns(v.Strings[:v.Len])
	}
	return v.ScaledRows(&s.rows)
}

func (s *splitter) ofEntries(list *column.StringList, codes []uint32) []column.Scaled {
	if s.list != list {
		s.list, s.entries = list, s.entries[:0]
	}
	for _, entry := range list.Entries[len(s.entries):] { // a list may grow
		x, fits := fixedOf(entry)
		if !fits {
			x.Scale = -1
		}
		s.entries = append(s.entries, column.Scaled(x))
	}
	s.rows = column.Resize(s.rows, len(codes))
	for i, code := range codes {
		if s.rows[i] = s.entries[code]; s.rows[i].Scale < 0 {
			return nil
		}
	}
	return s.rows
}

func (s *splitter) ofRuns(numerics []string) []column.Scaled {
	s.rows = column.Resize(s.rows, len(numerics))
	var x fixedPoint
	for i, numeric := range numerics {
		if i == 0 || numeric != numerics[i-1] {
			var fits bool
			if x, fits = fixedOf(numeric); !fits {
				return nil
			}
		}
		s.rows[i] = column.Scaled(x)
	}
	return s.rows
}
