package agg

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// quantileKind is one of ClickHouse's ways to take a quantile.
type quantileKind struct {
	// locate places a level among n sorted rows: share of the way from the row of rank to the next.
	locate func(level float64, n int64) (rank int64, share float64)
	// float is the type of the quantiles of numbers, unless it is the argument's.
	float *column.Type
	// round is applied to a value that the function would hold less exactly in ClickHouse.
	round func(float64) float64
	// sketched kinds keep a histogram in place of many numbers.
	sketched bool
	weighted bool
	// accuracy means that a parameter comes before the levels, and determinator that an
	// argument follows the value. A histogram needs neither.
	accuracy, determinator bool
}

// histogramAccuracy bounds the relative error of a sketched quantile.
const histogramAccuracy = 0.01

func interpolated(level float64, n int64) (int64, float64) {
	rank, share := math.Modf(level * float64(n-1))
	if int64(rank) >= n-1 {
		return n - 1, 0
	}
	return int64(rank), share
}

func exclusive(level float64, n int64) (int64, float64) {
	rank, share := math.Modf(min(max(level*float64(n+1), 1), float64(n)))
	return int64(rank) - 1, share
}

func nextAbove(level float64, n int64) (int64, float64) { return min(int64(level*float64(n)), n-1), 0 }

func lowMedian(level float64, n int64) (int64, float64) {
	if level == 0.5 {
		return (n - 1) / 2, 0
	}
	return nextAbove(level, n)
}

func reaching(level float64, n int64) (int64, float64) {
	return min(max(int64(math.Ceil(level*float64(n))), 1), n) - 1, 0
}

// weightedTiming changes its rule where ClickHouse changes the form of its state.
func weightedTiming(level float64, n int64) (int64, float64) {
	if n < 32 {
		return nextAbove(level, n)
	}
	return reaching(level, n)
}

// milliseconds is how quantileTiming sees a duration.
func milliseconds(x float64) float64 { return math.Trunc(min(max(x, 0), 30000)) }

func bfloat16(x float64) float64 {
	return float64(math.Float32frombits(math.Float32bits(float32(x)) &^ 0xFFFF))
}

func init() {
	const (
		estimate = " It is exact for dates and times and for up to 8,192 numbers, and within 1% of the value for more."
		reached  = "the first sorted value at which that share of the rows is reached"
		weighed  = "the first sorted value at which that share of the total weight is reached"
	)
	f32, f64 := column.TypeFloat32, column.TypeFloat64
	for _, f := range []struct {
		suffix, description, answer string
		quantileKind
	}{
		{"", "the value below which that share of the rows lies, interpolated between rows." + estimate, "3.25",
			quantileKind{locate: interpolated, float: f64, sketched: true}},
		{"Deterministic", "the same as quantile, which needs no determinator to be repeatable.", "3.25",
			quantileKind{locate: interpolated, float: f64, sketched: true, determinator: true}},
		{"TDigest", reached + "." + estimate, "2", quantileKind{locate: reaching, float: f32, sketched: true}},
		{"Timing", "quantileExact of whole milliseconds from 0 to 30,000, and within 1% for more than 8,192 rows.", "7",
			quantileKind{locate: nextAbove, float: f32, round: milliseconds, sketched: true}},
		{"BFloat16", reached + ", cut to 8 significant bits.", "2", quantileKind{locate: reaching, float: f64, round: bfloat16, sketched: true}},
		{"DD", "the same as quantile. The accuracy, which is relative, must be 0.01 or coarser.", "3.25", quantileKind{locate: interpolated, float: f64, sketched: true, accuracy: true}},
		{"GK", reached + ". It keeps every row, and is exact whatever the accuracy asked for.", "2", quantileKind{locate: reaching, accuracy: true}},
		{"Exact", "the value at that share of the sorted rows, never interpolated. It keeps every row.", "7", quantileKind{locate: nextAbove}},
		{"ExactLow", "quantileExact, but the median is the lower of two middle rows.", "7", quantileKind{locate: lowMedian}},
		{"ExactHigh", "quantileExact, whose median is the higher of two middle rows.", "7", quantileKind{locate: nextAbove}},
		{"ExactInclusive", "a value interpolated as by a spreadsheet's PERCENTILE.INC.", "3.25", quantileKind{locate: interpolated, float: f64}},
		{"ExactExclusive", "a value interpolated as by a spreadsheet's PERCENTILE.EXC.", "5.75", quantileKind{locate: exclusive, float: f64}},
		{"ExactWeighted", weighed + ".", "7", quantileKind{locate: reaching, weighted: true}},
		{"ExactWeightedInterpolated", "quantileExactInclusive, with each value repeated by its weight.", "7",
			quantileKind{locate: interpolated, float: f64, weighted: true}},
		{"TDigestWeighted", weighed + ", as a Float32.", "7", quantileKind{locate: reaching, float: f32, weighted: true}},
		{"TimingWeighted", "quantileTiming, with each value repeated by its weight.", "7",
			quantileKind{locate: weightedTiming, float: f32, round: milliseconds, weighted: true}},
		{"BFloat16Weighted", weighed + ", cut to 8 significant bits.", "7", quantileKind{locate: reaching, float: f64, round: bfloat16, weighted: true}},
	} {
		f.register(f.suffix, f.description, f.answer)
	}
}

