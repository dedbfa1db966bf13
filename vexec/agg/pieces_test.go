package agg

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func resultOver(t *testing.T, c *Call, args ...*column.Vector) *column.Vector {
	t.Helper()
	a, result := c.New(), new(column.Vector)
	a.Resize(1)
	if err := a.Add(nil, args, args[0].Len); err != nil {
		t.Fatal(err)
	}
	if err := a.Result(result, 0, 1); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestPiecesOfAnyDivisionGiveTheWholeResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"count", "sum", "avg", "min", "max", "uniqExact", "sumDistinct", "avgState", "countState"} {
		for _, typ := range []*column.Type{column.TypeInt32, column.TypeInt64, column.TypeUInt64, column.DecimalType(9, 2)} {
			for round := range 8 {
				call, err := Resolve(&fn.Env{ClickHouse: round%2 == 0}, name, nil, []*column.Type{typ}, Options{})
				if err != nil {
					t.Fatal(err)
				}
				all, pieces := &column.Vector{Type: typ}, call.Pieces()
				results := make([]*column.Vector, len(pieces))
				for i, piece := range pieces {
					results[i] = &column.Vector{Type: piece.Result}
				}
				for range 3 {
					rows := new(column.Vector)
					for i := range rows.MakeInts(typ, random.IntN(round+1)) {
						rows.Ints[i] = random.Int64N(100)
					}
					all.Append(rows)
					for i, piece := range pieces {
						results[i].Append(resultOver(t, piece, rows))
					}
				}
				got, want := resultOver(t, call.FromPieces(), results...), resultOver(t, call, all)
				if !sameConstant(got, want) {
					t.Errorf("%s(%s) of %v differs when made from pieces", name, typ, all.Ints)
				}
			}
		}
	}
}
