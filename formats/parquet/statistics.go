package parquet

import (
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// maxBoundSize is the longest string that is written as a bound. Every reader of the file pays for the footer.
const maxBoundSize = 256

// valueRange follows the least and greatest raw value of a chunk.
type valueRange struct {
	// both is empty, or has the least and then the greatest.
	both column.Vector
	// flip turns the order of unsigned 64-bit integers into that of signed ones.
	flip int64
	// unordered says that the values do not order as their raw form does, or that one was NaN.
	unordered bool
}

func newValueRange(t *column.Type, physical physicalType) valueRange {
	r := valueRange{both: column.Vector{Type: rawType(physical)}, unordered: t.Kind == column.Int128 || t.Kind == column.Decimal && physical == fixedBytes}
	if t.Kind == column.UInt64 {
		r.flip = math.MinInt64
	}
	return r
}

// add takes in a Flat raw vector.
func (r *valueRange) add(v *column.Vector) {
	if v.Len == 0 || r.unordered {
		return
	}
	for r.both.Len < 2 {
		r.both.Append(v.Slice(0, 1))
	}
	switch both := &r.both; both.Type.Class() {
	case column.Ints:
		lo, hi := kernel.MinMax64(v.Ints[:v.Len])
		if r.flip != 0 && lo < 0 && hi >= 0 {
			lo, hi = v.Ints[0]^r.flip, v.Ints[0]^r.flip
			for _, x := range v.Ints[:v.Len] {
				lo, hi = min(lo, x^r.flip), max(hi, x^r.flip)
			}
			lo, hi = lo^r.flip, hi^r.flip
		}
		both.Ints[0], both.Ints[1] = min(both.Ints[0]^r.flip, lo^r.flip)^r.flip, max(both.Ints[1]^r.flip, hi^r.flip)^r.flip
	case column.Floats:
		for _, x := range v.Floats[:v.Len] {
			if !(x > both.Floats[0] && x < both.Floats[1]) {
				both.Floats[0], both.Floats[1] = min(both.Floats[0], x), max(both.Floats[1], x)
			}
		}
		r.unordered = math.IsNaN(both.Floats[0])
	default:
		lo, hi := both.Strings[0], both.Strings[1]
		for _, s := range v.Strings[:v.Len] {
			if s < lo {
				lo = s
			} else if s > hi {
				hi = s
			}
		}
		both.Strings[0], both.Strings[1] = lo, hi
	}
}

// bounds returns the two values as statistics hold them, or nil.
func (r *valueRange) bounds(physical physicalType) (least, greatest *string) {
	if r.both.Len == 0 || r.unordered {
		return nil, nil
	}
	var bounds [2]string
	for i := range bounds {
		switch physical {
		case boolean:
			bounds[i] = string(rune(r.both.Ints[i]))
		case byteArray:
			bounds[i] = strings.Clone(r.both.Strings[i]) // lest the footer keep a whole batch's strings
		default:
			if r.both.Type.IsFloat() && r.both.Floats[i] == 0 { // The format asks for -0 and +0.
				r.both.Floats[i] = math.Copysign(0, float64(2*i-1))
			}
			bounds[i] = string(appendPlain(nil, physical, r.both.Slice(i, i+1)))
		}
		if len(bounds[i]) > maxBoundSize {
			return nil, nil
		}
	}
	return &bounds[0], &bounds[1]
}