// register adds the function of one level and that of several.
func (k quantileKind) register(suffix, description, answer string) {
	name, plural := "quantile"+suffix, "quantiles"+suffix
	params, args, example := "(level)", "(x)", "(0.75)(x)"
	defaults := []column.Param{0.5}
	switch {
	case k.accuracy:
		params, example, defaults = "(accuracy, level)", "(1, 0.75)(x)", []column.Param{1.0, 0.5}
	case k.weighted:
		args, example = "(x, weight)", "(0.75)(x, x)"
	case k.determinator:
		args, example = "(x, determinator)", "(0.75)(x, x)"
	}
	register(Function{
		Name: name, Aliases: []string{"median" + suffix}, defaults: defaults, family: name,
		Signature: name + params + args, Description: "For a level from 0 to 1 (half by default), " + description,
		Example: name + example, Answer: answer,
		bind: func(r *request) (*binding, error) { return k.bind(r, false) },
	})
	register(Function{
		Name: plural, maxParams: manyParams, family: name,
		Signature: plural + strings.Replace(params, ")", ", ...)", 1) + args, Description: "An array with " + name + " of each level.",
		Example: plural + example, Answer: "{" + answer + "}",
		bind: func(r *request) (*binding, error) { return k.bind(r, true) },
	})
}

// quantileCall is what the folders of quantiles share: the levels, and the form of the result.
type quantileCall struct {
	quantileKind
	arg      *column.Type
	levels   []float64
	plural   bool
	sketches bool // whether a long list gives way to a histogram
	ifEmpty  *column.Vector
}

