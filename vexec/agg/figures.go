package agg

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
)

// These aggregates keep a few floats for each group.

type figures struct {
	n int64
	f [4]float64
}

// figureSpec describes a function of one or two floats.
type figureSpec struct {
	// ofRow gives the figures of one row. add, if set, is a faster way to fold a batch.
	ofRow func(x, y float64) [4]float64
	add   func(states []figures, groups []uint32, xs, ys []float64)
	// merge combines two that both have rows.
	merge  func(a, b figures) [4]float64
	finish func(s figures) float64
}

func init() {
	register(Function{
		Name: "avgWeighted", Signature: "avgWeighted(x, weight)", Description: "The weighted mean.",
		Example: "avgWeighted(x, x - 1)", Answer: "5.75",
		bind: figureSpec{add: addWeighted, merge: addFigures, finish: func(s figures) float64 { return s.f[0] / s.f[1] }}.binder(2),
	})
	register(Function{
		Name: "boundingRatio", Signature: "boundingRatio(x, y)", Description: "The slope from the point with the least x to that with the greatest.",
		Example: "boundingRatio(x, x * x)", Answer: "8",
		bind: figureSpec{
			ofRow: func(x, y float64) [4]float64 { return [4]float64{x, y, x, y} }, merge: outermost,
			finish: func(s figures) float64 { return (s.f[3] - s.f[1]) / (s.f[2] - s.f[0]) },
		}.binder(2),
	})
	register(Function{
		Name: "sumKahan", Signature: "sumKahan(number)", Description: "The sum, with the rounding errors of floats carried along.",
		Example: "sumKahan(x * 0.1::float8)", Answer: "1.2000000000000002", bind: bindKahan,
	})
	register(Function{
		Name: "exponentialMovingAverage", maxParams: 1, Signature: "exponentialMovingAverage(half-life)(x, time)",
		Description: "The mean at the latest time of values, one for each unit of time, whose weight halves with each half-life.",
		Example:     "exponentialMovingAverage(1)(64, x)", Answer: "34.5", bind: bindMovingAverage,
	})
	for _, f := range []struct {
		name, description, answer string
		power                     int
		sample                    bool
	}{
		{"skewPop", "The skewness of a population.", "1.047", 3, false},
		{"skewSamp", "The skewness estimated from a sample.", "0.68", 3, true},
		{"kurtPop", "The kurtosis of a population.", "2.264", 4, false},
		{"kurtSamp", "The kurtosis estimated from a sample.", "1.274", 4, true},
	} {
		finish := func(s figures) float64 {
			n := float64(s.n)
			return s.f[f.power-1] / n / math.Pow(s.f[1]/(n-float64(flag(f.sample))), float64(f.power)/2)
		}
		register(Function{
			Name: f.name, Signature: f.name + "(number)", Description: f.description, Example: "round(" + f.name + "(x) * 1000) / 1000", Answer: f.answer,
			bind: figureSpec{ofRow: firstFigure, merge: mergeMoments, finish: finish}.binder(1),
		})
	}
}

func (s figureSpec) binder(arguments int) func(r *request) (*binding, error) {
	return func(r *request) (*binding, error) {
		args := r.floats(arguments)
		if args == nil {
			return nil, nil
		}
		return &binding{
			args: args, result: column.TypeFloat64, ifEmpty: nan(column.TypeFloat64), chainable: true,
			newFolder: func() folder { return &figureFolder{figureSpec: s} },
		}, nil
	}
}

func firstFigure(x, _ float64) [4]float64 { return [4]float64{x} }

func addWeighted(states []figures, groups []uint32, xs, weights []float64) {
	for i, g := range groups {
		s := &states[g]
		s.n, s.f[0], s.f[1] = s.n+1, s.f[0]+float64(xs[i]*weights[i]), s.f[1]+weights[i]
	}
}

func addFigures(a, b figures) [4]float64 { return [4]float64{a.f[0] + b.f[0], a.f[1] + b.f[1]} }

func outermost(a, b figures) [4]float64 {
	if b.f[0] < a.f[0] {
		copy(a.f[:2], b.f[:])
	}
	if b.f[2] > a.f[2] {
		copy(a.f[2:], b.f[2:])
	}
	return a.f
}

