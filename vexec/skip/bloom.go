package skip

import (
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

const (
	// defaultFalseRate costs about ten bits for each distinct value.
	defaultFalseRate = 0.01
	// leastFalseRate bounds a filter at about four bytes a value.
	leastFalseRate = 1e-6
)

// appendFilter appends a Bloom filter that is sized for its hashes.
func appendFilter(dst []byte, hashes []uint64, falseRate float64) []byte {
	probes := max(1, math.Ceil(-math.Log2(max(falseRate, leastFalseRate))))
	dst = append(dst, byte(probes))
	start := len(dst)
	dst = append(dst, make([]byte, 8+int(float64(len(hashes))*probes/math.Ln2)/8)...)
	filter := dst[start:]
	for _, hash := range hashes {
		for probe := range uint64(probes) {
			bit := bitOf(hash, probe, len(filter))
			filter[bit/8] |= 1 << (bit % 8)
		}
	}
	return dst
}

func bitOf(hash, probe uint64, bytes int) uint64 {
	bit, _ := bits.Mul64(hash+probe*bits.RotateLeft64(hash, 32), uint64(8*bytes))
	return bit
}

func mayHold(entry string, hash uint64) bool {
	filter := entry[1:]
	for probe := range uint64(entry[0]) {
		if bit := bitOf(hash, probe, len(filter)); filter[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}

// needsOneOf returns the test of a condition that can be true only where a filter holds all the
// hashes of one of the alternatives.
func needsOneOf(alternatives [][]uint64) entryTest {
	if len(alternatives) == 0 || slices.ContainsFunc(alternatives, func(hashes []uint64) bool { return len(hashes) == 0 }) {
		return nil
	}
	return func(entry string) expr.Outcomes {
		for _, hashes := range alternatives {
			if !slices.ContainsFunc(hashes, func(hash uint64) bool { return !mayHold(entry, hash) }) {
				return anything
			}
		}
		return anything &^ expr.MayBeTrue
	}
}

// bloom keeps a filter of whole values, or of the elements of arrays.
type bloom struct{ falseRate float64 }

func (m bloom) appendEntry(dst []byte, values *column.Vector, s *scratch) []byte {
	members := s.members(values)
	s.seen.reset()
	for row := range members.Len {
		if !members.IsNull(row) {
			s.seen.add(hashRow(members, row))
		}
	}
	return appendFilter(dst, s.seen.list, m.falseRate)
}

func (bloom) test(key, condition expr.Expr) entryTest {
	return soughtIn(key, condition).test(func(values *column.Vector, row int) []uint64 { return []uint64{hashRow(values, row)} })
}

func hashRow(v *column.Vector, row int) uint64 {
	switch v.Type.Class() {
	case column.Ints:
		return mix(uint64(v.Int(row)))
	case column.Floats:
		return mix(uint64(column.FloatKey(v.Float(row))))
	case column.Wides:
		return mix(v.Wide(row).Lo ^ mix(uint64(v.Wide(row).Hi)))
	}
	return xxh3.HashString(v.Str(row))
}
