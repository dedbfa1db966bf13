package agg

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestSumCrossesFromNarrowToWide(t *testing.T) {
	for _, term := range []int64{1 << 55, -1 << 55} {
		acc := sized(mustResolve(t, postgresEnv, "sum", nil, column.TypeInt64), 2)
		for n := range int64(1000) {
			check(t, acc.Add([]uint32{0, 1, 0}, ints(column.TypeInt64, slices.Repeat([]int64{term}, 3)), 3))
			check(t, acc.Add(nil, ints(column.TypeInt64, []int64{term}), 1))
			if got, want := results(t, acc, 1)[0], new(big.Int).Mul(big.NewInt(term), big.NewInt(3*(n+1))); got != want.String() {
				t.Fatalf("after %d batches the sum is %s, want %s", n+1, got, want)
			}
		}
	}
}

func TestSumNeverWraps(t *testing.T) {
	typ := column.DecimalType(38, 0)
	for _, rows := range []int{2, 4} { // past 38 digits, then past 128 bits
		v := parse(t, typ, slices.Repeat([]string{"7" + strings.Repeat("0", 37)}, rows)...)
		acc := sized(mustResolve(t, postgresEnv, "sum", nil, typ), 1)
		err := acc.Add(nil, []*column.Vector{v}, rows)
		if err == nil {
			err = acc.Result(new(column.Vector), 0, 1)
		}
		if codeOf(err) != sqlerr.NumericValueOutOfRange {
			t.Errorf("%d rows: got %v", rows, err)
		}
	}
}
