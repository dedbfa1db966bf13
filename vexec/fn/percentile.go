package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(otherCategory, Function{Name: "percentilePlace", Signature: "percentilePlace(fraction, count, interpolates)",
		Description: "Where a percentile lies among that many sorted values, counted from 0.",
		Example:     "percentilePlace(0.5, 4, true)", Answer: "1.5",
		Bind: fixed(mapRows(column.TypeFloat64, func(args []*column.Vector, row int) (float64, error) {
			fraction := args[0].Floats[row]
			return PercentilePlace(fraction, int(args[1].Ints[row]), args[2].Ints[row] != 0), CheckPercentile(fraction)
		}, column.TypeFloat64, column.TypeInt64, column.TypeBool))})
}

// CheckPercentile returns an error unless fraction is from 0 to 1.
func CheckPercentile(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile value %v is not between 0 and 1", fraction)
}

// PercentilePlace returns where a fraction lies among count sorted values, counted from 0.
func PercentilePlace(fraction float64, count int, interpolates bool) float64 {
	if interpolates {
		return fraction * float64(count-1)
	}
	return max(math.Ceil(fraction*float64(count))-1, 0)
}
