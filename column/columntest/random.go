// Package columntest makes random vectors of every class and shape, for tests.
package columntest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

// Types has a type for each way in which values are held or ordered.
var Types = []*column.Type{column.TypeInt64, column.TypeUInt64, column.TypeFloat64, column.TypeInt128, column.TypeBytea}

// Vector returns rows of one of Types, with a random shape, spread, order and share of NULLs.
func Vector(r *rand.Rand, t *column.Type, rows int) *column.Vector {
	v := flat(r, t, rows)
	if rows > 0 {
		v = reshape(r, arrange(r, v))
	}
	if r.IntN(3) == 0 {
		share := []float64{0, 0.01, 0.5, 1}[r.IntN(4)]
		for i := range v.MakeNulls() {
			v.Nulls[i] = r.Float64() < share
		}
	}
	return v
}

func flat(r *rand.Rand, t *column.Type, rows int) *column.Vector {
	v, next := new(column.Vector), integers(r)
	v.MakeZeros(t, rows)
	style := r.IntN(4)
	oddFloats := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 0.1 + 1e-17, math.Pi}
	for i := range rows {
		x := next()
		switch t.Class() {
		case column.Ints:
			v.Ints[i] = x
		case column.Floats:
			v.Floats[i] = []float64{float64(x), float64(x) / 1000, math.Float64frombits(uint64(x)), float64(x) / 10}[style]
			if style == 3 && r.IntN(200) == 0 {
				v.Floats[i] = oddFloats[r.IntN(len(oddFloats))]
			}
		case column.Wides:
			v.Wides[i] = []column.Wide{column.WideOf(x), column.WideOf(x), {Lo: uint64(x)}, {Lo: uint64(next()), Hi: x}}[style]
		case column.Strings:
			v.Strings[i] = text(x, style)
		}
	}
	return v
}

func text(x int64, style int) string {
	switch style {
	case 0:
		return fmt.Sprint(x)
	case 1:
		return fmt.Sprintf("https://example.com/%d/page/%x", x%7, x)
	case 2:
		return strings.Repeat("\x00", int(x&15)) + strings.Repeat("\xff", int(x>>4&3))
	}
	return strings.Repeat("ab", int(x>>3&7)*30) + fmt.Sprint(x&7)
}

func integers(r *rand.Rand) func() int64 {
	base := []int64{0, 0, -5, 1700000000, math.MaxInt64 - 9, math.MinInt64, r.Int64()}[r.IntN(7)]
	step := []int64{1, 1, 1, 3600, 1 << 33}[r.IntN(5)]
	width := []int{1, 2, 5, 9, 14, 21, 31, 32, 33, 40, 64}[r.IntN(11)]
	skewed := r.IntN(3) == 0
	return func() int64 {
		x := r.Uint64() >> (64 - width)
		if skewed && r.IntN(40) > 0 {
			x %= 4
		}
		return base + step*int64(x)
	}
}

// arrange leaves the rows alone, sorts stretches of them, or repeats them in runs.
func arrange(r *rand.Rand, v *column.Vector) *column.Vector {
	rows := make([]uint32, v.Len)
	for i := range rows {
		rows[i] = uint32(i)
	}
	switch r.IntN(4) {
	case 0:
		for stretch := range slices.Chunk(rows, v.Len/[]int{1, 1, 3, 11}[r.IntN(4)]+1) {
			slices.SortFunc(stretch, func(a, b uint32) int { return column.CompareRows(v, int(a), v, int(b)) })
		}
	case 1:
		length := []int{2, 10, 3000}[r.IntN(3)]
		for i := 1; i < v.Len; i++ {
			if r.IntN(length) > 0 {
				rows[i] = rows[i-1]
			}
		}
	}
	arranged := new(column.Vector)
	arranged.Gather(v, rows)
	return arranged
}

func reshape(r *rand.Rand, v *column.Vector) *column.Vector {
	shaped := new(column.Vector)
	switch choice := r.IntN(12); {
	case choice == 0:
		shaped.MakeConst(v, 0, v.Len)
	case choice < 6 && v.Type.Class() == column.Ints:
		base, step := r.Int64N(1<<40), 1+r.Int64N(2)*59
		if v.Type.Kind != column.UInt64 {
			base -= 1 << 39
		}
		codes := shaped.MakePacked(v.Type, v.Len, base, step, 0)
		for i, x := range v.Ints {
			codes[i] = uint32(x)
		}
		shaped.MinCode, shaped.MaxCode = slices.Min(codes)/2, slices.Max(codes)|1
	case choice < 3 && v.Type.Class() == column.Strings:
		codes := shaped.MakeDict(v.Type, v.Len, &column.StringList{Entries: v.Strings})
		for i := range codes {
			codes[i] = uint32(r.IntN(v.Len))
		}
	case choice < 7 && v.Type.Class() == column.Strings:
		entries := slices.Clone(v.Strings)
		for range r.IntN(2) * 1000 {
			entries = append(entries, text(r.Int64(), r.IntN(2)))
		}
		slices.Sort(entries)
		dict := &column.StringList{Entries: slices.Compact(entries), Ascending: true}
		codes := shaped.MakeDict(v.Type, v.Len, dict)
		for i, s := range v.Strings {
			code, _ := dict.Search(s)
			codes[i] = uint32(code)
		}
	default:
		return v
	}
	return shaped
}

// Diff describes the first way in which got breaks its shape's rules or differs
// from want, floats by their bits. It returns nil if there is none.
func Diff(got, want *column.Vector) error {
	if got.Len != want.Len {
		return fmt.Errorf("%d rows, want %d", got.Len, want.Len)
	}
	if got.Shape == column.Packed {
		room := uint64(math.MaxInt64 - got.Base)
		if got.Step < 1 || uint64(got.MaxCode) > room/uint64(got.Step) || got.Type.Kind == column.UInt64 && got.Base < 0 {
			return fmt.Errorf("base %d, step %d and codes up to %d are not a valid Packed", got.Base, got.Step, got.MaxCode)
		}
	}
	for row := range got.Len {
		if got.Shape >= column.Packed && (got.Codes[row] < got.MinCode || got.Codes[row] > got.MaxCode) {
			return fmt.Errorf("row %d: code %d is outside %d to %d", row, got.Codes[row], got.MinCode, got.MaxCode)
		}
		same := got.IsNull(row) == want.IsNull(row)
		if same && !want.IsNull(row) {
			same = column.CompareRows(got, row, want, row) == 0
			if want.Type.Class() == column.Floats {
				same = math.Float64bits(got.Float(row)) == math.Float64bits(want.Float(row))
			}
		}
		if !same {
			return fmt.Errorf("row %d of %d differs (shapes %d and %d)", row, got.Len, got.Shape, want.Shape)
		}
	}
	return nil
}
