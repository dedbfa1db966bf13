package agg

import (
	"errors"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	register(Function{
		Name: "percentile_cont", postgres: []string{"percentile_cont"}, withinGroup: true,
		Signature:   "percentile_cont(fraction or array of them) WITHIN GROUP (ORDER BY number or interval)",
		Description: "The value at that fraction of the sorted rows, interpolated between its neighbours.",
		Example:     "percentile_cont(0.75) WITHIN GROUP (ORDER BY x)", Answer: "3.25",
		bind: func(r *request) (*binding, error) { return bindPercentile(r, true) },
	})
	register(Function{
		Name: "percentile_disc", postgres: []string{"percentile_disc"}, withinGroup: true,
		Signature:   "percentile_disc(fraction or array of them) WITHIN GROUP (ORDER BY x)",
		Description: "The first of the sorted values at or past that fraction of the rows.",
		Example:     "percentile_disc(ARRAY[0.5, 1]) WITHIN GROUP (ORDER BY x)", Answer: "{2,7}",
		bind: func(r *request) (*binding, error) { return bindPercentile(r, false) },
	})
	register(Function{
		Name: "mode", postgres: []string{"mode"}, withinGroup: true,
		Signature: "mode() WITHIN GROUP (ORDER BY x)", Description: "The most frequent value. Of several, the one that sorts first.",
		Example: "mode() WITHIN GROUP (ORDER BY x)", Answer: "2",
		bind: func(r *request) (*binding, error) {
			if len(r.args) != 1 || len(r.direct) != 0 {
				return nil, nil
			}
			return &binding{args: r.values(), result: r.values()[0], finish: finishMode}, nil
		},
	})
}

func finishMode(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
	dst.MakeZeros(t, len(ends))
	keys := rows[0]
	if keys.Len > 0 {
		form := newCanonicalForm(keys.Type)
		var err error
		if keys, err = form.of(keys); err != nil {
			return err
		}
	}
	return eachGroup(dst, ends, func(group, lo, hi int) error {
		best, longest := lo, 0
		for start, row := lo, lo; row < hi; row++ {
			if column.CompareRows(keys, start, keys, row) != 0 {
				start = row
			}
			if row-start > longest {
				best, longest = start, row-start
			}
		}
		copyCell(dst, group, rows[0], best)
		return nil
	})
}

// percentile picks some fractions of each group.
type percentile struct {
	fractions *column.Vector // Flat Float64
	// listed means that the fractions came as an array, and the result is one.
	listed, interpolates bool
	// minus, times and plus interpolate intervals.
	minus, times, plus *fn.Call
}

func bindPercentile(r *request, interpolates bool) (*binding, error) {
	if len(r.args) != 1 || len(r.direct) != 1 {
		return nil, nil
	}
	t, direct := r.values()[0], r.direct[0]
	p := &percentile{listed: direct.Type.Kind == column.Array, interpolates: interpolates}
	if ok, err := p.readFractions(r.env, direct); !ok {
		return nil, err
	}
	if interpolates && t.Kind == column.Interval {
		operator := func(name string, right *column.Type) (*fn.Call, error) {
			return fn.Resolve(r.env, name, []fn.Arg{{Type: column.TypeInterval}, {Type: right}})
		}
		var errs [3]error
		p.minus, errs[0] = operator("-", column.TypeInterval)
		p.times, errs[1] = operator("*", column.TypeFloat64)
		p.plus, errs[2] = operator("+", column.TypeInterval)
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
	} else if interpolates {
		if r.number() == nil {
			return nil, nil
		}
		t = column.TypeFloat64.WithNullable(t.Nullable)
	}
	b := &binding{args: []*column.Type{t}, result: t, sometimesNull: true, finish: p.finish}
	if p.listed && t.Kind == column.Array {
		return nil, nil
	} else if p.listed {
		b.result = column.ArrayOf(t.WithNullable(true))
	}
	if direct.IsNull(0) {
		b.finish = func(dst *column.Vector, t *column.Type, _ []*column.Vector, ends []uint32) error {
			dst.MakeZeros(t, len(ends))
			return eachGroup(dst, make([]uint32, len(ends)), nil)
		}
	}
	return b, nil
}

func (p *percentile) readFractions(env *fn.Env, direct *column.Vector) (ok bool, err error) {
	if p.listed {
		elements := new(column.Vector)
		column.Explode(elements, nil, direct)
		direct = elements
	}
	if direct.Type.Kind == column.Unknown && direct.IsNull(0) {
		direct = column.ConstNull(column.TypeFloat64)
	}
	cast, err := fn.Cast(env, direct.Type, column.TypeFloat64, fn.Implicit)
	if err != nil {
		return false, nil
	}
	if p.fractions, err = applyCall(cast, direct); err != nil {
		return false, err
	}
	for i, fraction := range p.fractions.Floats {
		if p.fractions.IsNull(i) {
			p.fractions.Floats[i] = 0
		} else if err := fn.CheckPercentile(fraction); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (p *percentile) finish(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
	// Each fraction of each group lies some way from one row to another.
	count := len(ends) * p.fractions.Len
	var from, to, ways column.Vector
	from.MakeZeros(rows[0].Type, count)
	to.MakeZeros(rows[0].Type, count)
	ways.MakeZeros(column.TypeFloat64, count)
	var groups column.Vector
	groups.MakeZeros(column.TypeBool, len(ends))
	err := eachGroup(&groups, ends, func(group, lo, hi int) error {
		for i, fraction := range p.fractions.Floats {
			at, place := group*p.fractions.Len+i, fn.PercentilePlace(fraction, hi-lo, p.interpolates)
			copyCell(&from, at, rows[0], lo+int(place))
			copyCell(&to, at, rows[0], lo+int(math.Ceil(place)))
			if ways.Floats[at] = place - math.Floor(place); p.fractions.IsNull(i) {
				setNull(&from, at)
			}
		}
		return nil
	})
	values := &from
	if err == nil && p.interpolates {
		values, err = p.interpolate(&from, &to, &ways)
	}
	if err != nil {
		return err
	}
	if p.listed {
		listEnds := make([]uint32, len(ends))
		for group := range listEnds {
			listEnds[group] = uint32((group + 1) * p.fractions.Len)
		}
		column.Implode(dst, t, values, listEnds)
	} else {
		dst.MakeZeros(t, 0)
		dst.Append(values)
	}
	dst.AddNulls(groups.Nulls)
	return nil
}

func (p *percentile) interpolate(from, to, ways *column.Vector) (*column.Vector, error) {
	if p.plus == nil {
		for i, way := range ways.Floats {
			if way > 0 {
				from.Floats[i] += float64(way * (to.Floats[i] - from.Floats[i])) // the conversion forbids a fused multiply-add
			}
		}
		return from, nil
	}
	step, err := applyCall(p.minus, to, from)
	if err == nil {
		step, err = applyCall(p.times, step, ways)
	}
	if err != nil {
		return nil, err
	}
	return applyCall(p.plus, step, from)
}
