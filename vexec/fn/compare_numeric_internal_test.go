//go:build long

package fn

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestComputedNumericsCompareAsTheirBytesDo(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 10))
	random := func() column.Scaled {
		units, _ := column.WideOf(int64(r.Uint64()) >> r.IntN(64)).Mul(column.WideOf(column.Pow10[r.IntN(19)*r.IntN(2)]))
		return column.Scaled{Units: units, Scale: r.IntN(1 + r.IntN(60))}
	}
	// near is x at another scale, give or take a unit.
	near := func(x column.Scaled) column.Scaled {
		shift := r.IntN(22)
		units, fits := x.Units.Rescale(shift, true)
		if units, added := units.Add(column.WideOf(r.Int64N(3) - 1)); fits && added {
			return column.Scaled{Units: units, Scale: x.Scale + shift}
		}
		return random()
	}
	for relation := Less; relation < Less|Equal|Greater; relation++ {
		compare, list := comparisonOf(column.TypeNumeric, column.TypeNumeric).relate(relation), new(column.StringList)
		for range 2000 {
			rows, shape := 1+r.IntN(8), r.IntN(4)
			args := []*column.Vector{{}, {}}
			xs, ys := args[0].MakeScaled(column.TypeNumeric, rows), args[1].MakeScaled(column.TypeNumeric, rows)
			for i := range xs {
				xs[i] = random()
				if ys[i] = near(xs[i]); r.IntN(3) == 0 {
					ys[i] = ys[max(i-1, 0)]
				}
			}
			texts := args[1].Flatten(new(column.Vector)).Strings[:rows]
			if r.IntN(20) == 0 {
				var nan decimal
				_, _, _ = nan.SetString("NaN")
				texts[r.IntN(rows)] = column.EncodeNumeric(&nan)
			}
			switch b := new(column.Vector); shape {
			case 0:
				copy(b.MakeStrings(column.TypeNumeric, rows), texts)
				args[1] = b
			case 1:
				b.MakeConst(column.ConstString(column.TypeNumeric, texts[0]), 0, rows)
				args[1] = b
			case 2:
				if r.IntN(10) == 0 {
					list = new(column.StringList)
				}
				list.Entries = append(list.Entries, texts...)
				for i := range b.MakeDict(column.TypeNumeric, rows, list) {
					b.Codes[i] = uint32(list.Len() - rows + i)
				}
				args[1] = b
			}
			r.Shuffle(2, func(i, j int) { args[i], args[j] = args[j], args[i] })
			var got column.Vector
			if err := compare(&got, args, rows); err != nil {
				t.Fatal(err)
			}
			for i := range rows {
				a, b := args[0].Str(i), args[1].Str(i)
				if want := relation.testStrings(column.NumericKey(a), column.NumericKey(b)); got.Int(i) != int64(want) {
					t.Fatalf("relation %d of %q and %q gives %d", relation, a, b, got.Int(i))
				}
			}
		}
	}
}