// mergeMoments combines means, and sums of the second to fourth powers of deviations from them.
func mergeMoments(a, b figures) [4]float64 {
	p, q := float64(a.n), float64(b.n)
	d := (b.f[0] - a.f[0]) / (p + q)
	cross := d * d * p * q * (p + q)
	return [4]float64{
		a.f[0] + d*q,
		a.f[1] + b.f[1] + cross,
		a.f[2] + b.f[2] + cross*d*(p-q) + 3*d*(p*b.f[1]-q*a.f[1]),
		a.f[3] + b.f[3] + cross*d*d*(p*p-p*q+q*q) + 6*d*d*(p*p*b.f[1]+q*q*a.f[1]) + 4*d*(p*b.f[2]-q*a.f[2]),
	}
}

func bindKahan(r *request) (*binding, error) {
	if t := r.number(); t == nil || !t.IsFloat() {
		return bindSum(r)
	}
	b, err := figureSpec{ofRow: firstFigure, merge: addCompensated, finish: func(s figures) float64 { return s.f[0] + s.f[1] }}.binder(1)(r)
	b.ifEmpty = nil
	return b, err
}

// addCompensated keeps a sum, and what rounding has taken from it.
func addCompensated(a, b figures) [4]float64 {
	sum := a.f[0] + b.f[0]
	if math.IsInf(sum, 0) {
		return [4]float64{sum}
	}
	fromB := sum - a.f[0]
	return [4]float64{sum, a.f[1] + b.f[1] + ((a.f[0] - (sum - fromB)) + (b.f[0] - fromB))}
}

func bindMovingAverage(r *request) (*binding, error) {
	params := paramsOf[float64](r.params)
	if len(params) != 1 || !(params[0] > 0) {
		return nil, badParam("exponentialMovingAverage needs a positive half-life")
	}
	decay := func(time float64) float64 { return math.Exp2(-time / params[0]) }
	b, err := figureSpec{
		ofRow: func(x, time float64) [4]float64 { return [4]float64{x, time} },
		merge: func(a, b figures) [4]float64 {
			now := max(a.f[1], b.f[1])
			return [4]float64{a.f[0]*decay(now-a.f[1]) + b.f[0]*decay(now-b.f[1]), now}
		},
		finish: func(s figures) float64 { return s.f[0] * (1 - decay(1)) },
	}.binder(2)(r)
	if b != nil {
		b.ifEmpty, b.fixedParams = nil, true
	}
	return b, err
}

type figureFolder struct {
	figureSpec
	states []figures
	xs, ys column.Vector
}

func (f *figureFolder) resize(groups int) { f.states = grow(f.states, groups) }

func (f *figureFolder) absorb(group uint32, other figures) error {
	s := &f.states[group]
	if s.n == 0 {
		s.f = other.f
	} else if other.n > 0 {
		s.f = f.figureSpec.merge(*s, other)
	}
	return addCount(&s.n, other.n)
}

func (f *figureFolder) add(groups []uint32, args []*column.Vector) (err error) {
	xs, ys := args[0].Flatten(&f.xs).Floats, args[len(args)-1].Flatten(&f.ys).Floats
	if f.figureSpec.add != nil {
		f.figureSpec.add(f.states, groups, xs, ys)
		return nil
	}
	for i := 0; i < len(groups) && err == nil; i++ {
		err = f.absorb(groups[i], figures{1, f.ofRow(xs[i], ys[i])})
	}
	return err
}

func (f *figureFolder) merge(groups []uint32, from folder, fromGroups []uint32) (err error) {
	for i := 0; i < len(groups) && err == nil; i++ {
		err = f.absorb(groups[i], from.(*figureFolder).states[fromGroups[i]])
	}
	return err
}

func (f *figureFolder) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	for i, s := range f.states[lo:hi] {
		if s.n == 0 {
			setNull(dst, i)
		} else {
			dst.Floats[i] = f.finish(s)
		}
	}
	return nil
}

func (f *figureFolder) appendState(dst []byte, group int) []byte {
	if s := f.states[group]; s.n > 0 {
		dst = binary.AppendUvarint(dst, uint64(s.n))
		for _, x := range s.f {
			dst = appendFloat(dst, x)
		}
	}
	return dst
}

func (f *figureFolder) mergeState(group uint32, r *stateReader) error {
	return f.absorb(group, figures{r.count(), [4]float64{r.float(), r.float(), r.float(), r.float()}})
}
