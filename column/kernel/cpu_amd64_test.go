//go:build !purego

package kernel

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/pgch/pgch/tests/effort"
)

// operands are a kernel's inputs and outputs. Each slice has spare elements
// behind it, so that comparing whole structs shows a write past the end too.
type operands struct {
	n       int
	a, b, c []uint32
	ints    []int64
	floats  []float64
	bytes   []byte
	bools   []bool
	x, y, z uint32
	p, q    int64
	width   uint
	results []any
}

func randomOperands(seed uint64, n int) *operands {
	r := rand.New(rand.NewPCG(seed, uint64(n)))
	edges := []uint64{0, 1, math.MaxInt32, 1 << 31, math.MaxUint32, math.MaxInt64, 1 << 63, math.MaxUint64}
	style := r.IntN(3)
	next := func() uint64 { return []uint64{r.Uint64(), edges[r.IntN(len(edges))], r.Uint64N(4) / 3}[style] }
	o := &operands{n: n, x: uint32(next()), y: uint32(next()), z: uint32(next()), p: int64(next()), q: int64(next()), width: r.UintN(33)}
	for range n + 2*Lanes {
		o.a, o.b, o.c = append(o.a, uint32(next())), append(o.b, uint32(next())), append(o.c, uint32(next()))
		o.ints, o.floats = append(o.ints, int64(next())), append(o.floats, 0)
		o.bools = append(o.bools, next()%2 == 1)
		o.bytes = append(o.bytes, byte(next()), byte(next()), byte(next()), byte(next()))
	}
	return o
}

func (o *operands) keep(results ...any) { o.results = results }

// anyFloats mixes arbitrary bits, NaNs and zeros among them, with halves and infinities.
func (o *operands) anyFloats() (values []float64) {
	for i, x := range o.ints {
		values = append(values, []float64{math.Float64frombits(uint64(x)), float64(int32(x)) / 8, math.Inf(int(x))}[o.b[i]%3])
	}
	return values
}

// onFloats keeps a kernel's results as bits, with all NaNs alike.
func onFloats(run func(o *operands, dst, a, b []float64)) func(*operands) {
	return func(o *operands) {
		a, b := o.anyFloats(), o.anyFloats()
		slices.Reverse(b)
		run(o, a[:o.n], a, b)
		for i, x := range a {
			if o.ints[i] = int64(math.Float64bits(x)); x != x {
				o.ints[i] = -1
			}
		}
	}
}

// keepSelection drops what lies in buf past the result, which is arbitrary.
func (o *operands) keepSelection(result, buf []uint32) {
	o.keep(len(result))
	clear(buf[len(result):])
}

