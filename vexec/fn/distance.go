package fn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A vector, here, is an array or a tuple of numbers.

// vectorNorm measures a vector. Only the norm Lp reads p.
type vectorNorm struct {
	name, what, answer string
	of                 func(x []float64, p float64) float64
}

func init() {
	for _, n := range []vectorNorm{
		{"L1", "sum of the sizes", "7", func(x []float64, _ float64) (sum float64) {
			for _, v := range x {
				sum += math.Abs(v)
			}
			return sum
		}},
		{"L2", "root of the sum of the squares", "5", func(x []float64, _ float64) float64 { return math.Sqrt(innerProduct(x, x)) }},
		{"L2Squared", "sum of the squares", "25", func(x []float64, _ float64) float64 { return innerProduct(x, x) }},
		{"Linf", "greatest of the sizes", "4", func(x []float64, _ float64) (greatest float64) {
			for _, v := range x {
				greatest = max(greatest, math.Abs(v))
			}
			return greatest
		}},
		{"Lp", "pth root of the sum of the pth powers", "5", func(x []float64, p float64) (sum float64) {
			for _, v := range x {
				sum += pow(math.Abs(v), p)
			}
			return pow(sum, 1/p)
		}},
	} {
		n.register()
	}
	registerFamily(distanceCategory, Function{Name: "cosineDistance", Aliases: []string{"distanceCosine"}, Signature: "cosineDistance(vector, vector)",
		Description: "1 minus the cosine of the angle between two arrays or tuples of numbers.", Example: "cosineDistance([1, 0], [0, 1])", Answer: "1",
		Bind: ofVectors(2, false, func(x, y []float64, _ float64) float64 {
			return 1 - innerProduct(x, y)/math.Sqrt(innerProduct(x, x)*innerProduct(y, y))
		})})
}

func (n vectorNorm) register() {
	takesP, parameter, given := n.name == "Lp", "", ""
	if takesP {
		parameter, given = ", p", ", 2"
	}
	norm := ofVectors(1, takesP, func(x, _ []float64, p float64) float64 { return n.of(x, p) })
	registerFamily(distanceCategory,
		Function{Name: n.name + "Norm", Aliases: []string{"norm" + n.name}, Signature: n.name + "Norm(vector" + parameter + ")",
			Description: "The " + n.what + " of the numbers in an array or tuple.", Example: n.name + "Norm([3, -4]" + given + ")", Answer: n.answer, Bind: norm},
		Function{Name: n.name + "Distance", Aliases: []string{"distance" + n.name}, Signature: n.name + "Distance(vector, vector" + parameter + ")",
			Description: "The " + n.name + "Norm of the difference.", Example: n.name + "Distance([4, 0], [1, 4]" + given + ")", Answer: n.answer,
			Bind: ofVectors(2, takesP, func(x, y []float64, p float64) float64 {
				for i := range x {
					x[i] -= y[i]
				}
				return n.of(x, p)
			})})
	if n.name == "L2Squared" {
		return
	}
	registerFamily(distanceCategory, Function{Name: n.name + "Normalize", Aliases: []string{"normalize" + n.name}, Signature: n.name + "Normalize(vector" + parameter + ")",
		Description: "The vector divided by its " + n.name + "Norm.", Example: n.name + "Normalize(tuple(0, 4)" + given + ")", Answer: "(0,1)",
		Bind: inClickHouse(composed(1+int(flag(takesP)), func(p *pipeline) slot { return p.apply("/", p.input(0), p.bind(norm, p.allInputs()...)) }))})
}

// innerProduct keeps four sums, so that the additions overlap.
func innerProduct(x, y []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b, c, d = a+x[0]*y[0], b+x[1]*y[1], c+x[2]*y[2], d+x[3]*y[3]
	}
	sum := a + b + c + d
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// ofVectors returns the Bind of a function of one or two vectors of one length. It may overwrite the first.
func ofVectors(count int, takesP bool, f func(x, y []float64, p float64) float64) bindFunc {
	var bind bindFunc
	bind = func(env *Env, args []Arg) (*Call, error) {
		if len(args) != count+int(flag(takesP)) || takesP && !accepts(args[count:], column.TypeFloat64) {
			return nil, nil
		}
		if all(args[:count], isTuple) {
			p := newPipeline(env, args)
			inputs := p.allInputs()
			for i, tuple := range args[:count] {
				fields := make([]slot, len(tuple.Type.Fields))
				for j, field := range tuple.Type.Fields {
					if !field.Type.IsNumber() {
						return nil, nil
					}
					fields[j] = p.cast(p.field(inputs[i], j), column.TypeFloat64)
				}
				inputs[i] = p.bind(bindArrayOf, fields...)
			}
			return p.strictCall(p.bind(bind, inputs...))
		}
		if !all(args[:count], holdsNumbers) {
			return nil, nil
		}
		return vectorCall(args, count, f), nil
	}
	return bind
}

func vectorCall(args []Arg, count int, f func(x, y []float64, p float64) float64) *Call {
	types, result := slices.Repeat([]*column.Type{column.TypeFloat64}, len(args)), column.TypeFloat64
	for i, arg := range args[:count] {
		if types[i] = arg.Type; !arg.Type.Elem.IsFloat() {
			types[i] = column.ListOf(column.TypeFloat64.WithNullable(arg.Type.Elem.Nullable))
		}
	}
	if all(args[:count], func(arg Arg) bool { return arg.Type.Elem.Kind == column.Float32 }) {
		result = column.TypeFloat32
	}
	return newCall(result, func() Kernel {
		var scratch [2]column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			var y []float64
			out, p := dst.MakeFloats(result, rows), 0.0
			for row := range out {
				x, xErr := floatsOf(&scratch[0], args[0].Str(row))
				if count == 2 && (row == 0 || args[1].Shape != column.Const) {
					y, err = floatsOf(&scratch[1], args[1].Str(row))
				}
				if xErr != nil || err != nil || count == 2 && len(x) != len(y) {
					return cmp.Or(xErr, err, errUnequalLengths())
				}
				if len(args) > count {
					if p = args[count].Float(row); !(p >= 1 && isFinite(p)) {
						return sqlerr.New(sqlerr.InvalidParameterValue, "the p of a norm must be finite and at least 1")
					}
				}
				out[row] = roundedTo(result, f(x, y, p))
			}
			return nil
		}
	}, types...)
}
