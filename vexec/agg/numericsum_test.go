package agg

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

func TestNumericSumSpillsExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		acc, want := sized(mustResolve(t, postgresEnv, "sum", nil, column.TypeNumeric), 1), new(apd.Decimal)
		for range 10 {
			text := fmt.Sprintf("%de%d", int64(r.Uint64())>>r.IntN(64), r.IntN(45)-22)
			term, _, _ := apd.NewFromString(text)
			_, err := exact.Add(want, want, term)
			check(t, err)
			check(t, acc.Add(nil, []*column.Vector{parse(t, column.TypeNumeric, text)}, 1))
			if got := results(t, acc, 1)[0]; got != want.Text('f') {
				t.Fatalf("the sum is %s, want %s", got, want.Text('f'))
			}
		}
	}
}
