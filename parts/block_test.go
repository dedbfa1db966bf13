package parts

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func intRows(t *column.Type, rows int, value func(row int64) int64) *column.Vector {
	v := new(column.Vector)
	for row := range v.MakeInts(t, rows) {
		v.Ints[row] = value(int64(row))
	}
	return v
}

func floatRows(rows int, value func(row int) float64) *column.Vector {
	v := new(column.Vector)
	for row := range v.MakeFloats(column.TypeFloat64, rows) {
		v.Floats[row] = value(row)
	}
	return v
}

type blockCase struct {
	name    string
	rows    *column.Vector
	shape   column.Shape
	maxBits float64 // a row
}

func blockCases() []blockCase {
	const n = column.BlockRows
	r := rand.New(rand.NewPCG(1, 2))
	ints := func(value func(row int64) int64) *column.Vector { return intRows(column.TypeInt64, n, value) }
	var state int64
	walk := func(step func() int64) *column.Vector {
		state = 1 << 50
		return ints(func(int64) int64 { state += step(); return state })
	}
	rarely := func(one int, value int64) int64 { return value * int64(flag(r.IntN(one) == 0)) }
	odd := []float64{math.NaN(), math.Copysign(0, -1), math.Inf(-1), math.Pi}
	wides := new(column.Vector)
	for row := range wides.MakeWides(column.TypeInt128, n) {
		wides.Wides[row] = column.WideOf(r.Int64N(256) - 128)
	}
	return []blockCase{
		{"constant", ints(func(int64) int64 { return -7 }), column.Const, 0.1},
		{"small", ints(func(int64) int64 { return r.Int64N(1000) - 500 }), column.Packed, 10.1},
		{"common step", ints(func(int64) int64 { return 5 + 3600e6*r.Int64N(1000) }), column.Packed, 10.1},
		{"outliers", ints(func(int64) int64 { return r.Int64N(8) + rarely(100, r.Int64N(1<<30)) }), column.Packed, 3.6},
		{"row numbers", ints(func(row int64) int64 { return row }), column.Packed, 0.1},
		{"runs that count up", walk(func() int64 { return rarely(3, 1) }), column.Packed, 1.1},
		{"long runs", walk(func() int64 { return rarely(1000, r.Int64N(1e6)) }), column.Packed, 0.2},
		{"runs of wide values", walk(func() int64 { return rarely(4, r.Int64()) }), column.Flat, 19},
		{"times with resets", walk(func() int64 { return r.Int64N(60) - rarely(500, 30000) }), column.Packed, 6.3},
		{"times with jitter", walk(func() int64 { return r.Int64N(60) - 20 }), column.Packed, 6.3},
		{"wide", ints(func(int64) int64 { return r.Int64N(1 << 40) }), column.Flat, 40.1},
		{"extremes", ints(func(int64) int64 { return math.MaxInt64 + r.Int64N(2) }), column.Flat, 1.1},
		{"upper half", intRows(column.TypeUInt64, n, func(int64) int64 { return -1 - r.Int64N(4) }), column.Flat, 2.1},
		{"decimals", floatRows(n, func(int) float64 { return float64(r.IntN(1<<14)) / 100 }), column.Flat, 14.1},
		{"decimals and exceptions", floatRows(n, func(row int) float64 {
			if row%50 == 0 {
				return odd[r.IntN(len(odd))]
			}
			return float64(r.IntN(1<<14)-9000) / 1000
		}), column.Flat, 15.5},
		{"negative zeros", floatRows(n, func(int) float64 { return odd[1] }), column.Const, 0.1},
		{"floats", floatRows(n, func(int) float64 { return r.NormFloat64() }), column.Flat, 64.1},
		{"narrow wides", wides, column.Flat, 8.1},
	}
}

func TestBlocksAreSmallAndDecodeToTheCheapestShape(t *testing.T) {
	for _, c := range blockCases() {
		payload, _ := new(encoder).appendBlock(nil, c.rows, 0)
		d, got := &decoder{cursor: cursor{rest: payload}}, new(column.Vector)
		if err := d.block(got, c.rows.Type, c.rows.Len, nil); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if err := columntest.Diff(got, c.rows); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
		if bits := float64(8*len(payload)) / float64(c.rows.Len); bits > c.maxBits || got.Shape != c.shape {
			t.Errorf("%s: %.2f bits a row and shape %d, want at most %.1f and %d", c.name, bits, got.Shape, c.maxBits, c.shape)
		}
		if got.Shape == column.Packed {
			lo, hi := got.IntBounds()
			if wantLo, wantHi := c.rows.IntBounds(); lo != wantLo || hi != wantHi {
				t.Errorf("%s: bounds %d to %d, want %d to %d", c.name, lo, hi, wantLo, wantHi)
			}
		}
		decode := func() {
			d.cursor = cursor{rest: payload}
			_ = d.block(got, c.rows.Type, c.rows.Len, nil)
		}
		if allocs := testing.AllocsPerRun(3, decode); allocs > 0 {
			t.Errorf("%s: decoding again allocates %v times", c.name, allocs)
		}
	}
}

func TestPackingThatWrapsAroundNeedsNoOutliers(t *testing.T) {
	rows := intRows(column.TypeInt64, column.BlockRows, func(row int64) int64 { return math.MaxUint32 - row*row%7 })
	rows.Ints[2] = 0
	_, segments := storeColumn(t, NewCache(0), rows)
	if err := columntest.Diff(readBlock(segments[0], 0, 0), rows); err != nil {
		t.Error(err)
	}
}

func FuzzBlock(f *testing.F) {
	for _, c := range blockCases() {
		payload, _ := new(encoder).appendBlock(nil, c.rows.Slice(0, 300), 0)
		f.Add(payload, uint16(299))
	}
	dict := &column.StringList{Entries: []string{""}}
	f.Fuzz(func(t *testing.T, payload []byte, lastRow uint16) {
		rows := int(lastRow)%column.BlockRows + 1
		for _, typ := range columntest.Types {
			d, got := &decoder{cursor: cursor{rest: payload}}, new(column.Vector)
			if err := d.block(got, typ, rows, dict); err == nil && got.Len != rows {
				t.Errorf("%d rows of %v, want %d", got.Len, typ, rows)
			}
		}
	})
}

func BenchmarkBlocks(b *testing.B) {
	for _, c := range blockCases() {
		e, d, got := new(encoder), new(decoder), new(column.Vector)
		payload, _ := e.appendBlock(nil, c.rows, 0)
		run := func(verb string, step func()) {
			b.Run(verb+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					step()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*c.rows.Len), "ns/row")
			})
		}
		run("encode", func() { payload, _ = e.appendBlock(payload[:0], c.rows, 0) })
		run("decode", func() {
			d.cursor = cursor{rest: payload}
			_ = d.block(got, c.rows.Type, c.rows.Len, nil)
		})
	}
}
