package agg

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// These aggregates reduce many numbers to a few for drawing.

func init() {
	register(Function{
		Name: "histogram", maxParams: 1, Signature: "histogram(bins)(number)",
		Description: "An adaptive histogram: an array with the lower bound, upper bound and smoothed height of at most that many bins.",
		Example:     "histogram(1)(x)", Answer: `{"(1,7,4)"}`, bind: bindBins,
	})
	register(Function{
		Name: "largestTriangleThreeBuckets", Aliases: []string{"lttb"}, maxParams: 1, Signature: "largestTriangleThreeBuckets(n)(x, y)",
		Description: "An array of the n points (x, y) that best keep the look of the line through all of them.",
		Example:     "lttb(2)(x, -x)", Answer: `{"(1,-1)","(7,-7)"}`, bind: bindTriangles,
	})
	for _, f := range []struct{ name, answer string }{{"corr", "1"}, {"covarPop", "5.5"}, {"covarSamp", "7.333333333333333"}} {
		register(Function{
			Name: f.name + "Matrix", Signature: f.name + "Matrix(number, ...)", Description: "An array of arrays with " + f.name + " of every two arguments.",
			Example: f.name + "Matrix(x)[1][1]", Answer: f.answer,
			bind: func(r *request) (*binding, error) { return bindMatrix(r, f.name) },
		})
	}
}

// bindMatrix has a call for each pair of arguments, all under one key.
func bindMatrix(r *request, name string) (*binding, error) {
	n := len(r.args)
	args := r.floats(n)
	if len(args) == 0 || n > 64 {
		return nil, nil
	}
	call, err := r.inner(name, []*column.Type{column.TypeFloat64, column.TypeFloat64})
	if err != nil {
		return nil, err
	}
	spec := &keyedSpec{key: column.TypeInt64, calls: slices.Repeat([]*Call{call}, n*n), holds: func(keys []string) bool { return below(keys, 1) }}
	spec.read = func(k *keyed, groups []uint32, args []*column.Vector) error {
		for _, g := range groups {
			k.queueInt(g, 0)
		}
		numbers, err := k.place()
		for i := 0; i < n*n && err == nil; i++ {
			err = k.inner[i].Add(numbers, []*column.Vector{args[i/n], args[i%n]}, len(numbers))
		}
		return err
	}
	spec.finish = func(dst *column.Vector, t *column.Type, _ []string, values []*column.Vector, ends []uint32) error {
		dst.MakeZeros(t, 0)
		line, start := make([]float64, n), uint32(0)
		for _, end := range ends {
			var lines []byte
			for pairs := range slices.Chunk(values, n) {
				for i, v := range pairs {
					if line[i] = math.NaN(); end > start {
						line[i] = v.Floats[start]
					}
				}
				lines = column.AppendStringCell(lines, string(column.EndList(appendFloatCells(nil, line...), n)))
			}
			pushList(dst, lines, n)
			start = end
		}
		return nil
	}
	return spec.bind(args, column.ListOf(column.ListOf(column.TypeFloat64))), nil
}

// bin is some numbers: their mean and their count.
type bin struct{ mean, weight float64 }

func bindBins(r *request) (*binding, error) {
	most, err := r.count(0, "number of bins", 0, 250)
	b := &binding{args: r.floats(1), result: column.ListOf(column.TupleOf(column.TypeFloat64, column.TypeFloat64, column.TypeFloat64)), neverNull: true, anyOrder: true}
	if b.args == nil || most == 0 {
		return nil, err
	}
	b.finish = groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		var bins []bin
		lower, greatest := math.Inf(1), math.Inf(-1)
		for _, x := range rows[0].Floats[:rows[0].Len] {
			if math.IsNaN(x) || math.IsInf(x, 0) {
				return badParam("a histogram cannot hold %v", x)
			}
			if bins, lower, greatest = append(bins, bin{x, 1}), min(lower, x), max(greatest, x); len(bins) >= 2*most {
				bins = joinBins(bins, most)
			}
		}
		bins = joinBins(bins, most)
		var cells []byte
		for i, own := range bins {
			before, after, upper := bins[max(i-1, 0)], own, greatest
			if i+1 < len(bins) {
				after, upper = bins[i+1], (own.mean+bins[i+1].mean)/2
			}
			cells = column.AppendStringCell(cells, string(appendFloatCells(nil, lower, upper, (before.weight+6*own.weight+after.weight)/8)))
			lower = upper
		}
		pushList(dst, cells, len(bins))
		return nil
	})
	return b, nil
}

