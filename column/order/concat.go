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
		if v.Shape == column.Const || v.HasOrderedCodes() {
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
	var sources []*source
	byDict := map[column.Dictionary]*source{}
	rest := codes
	for _, v := range vs {
		v = Encode(v)
		s := byDict[v.Dict]
		if s == nil {
			s = new(source)
			byDict[v.Dict], sources = s, append(sources, s)
		}
		s.vectors, s.codes, rest = append(s.vectors, v), append(s.codes, rest[:v.Len]), rest[v.Len:]
	}
	entries := mergeSources(sources)
	for _, s := range sources {
		for _, codes := range s.codes {
			translate(codes, s.ranks)
		}
	}
	return dictVector(t, codes, entries)
}

// A source is the vectors that share a dictionary, and their places in the result.
type source struct {
	vectors []*column.Vector
	codes   [][]uint32 // count the entries in use
	ranks   []uint32   // where each of those is among the entries merged so far
}

// mergeSources returns the union of the entries in use, and fills in the sources.
func mergeSources(sources []*source) []string {
	if len(sources) == 1 {
		s := sources[0]
		var use usage
		use.find(s.vectors[0].Dict, s.vectors)
		defer use.release()
		for i, v := range s.vectors {
			use.renumber(s.codes[i], v)
		}
		s.ranks = make([]uint32, len(use.codes))
		countFrom(s.ranks, 0)
		entries := use.entries()
		if len(entries) < use.dict.Len()/4 {
			detach(entries) // or each step of a merge would wait for a cache miss
		}
		return entries
	}
	left, right := sources[:len(sources)/2], sources[len(sources)/2:]
	merged, leftRanks, rightRanks := mergeEntries(mergeSources(left), mergeSources(right))
	for _, s := range left {
		translate(s.ranks, leftRanks)
	}
	for _, s := range right {
		translate(s.ranks, rightRanks)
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
