package order

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestNearlyDistinct(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{column.BlockRows, 100_000} {
		skewed := rand.NewZipf(r, 1.01, 10, 1<<30)
		for name, c := range map[string]struct {
			value func(row int) int
			want  bool
		}{
			"distinct":            {func(row int) int { return row }, true},
			"one common value":    {func(row int) int { return row * min(row%4, 1) }, true},
			"mostly one value":    {func(row int) int { return row * (row % 4 / 3) }, false},
			"equal neighbours":    {func(row int) int { return row / 2 }, false},
			"twice, far apart":    {func(row int) int { return row % (n / 2) }, false},
			"skewed, a long tail": {func(int) int { return int(skewed.Uint64()) }, false},
		} {
			v := new(column.Vector)
			for row := range v.MakeStrings(column.TypeString, n) {
				v.Strings[row] = strconv.Itoa(c.value(row))
			}
			if flat, coded := NearlyDistinct(v), NearlyDistinct(Encode(v)); flat != c.want || coded != c.want {
				t.Errorf("%s, %d rows: %t when Flat and %t when Dict", name, n, flat, coded)
			}
		}
	}
}