// joinBins joins the closest neighbours until at most that many bins are left, and none are equal.
func joinBins(bins []bin, most int) []bin {
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.mean, b.mean) })
	for len(bins) > 1 {
		closest := 0
		for i := 1; i+1 < len(bins); i++ {
			if bins[i+1].mean-bins[i].mean < bins[closest+1].mean-bins[closest].mean {
				closest = i
			}
		}
		a, b := bins[closest], bins[closest+1]
		if len(bins) <= most && a.mean != b.mean {
			break
		}
		bins = slices.Replace(bins, closest, closest+2, bin{a.mean + b.weight*(b.mean-a.mean)/(a.weight+b.weight), a.weight + b.weight})
	}
	return bins
}

func bindTriangles(r *request) (*binding, error) {
	n, err := r.count(0, "number of points", 0, column.MaxElements)
	if n == 0 || len(r.args) != 2 {
		return nil, err
	}
	args, shown := slices.Clone(r.args), make([]*column.Type, 2)
	for i, t := range args {
		if t.IsNumber() {
			args[i] = column.TypeFloat64.WithNullable(t.Nullable)
		} else if !isMoment(t) {
			return nil, nil
		}
		shown[i] = args[i].WithNullable(false)
	}
	finish := groupByGroup(func(dst *column.Vector, rows []*column.Vector) error {
		var points []point
		for _, row := range order.Sort([]order.Key{{Vector: rows[0]}, {Vector: rows[1]}}, rows[0].Len) {
			if p := (point{int(row), coordinate(rows[0], row), coordinate(rows[1], row)}); !math.IsNaN(p.x) && !math.IsNaN(p.y) {
				points = append(points, p)
			}
		}
		points = downsample(points, n)
		var cells []byte
		for _, p := range points {
			cells = column.AppendStringCell(cells, string(column.AppendCell(column.AppendCell(nil, rows[0], p.row), rows[1], p.row)))
		}
		pushList(dst, cells, len(points))
		return nil
	})
	return &binding{args: args, result: column.ListOf(column.TupleOf(shown...)), neverNull: true, anyOrder: true, finish: finish}, nil
}

type point struct {
	row  int
	x, y float64
}

func coordinate(v *column.Vector, row uint32) float64 {
	if v.Type.IsFloat() {
		return v.Floats[row]
	}
	return float64(v.Ints[row])
}

// downsample keeps the ends and, of each bucket between them, the point that makes the
// largest triangle with the last one kept and the centre of the next bucket.
func downsample(points []point, n int) []point {
	if len(points) <= n {
		return points
	}
	kept := []point{points[0]}
	start := func(bucket int) int { return min(1+(len(points)-2)*bucket/(n-2), len(points)) }
	for bucket := range n - 2 {
		var centre point
		next := points[start(bucket+1):start(bucket+2)]
		for _, p := range next {
			centre.x, centre.y = centre.x+p.x/float64(len(next)), centre.y+p.y/float64(len(next))
		}
		last := kept[bucket]
		area := func(p point) float64 {
			return math.Abs((last.x-centre.x)*(p.y-last.y) - (last.x-p.x)*(centre.y-last.y))
		}
		kept = append(kept, slices.MaxFunc(points[start(bucket):start(bucket+1)], func(a, b point) int { return cmp.Compare(area(a), area(b)) }))
	}
	return append(kept, points[len(points)-1])[:n]
}