func (k quantileKind) bind(r *request, plural bool) (*binding, error) {
	q := &quantileCall{quantileKind: k, levels: paramsOf[float64](r.params), plural: plural}
	if q.levels = q.levels[min(int(flag(k.accuracy)), len(q.levels)):]; len(q.levels) == 0 {
		return nil, badParam("quantiles need at least one level")
	}
	if k.accuracy && k.sketched && !(paramsOf[float64](r.params)[0] >= histogramAccuracy) {
		return nil, sqlerr.Unsupported("an accuracy finer than %v", histogramAccuracy).WithHint("Use quantileExact.")
	}
	for _, level := range q.levels {
		if !(level >= 0 && level <= 1) {
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "quantile level %v is not between 0 and 1", level)
		}
	}
	if len(r.args) != 1+int(flag(k.weighted || k.determinator)) || len(r.args) == 2 && !isCondition(r.args[1]) {
		return nil, nil
	}
	t := (&request{args: r.args[:1]}).number()
	isNumber := t != nil
	if !isNumber && isMoment(r.args[0]) {
		t = r.args[0]
	}
	if t == nil {
		return nil, nil
	}
	if !fitsWord(t) && (k.float != nil || k.weighted) || t.Kind == column.Decimal && k.round != nil {
		t = column.TypeFloat64.WithNullable(t.Nullable)
	}
	result := t.WithNullable(false)
	if k.float != nil && isNumber && t.Kind != column.Decimal {
		result = k.float
	}
	if q.ifEmpty = column.DefaultValue(result); result.IsFloat() {
		q.ifEmpty = nan(result)
	}
	q.arg, q.sketches = t, k.sketched && isNumber
	b := &binding{args: slices.Concat([]*column.Type{t}, r.args[1:]), result: result, ifEmpty: q.ifEmpty}
	if plural {
		b.result, b.neverNull = column.ListOf(result), true
	}
	b.newFolder = func() folder {
		switch {
		case k.weighted:
			return newTally(tallySpec{key: t, counted: true, weighted: true, finish: q.finishWeighted})
		case !fitsWord(t):
			return &sortedValues{quantileCall: q}
		}
		return &quantile{quantileCall: q}
	}
	return b, nil
}

// begin returns the vector to push each group's value of each level to, and end makes dst of it.
func (q *quantileCall) begin(dst *column.Vector, t *column.Type) *column.Vector {
	if q.plural {
		return &column.Vector{Type: t.Elem}
	}
	dst.MakeZeros(t, 0)
	return dst
}

func (q *quantileCall) end(dst *column.Vector, t *column.Type, values *column.Vector) {
	if q.plural {
		ends := make([]uint32, values.Len/len(q.levels))
		for i := range ends {
			ends[i] = uint32((i + 1) * len(q.levels))
		}
		column.Implode(dst, t, values, ends)
	}
}

func (q *quantileCall) pushEmpty(values *column.Vector) {
	if q.plural {
		values.Append(q.ifEmpty)
	} else {
		values.PushNull()
	}
}

// push adds the value that lies share of the way between two words.
func (q *quantileCall) push(values *column.Vector, below, above int64, share float64) {
	switch {
	case values.Type.IsFloat():
		q.pushFloat(values, between(q.float(below), q.float(above), share))
	case share == 0:
		values.PushInt(below)
	default:
		values.PushInt(betweenInts(below, above, share))
	}
}

func (q *quantileCall) pushFloat(values *column.Vector, x float64) {
	if q.round != nil {
		x = q.round(x)
	}
	if values.Type.Kind == column.Float32 {
		x = float64(float32(x))
	}
	values.PushFloat(x)
}

func (q *quantileCall) finishWeighted(dst *column.Vector, entries []entry) error {
	sortByCell(entries)
	keys, total := &column.Vector{Type: q.arg}, int64(0)
	var reached []int64 // the weight up to and including each key
	for _, e := range entries {
		if keys.PushCell(e.cell); q.arg.IsFloat() && math.IsNaN(keys.Floats[keys.Len-1]) {
			break
		}
		if err := addCount(&total, e.count); err != nil {
			return err
		}
		reached = append(reached, total)
	}
	sorted, values := words(keys, new(column.Vector)), dst
	wordAt := func(rank int64) int64 {
		i, _ := slices.BinarySearch(reached, rank+1)
		return sorted[min(i, len(reached)-1)]
	}
	if q.plural {
		values = &column.Vector{Type: dst.Type.Elem}
	}
	for _, level := range q.levels {
		if total == 0 {
			q.pushEmpty(values)
			continue
		}
		rank, share := q.locate(level, total)
		q.push(values, wordAt(rank), wordAt(rank+int64(flag(share > 0))), share)
	}
	if q.plural {
		pushVector(dst, values)
	}
	return nil
}
