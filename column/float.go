package column

import "math"

// FloatKey maps a float to an integer that orders and compares as SQL does:
// the two zeros are equal, and every NaN is one value above +Infinity.
func FloatKey(x float64) int64 {
	if x != x {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(x + 0)) // adding zero turns -0 into 0
	return bits ^ int64(uint64(bits>>63)>>1)
}

// FloatOfKey is the inverse of FloatKey.
func FloatOfKey(key int64) float64 {
	return math.Float64frombits(uint64(key ^ int64(uint64(key>>63)>>1)))
}