var kernels = map[string]func(o *operands){
	"Widen":      func(o *operands) { Widen(o.ints[:o.n], o.a, o.p, o.q) },
	"Narrow":     func(o *operands) { Narrow(o.a[:o.n], o.ints, o.p) },
	"NarrowHigh": func(o *operands) { NarrowHigh(o.a[:o.n], o.ints, o.p) },
	"Join":       func(o *operands) { Join(o.ints[:o.n], o.a, o.b, o.p) },
	"ToFloat": func(o *operands) {
		ToFloat(o.floats[:o.n], o.a, float64(int32(o.x)), float64(o.y%999), float64(1+o.z%2*99))
	},
	"RoundFloats": onFloats(func(o *operands, dst, a, _ []float64) {
		RoundFloats(dst, a, math.Pow10(int(o.width%23)), Rounding(o.n%4))
	}),
	"AddFloats":      onFloats(func(_ *operands, dst, a, b []float64) { AddFloats(dst, a, b) }),
	"SubtractFloats": onFloats(func(_ *operands, dst, a, b []float64) { SubtractFloats(dst, a, b) }),
	"MultiplyFloats": onFloats(func(_ *operands, dst, a, b []float64) { MultiplyFloats(dst, a, b) }),
	"DivideFloats":   onFloats(func(_ *operands, dst, a, b []float64) { DivideFloats(dst, a, b) }),
	"Sqrt":           onFloats(func(_ *operands, dst, a, _ []float64) { Sqrt(dst, a) }),
	"OutOfRange": func(o *operands) {
		var all [3][]float64
		for i := range all {
			// At most one row is unusual, so that its lane decides.
			all[i] = slices.Repeat([]float64{1}, o.n+1)
			all[i][int(o.a[0])%(o.n+1)] = []float64{0, math.Copysign(0, -1), 0, 2, math.Inf(-1), math.NaN(), math.MaxFloat64}[o.b[i]%7]
		}
		o.keep(OutOfRange(all[0], all[1], all[2]))
	},
	"FloatKeys":  func(o *operands) { FloatKeys(o.ints[:o.n], o.anyFloats()) },
	"FromBools":  func(o *operands) { FromBools(o.a[:o.n], o.bools, o.x%2 == 0) },
	"ToBools":    func(o *operands) { ToBools(o.bools[:o.n], o.a) },
	"InRange":    func(o *operands) { InRange(o.a[:o.n], o.a, o.x, o.y) },
	"InRange64":  func(o *operands) { InRange64(o.a[:o.n], o.ints, o.p, o.q) },
	"And":        func(o *operands) { And(o.a[:o.n], o.a, o.b) },
	"Or":         func(o *operands) { Or(o.a[:o.n], o.b, o.a) },
	"Select":     func(o *operands) { o.keepSelection(Select(o.a[:o.n], o.b[:o.n]), o.a[:o.n]) },
	"Affine":     func(o *operands) { Affine(o.a[:o.n], o.b, o.x, o.y) },
	"AddAffine":  func(o *operands) { AddAffine(o.a[:o.n], o.b, o.x, o.y) },
	"MulAffine":  func(o *operands) { MulAffine(o.a[:o.n], o.b, o.x, o.y, o.z) },
	"AbsAffine":  func(o *operands) { AbsAffine(o.a[:o.n], o.b, o.x, o.y) },
	"Divide":     func(o *operands) { AbsAffine(o.b, o.b, 1, 0); Divide(o.a[:o.n], o.b, 1, 0, max(o.z>>o.width, 1)) },
	"Sum32":      func(o *operands) { o.keep(Sum32(o.a[:o.n])) },
	"MinMax32":   func(o *operands) { o.keep(MinMax32(o.a[:o.n+1])) },
	"MinMax64":   func(o *operands) { o.keep(MinMax64(o.ints[:o.n+1])) },
	"Prefetch":   func(o *operands) { Prefetch[uint64](nil, o.a[:o.n]) },
	"Pack":       func(o *operands) { Pack(o.bytes, o.a[:o.n], o.width, o.x) },
	"Unpack":     func(o *operands) { Unpack(o.a[:o.n], o.bytes, o.width, o.x) },
	"Deltas":     func(o *operands) { Deltas(o.a[:o.n], o.b, o.x) },
	"PrefixSum":  func(o *operands) { PrefixSum(o.a[:o.n], o.x, o.y) },
	"FindRuns":   func(o *operands) { o.keepSelection(FindRuns(o.a, o.bytes, o.b[:o.n+1]), o.a[:o.n+1]) },
	"ExpandRuns": func(o *operands) { o.keep(ExpandRuns(o.a[:o.n], o.b[:int(o.width)*o.n/32], o.bytes)) },
}

func TestAssemblyAgreesWithPortable(t *testing.T) {
	if !useAVX2 {
		t.Skip("this processor has no AVX2")
	}
	defer func() { useAVX2 = true }()
	for name, run := range kernels {
		for n := range 300 {
			for seed := range effort.Choose[uint64](1, 3) {
				fast, portable := randomOperands(seed, n), randomOperands(seed, n)
				useAVX2 = true
				run(fast)
				useAVX2 = false
				run(portable)
				if !reflect.DeepEqual(fast, portable) {
					t.Fatalf("%s differs at length %d, seed %d", name, n, seed)
				}
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const rows = 8192
	for name, run := range kernels {
		b.Run(name, func(b *testing.B) {
			o := randomOperands(1, rows)
			o.width = 29
			for b.Loop() {
				run(o)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
