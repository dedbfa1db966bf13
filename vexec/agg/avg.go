package agg

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	register(Function{
		Name: "avg", postgres: []string{"avg"},
		Signature:   "avg(number, interval, date or timestamp)",
		Description: "The arithmetic mean. That of dates or timestamps is the nearest value of their type.",
		Example:     "avg(x)", Answer: "3.0000000000000000",
		bind: bindAvg,
	})
}

func nan(t *column.Type) *column.Vector { return column.ConstFloat(t, math.NaN()) }

func bindAvg(r *request) (*binding, error) {
	if args := r.interval(); args != nil {
		divide, err := division(r.env, column.TypeInterval, column.TypeFloat64)
		return &binding{args: args, result: column.TypeInterval, chainable: true, newFolder: func() folder {
			return &mean{sum: new(intervalSum), divide: divide}
		}}, err
	}
	if len(r.args) == 1 && isMoment(r.args[0]) {
		t := r.args[0]
		return &binding{args: r.args, result: t, chainable: true, newFolder: func() folder { return &momentMean{mean: mean{sum: new(intSum)}} }}, nil
	}
	t := r.number()
	if t == nil {
		return nil, nil
	}
	b := &binding{args: []*column.Type{t}, result: column.TypeFloat64, ifEmpty: nan(column.TypeFloat64), chainable: true}
	var divide *fn.Call
	var err error
	if !t.IsFloat() && !r.clickHouseTypes(t) {
		b.result = column.TypeNumeric
		sum := column.TypeNumeric
		if t.Class() == column.Ints {
			sum = column.DecimalType(column.MaxDigits, t.Scale) // which no sum of words outgrows
		}
		divide, err = division(r.env, sum, column.TypeInt64)
	}
	b.newFolder = func() folder { return &mean{sum: newSummer(t), divide: divide} }
	return b, err
}

// division binds PostgreSQL's / operator, which knows how many digits a quotient gets.
func division(env *fn.Env, dividend, divisor *column.Type) (*fn.Call, error) {
	postgres := *env
	postgres.ClickHouse = false
	return fn.Resolve(&postgres, "/", []fn.Arg{{Type: dividend}, {Type: divisor}})
}

// quotients makes dst dividends / divisors, and NULL where dividends is.
func quotients(dst *column.Vector, t *column.Type, divide *fn.Call, dividends, divisors *column.Vector) error {
	dst.MakeZeros(t, 0)
	if dividends.Len == 0 {
		return nil
	}
	var out column.Vector
	if err := divide.NewKernel()(&out, []*column.Vector{dividends, divisors}, dividends.Len); err != nil {
		return err
	}
	out.Nulls = dividends.Nulls
	dst.Append(&out)
	return nil
}

// mean is a count and a sum.
type mean struct {
	count  counter
	sum    summer
	divide *fn.Call // nil for a Float64 result
}

func (m *mean) resize(groups int) {
	m.count.resize(groups)
	m.sum.resize(groups)
}

func (m *mean) add(groups []uint32, args []*column.Vector) error {
	return cmp.Or(m.count.add(groups, nil), m.sum.add(groups, args))
}

func (m *mean) addRun(group uint32, args []*column.Vector, rows int) error {
	return cmp.Or(m.count.addRun(group, nil, rows), m.sum.addRun(group, args, rows))
}

func (m *mean) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*mean)
	return cmp.Or(m.count.merge(groups, &other.count, fromGroups), m.sum.merge(groups, other.sum, fromGroups))
}

func (m *mean) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	counts := m.count.counts[lo:hi]
	if m.divide == nil {
		if err := m.sum.result(dst, t, lo, hi); err != nil {
			return err
		}
		for i, n := range counts {
			dst.Floats[i] /= float64(max(n, 1))
		}
		return nil
	}
	var sums, divisors column.Vector
	if err := m.sum.result(&sums, m.divide.Args[0], lo, hi); err != nil {
		return err
	}
	divisors.MakeZeros(m.divide.Args[1], len(counts))
	for i, n := range counts {
		switch n = max(n, 1); divisors.Type.Class() {
		case column.Floats:
			divisors.Floats[i] = float64(n)
		case column.Ints:
			divisors.Ints[i] = n
		default:
			divisors.Strings[i] = column.NumericOfWide(column.WideOf(n), 0)
		}
	}
	return quotients(dst, t, m.divide, &sums, &divisors)
}

func (m *mean) appendState(dst []byte, group int) []byte {
	return m.sum.appendState(m.count.appendState(dst, group), group)
}

func (m *mean) mergeState(group uint32, r *stateReader) error {
	return cmp.Or(m.count.mergeState(group, r), m.sum.mergeState(group, r))
}

// momentMean is the mean of dates or timestamps, with a half rounded to the even tick.
type momentMean struct {
	mean
	flat column.Vector
}

func (m *momentMean) checkFinite(v *column.Vector) error {
	if v.Type.Infinity() != 0 && slices.ContainsFunc(v.Flatten(&m.flat).Ints[:v.Len], v.Type.IsInfinite) {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot average an infinite date or timestamp")
	}
	return nil
}

func (m *momentMean) add(groups []uint32, args []*column.Vector) error {
	return cmp.Or(m.checkFinite(args[0]), m.mean.add(groups, args))
}

func (m *momentMean) addRun(group uint32, args []*column.Vector, rows int) error {
	return cmp.Or(m.checkFinite(args[0]), m.mean.addRun(group, args, rows))
}

func (m *momentMean) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return m.mean.merge(groups, &from.(*momentMean).mean, fromGroups)
}

func (m *momentMean) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var sums column.Vector
	if err := m.sum.result(&sums, column.TypeInt128, lo, hi); err != nil {
		return err
	}
	dst.MakeZeros(t, hi-lo)
	for i, n := range m.count.counts[lo:hi] {
		if n == 0 {
			setNull(dst, i)
			continue
		}
		whole, rest := sums.Wides[i].QuoRem(column.WideOf(n))
		ticks, fits := whole.Int64()
		if twice := 2 * int64(rest.Lo); max(twice, -twice)+ticks&1 > n {
			ticks += int64(rest.Sign())
		}
		if dst.Ints[i] = ticks; !fits || !validWord(t, ticks) { // which only a forged state can cause
			return sumOutOfRange(t)
		}
	}
	return nil
}
