package column

import (
	"math"

	"github.com/pgch/pgch/column/kernel"
)

// FloatKey maps a float to an integer that orders and compares as SQL does:
// the two zeros are equal, and every NaN is one value above +Infinity.
func FloatKey(x float64) int64 { return kernel.FloatKey(x) }

// FloatOfKey is the inverse of FloatKey.
func FloatOfKey(key int64) float64 {
	return math.Float64frombits(uint64(key ^ int64(uint64(key>>63)>>1)))
}
