package agg

import (
	"encoding/binary"
	"iter"
	"math"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// histogram counts floats by their sign, exponent and first mantissaBits, so a
// bucket is under 0.8% of its values wide. Histograms merge without loss.
type histogram struct {
	// octaveOf has, for each sign and exponent, its index in octaves plus one, or zero.
	octaveOf        [1 << 12]uint16
	octaves         [][1 << mantissaBits]int64
	total           int64
	least, greatest float64
}

const (
	mantissaBits = 7
	bucketShift  = 52 - mantissaBits
	buckets      = 1 << (64 - bucketShift)
)

func (h *histogram) reset() {
	*h = histogram{octaves: h.octaves[:0], least: math.Inf(1), greatest: math.Inf(-1)}
}

// bucketOf numbers buckets in the order of their values.
func bucketOf(x float64) uint64 {
	bits := math.Float64bits(x + 0) // adding zero turns -0 into 0
	return (bits ^ (uint64(int64(bits)>>63) | 1<<63)) >> bucketShift
}

func (h *histogram) count(bucket uint64) *int64 {
	octave := &h.octaveOf[bucket>>mantissaBits]
	if *octave == 0 {
		h.octaves = append(h.octaves, [1 << mantissaBits]int64{})
		*octave = uint16(len(h.octaves))
	}
	return &h.octaves[*octave-1][bucket%(1<<mantissaBits)]
}

func (h *histogram) add(x float64) {
	*h.count(bucketOf(x))++
	h.total++
	h.least, h.greatest = min(h.least, x), max(h.greatest, x)
}

// tally is add for a value that lies within the bounds and in an octave already
// met, and reports whether x does. It is small enough to be inlined.
func (h *histogram) tally(x float64) bool {
	bucket := bucketOf(x)
	octave := h.octaveOf[bucket>>mantissaBits]
	if octave == 0 || !(h.least <= x && x <= h.greatest) {
		return false
	}
	h.octaves[octave-1][bucket%(1<<mantissaBits)]++
	h.total++
	return true
}

// addFloats is addAll, with a shorter loop for numbers that are not negative, whose bits order as they do.
func (h *histogram) addFloats(values []float64) {
	words := unsafe.Slice((*int64)(unsafe.Pointer(&values[0])), len(values))
	lo, hi := kernel.MinMax64(words)
	if lo < 0 || hi > int64(math.Float64bits(math.Inf(1))) {
		addAll(h, values)
		return
	}
	h.least, h.greatest = min(h.least, math.Float64frombits(uint64(lo))), max(h.greatest, math.Float64frombits(uint64(hi)))
	for h.total += int64(len(words)); len(words) > 0; {
		if words = h.tallyBits(words); len(words) > 0 {
			h.count(bucketOf(math.Float64frombits(uint64(words[0]))))
		}
	}
}

// tallyBits counts floats without a sign, and returns those from the first whose octave has not been met.
//
//go:noinline
func (h *histogram) tallyBits(words []int64) []int64 {
	octaveOf, octaves := (*[1 << 11]uint16)(h.octaveOf[1<<11:]), h.octaves
	for i, word := range words {
		octave := uint(octaveOf[uint64(word)>>52%(1<<11)]) - 1
		if octave >= uint(len(octaves)) {
			return words[i:]
		}
		octaves[octave][uint64(word)>>bucketShift%(1<<mantissaBits)]++
	}
	return nil
}

// addAll adds the values that are not NaN.
func addAll[T int64 | float64](h *histogram, values []T) {
	for len(values) > 0 {
		n := tallyAll(h, values)
		if h.total += int64(n); n == len(values) {
			return
		}
		if x := float64(values[n]); x == x {
			h.add(x)
		}
		values = values[n+1:]
	}
}

// tallyAll is tally, but for the total, up to the first value that it cannot take. It returns how many it took.
//
//go:noinline
func tallyAll[T int64 | float64](h *histogram, values []T) int {
	octaveOf, octaves, least, greatest := &h.octaveOf, h.octaves, h.least, h.greatest
	for i, value := range values {
		x := float64(value)
		bucket := bucketOf(x)
		octave := uint(octaveOf[bucket>>mantissaBits]) - 1
		if octave >= uint(len(octaves)) || !(least <= x && x <= greatest) {
			return i
		}
		octaves[octave][bucket%(1<<mantissaBits)]++
	}
	return len(values)
}

// all yields the buckets in use and their counts, in order.
func (h *histogram) all() iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		for top, octave := range &h.octaveOf {
			if octave == 0 {
				continue
			}
			for low, n := range &h.octaves[octave-1] {
				if n > 0 && !yield(uint64(top<<mantissaBits|low), n) {
					return
				}
			}
		}
	}
}

func (h *histogram) merge(other *histogram) error {
	if err := addCount(&h.total, other.total); err != nil {
		return err
	}
	for bucket, n := range other.all() {
		*h.count(bucket) += n
	}
	h.least, h.greatest = min(h.least, other.least), max(h.greatest, other.greatest)
	return nil
}

// value estimates the row of a rank, taking the rows of a bucket to be evenly spread.
// whole says that they are integers.
func (h *histogram) value(rank int64, whole bool) float64 {
	if rank == 0 {
		return h.least
	}
	if rank >= h.total-1 {
		return h.greatest
	}
	for bucket, n := range h.all() {
		if rank >= n {
			rank -= n
			continue
		}
		first := int64(bucket<<bucketShift ^ 1<<63)
		lo, hi := column.FloatOfKey(first), column.FloatOfKey(first|(1<<bucketShift-1))
		inner := lo // the edge nearer to zero
		if first < 0 {
			inner = hi
		}
		if inner == 0 || math.IsInf(inner, 0) {
			return inner
		}
		x := between(max(lo, h.least), min(hi, h.greatest), (float64(rank)+0.5)/float64(n))
		if whole {
			return math.Trunc(x)
		}
		return x
	}
	return h.greatest
}

// appendState writes the bounds, then each bucket's distance from the one before and its count.
func (h *histogram) appendState(dst []byte) []byte {
	dst = appendFloat(appendFloat(dst, h.least), h.greatest)
	var previous uint64
	for bucket, n := range h.all() {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, bucket-previous), uint64(n))
		previous = bucket
	}
	return dst
}

func (h *histogram) mergeState(r *stateReader) error {
	least, greatest := r.float(), r.float()
	if !r.require(least <= greatest && r.rest != "") {
		return nil
	}
	for bucket := uint64(0); r.rest != ""; {
		gap, n := r.uvarint(), r.count()
		if bucket += gap; !r.require(gap < buckets && bucket >= bucketOf(least) && bucket <= bucketOf(greatest)) {
			return nil
		}
		if err := addCount(&h.total, n); err != nil {
			return err
		}
		*h.count(bucket) += n
	}
	h.least, h.greatest = min(h.least, least), max(h.greatest, greatest)
	return nil
}
