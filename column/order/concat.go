package order

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// Concat returns the rows of all of vs as one new vector of type t, in the shape
// that is cheapest to sort. Integers are Packed if they fit. Strings keep a
// dictionary that they all share, or get a merged one if most come from sorted ones.
func Concat(t *column.Type, vs []*column.Vector) *column.Vector {
	vs = slices.DeleteFunc(slices.Clone(vs), func(v *column.Vector) bool { return v.Len == 0 })
	rows := 0
	for _, v := range vs {
		rows += v.Len
	}
	var result *column.Vector
	switch {
	case rows == 0:
	case t.Class() == column.Ints:
		result = concatPacked(t, vs, rows)
	case t.Class() == column.Strings:
		result = concatDicts(t, vs, rows)
	}
	if result == nil {
		result = new(column.Vector)
		result.MakeZeros(t, rows)
		result.MakeZeros(t, 0) // keeps the memory
		for _, v := range vs {
			result.Append(v)
		}
	} else if slices.ContainsFunc(vs, (*column.Vector).HasNulls) {
		nulls := result.MakeNulls()
		for _, v := range vs {
			copy(nulls[:v.Len], v.Nulls)
			nulls = nulls[v.Len:]
		}
	}
	return result
}

// concatPacked returns nil if the values do not fit a Packed vector.
func concatPacked(t *column.Type, vs []*column.Vector, rows int) *column.Vector {
	lo, hi := int64(math.MaxInt64), int64(math.MinInt64)
	step := uint64(0)
	for i, v := range vs {
		least, most := v.IntBounds()
		if i > 0 {
			step = kernel.GCD(step, uint64(max(least, lo)-min(least, lo)))
		}
		if v.Shape == column.Packed {
			step = kernel.GCD(step, uint64(v.Step))
		} else if least < most {
			step = 1
		}
		lo, hi = min(lo, least), max(hi, most)
		if hi-lo < 0 || uint64(hi-lo)/max(step, 1) > math.MaxUint32 || lo < 0 && t.Kind == column.UInt64 {
			return nil
		}
	}
	result := new(column.Vector)
	stride := int64(max(step, 1))
	codes := result.MakePacked(t, rows, lo, stride, uint32((hi-lo)/stride))
	for _, v := range vs {
		dst := codes[:v.Len]
		codes = codes[v.Len:]
		switch {
		case v.Shape == column.Packed:
			least, _ := v.IntBounds()
			mul := uint32(v.Step / stride)
			kernel.Affine(dst, v.Codes, mul, uint32((least-lo)/stride)-mul*v.MinCode)
		case v.Shape == column.Flat && stride == 1:
			kernel.Narrow(dst, v.Ints, lo)
		default: // all rows are equal
			kernel.Affine(dst, dst, 0, uint32((v.Ints[0]-lo)/stride))
		}
	}
	return result
}

// concatDicts returns nil if a Flat vector would serve better.
func concatDicts(t *column.Type, vs []*column.Vector, rows int) *column.Vector {
	shared, coded := true, 0
	for _, v := range vs {
		shared = shared && v.Shape == column.Dict && v.Dict == vs[0].Dict
		if v.Shape == column.Const || codesOrder(v) {
			coded += v.Len
		}
	}
	if shared {
		result := new(column.Vector)
		codes := result.MakeDict(t, rows, vs[0].Dict)[:0]
		result.MinCode, result.MaxCode = vs[0].MinCode, vs[0].MaxCode
		for _, v := range vs {
			codes = append(codes, v.Codes[:v.Len]...)
			result.MinCode, result.MaxCode = min(result.MinCode, v.MinCode), max(result.MaxCode, v.MaxCode)
		}
		return result
	}
	if 2*coded < rows {
		return nil
	}

	codes := make([]uint32, rows)
	var usages []*usage
	byDict := map[column.Dictionary]*usage{}
	rest := codes
	for _, v := range vs {
		v = Encode(v)
		u := byDict[v.Dict]
		if u == nil {
			u = &usage{dict: v.Dict}
			byDict[v.Dict], usages = u, append(usages, u)
		}
		u.pieces, rest = append(u.pieces, piece{v, rest[:v.Len]}), rest[v.Len:]
	}
	ranks := make([][]uint32, len(usages))
	entries := mergeUsages(usages, ranks)
	for i, u := range usages {
		for _, p := range u.pieces {
			translate(p.dst, ranks[i])
		}
	}
	return dictVector(t, codes, entries)
}

// mergeUsages returns the union of the entries in use, and sets ranks[i] to
// where those of usages[i] are in it.
func mergeUsages(usages []*usage, ranks [][]uint32) []string {
	if len(usages) == 1 {
		entries := usages[0].entries()
		ranks[0] = make([]uint32, len(entries))
		countFrom(ranks[0], 0)
		return entries
	}
	half := len(usages) / 2
	merged, left, right := mergeEntries(mergeUsages(usages[:half], ranks[:half]), mergeUsages(usages[half:], ranks[half:]))
	for i := range ranks {
		if i < half {
			translate(ranks[i], left)
		} else {
			translate(ranks[i], right)
		}
	}
	return merged
}

// mergeEntries returns the union of two sorted lists, and where each one's entries are in it.
func mergeEntries(a, b []string) (merged []string, aRanks, bRanks []uint32) {
	merged = make([]string, 0, len(a)+len(b))
	aRanks, bRanks = make([]uint32, len(a)), make([]uint32, len(b))
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		c := strings.Compare(a[i], b[j])
		aRanks[i], bRanks[j] = uint32(len(merged)), uint32(len(merged))
		lesser := &a[i]
		if c > 0 {
			lesser = &b[j]
		}
		merged = append(merged, *lesser)
		i, j = i+int(flag(c <= 0)), j+int(flag(c >= 0))
	}
	countFrom(aRanks[i:], len(merged))
	countFrom(bRanks[j:], len(merged))
	return append(append(merged, a[i:]...), b[j:]...), aRanks, bRanks
}
