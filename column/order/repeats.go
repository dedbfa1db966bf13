package order

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
)

const (
	// A sample of sampleScale·√n rows holds both copies of about sampleScale²/2
	// values if each of them occurs twice, whatever n is.
	sampleScale = 16
	// fewRepeated is an eighth of that.
	fewRepeated = sampleScale * sampleScale / 2 / 8
)

// NearlyDistinct reports whether a vector of strings is long, and repeats so few
// values that a dictionary would be about as long. It judges by a sample, and
// overlooks a few common values, such as NULL, in up to half of the rows.
func NearlyDistinct(v *column.Vector) bool {
	if v.Len < column.BlockRows || v.Shape == column.Const || v.Shape == column.Dict && int(v.MaxCode-v.MinCode) < v.Len/2 {
		return false
	}
	sample := sampleHashes(v)
	slices.Sort(sample)
	values, rows := 0, 0
	for i := 1; i < len(sample); i++ {
		if sample[i] == sample[i-1] {
			values, rows = values+int(flag(i == 1 || sample[i] != sample[i-2])), rows+1
		}
	}
	return values <= fewRepeated && rows <= len(sample)/2
}

// sampleHashes takes each row with the same chance. Even steps would never see that neighbours are equal.
func sampleHashes(v *column.Vector) []uint64 {
	random, gap := rand.New(rand.NewPCG(1, 1)), math.Sqrt(float64(v.Len))/sampleScale
	sample := make([]uint64, 0, 2*v.Len/int(gap))
	byCode := v.HasOrderedCodes()
	for row := 0; row < v.Len; row += 1 + int(random.ExpFloat64()*gap) {
		switch {
		case v.IsNull(row):
			sample = append(sample, math.MaxUint64)
		case byCode:
			sample = append(sample, uint64(v.Codes[row]))
		default:
			sample = append(sample, xxh3.HashString(v.Str(row)))
		}
	}
	return sample
}

// EncodeRepeated is Encode, but leaves alone strings that are nearly distinct.
func EncodeRepeated(v *column.Vector) *column.Vector {
	if v.Shape == column.Flat && NearlyDistinct(v) {
		return v
	}
	return Encode(v)
}
