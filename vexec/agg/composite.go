package agg

import (
	"cmp"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// These aggregates are other folders, shown in another way.

func init() {
	register(Function{
		Name: "sumWithOverflow", Signature: "sumWithOverflow(number)", Description: "The sum in the type of the argument. One that does not fit is an error.",
		Example: "sumWithOverflow(x)", Answer: "12",
		bind: func(r *request) (*binding, error) {
			b, err := bindSum(r)
			if b == nil {
				return nil, err
			}
			if b.args[0].Kind == column.Bool {
				return castResult(r, b, column.TypeUInt8)
			}
			return castResult(r, b, b.args[0])
		},
	})
	register(Function{
		Name: "sumCount", Signature: "sumCount(number)", Description: "A tuple of the sum and the count.",
		Example: "sumCount(x)", Answer: "(12,4)", bind: bindSumCount,
	})
	register(Function{
		Name: "simpleLinearRegression", Signature: "simpleLinearRegression(x, y)", Description: "A tuple of k and b in the least-squares line y = kx + b.",
		Example: "simpleLinearRegression(x, 2 * x + 1)", Answer: "(2,1)", bind: bindLine,
	})
	for _, f := range []struct {
		name, which, answer string
		direction
	}{{"argAndMin", "least", "(7,-7)", least}, {"argAndMax", "greatest", "(1,-1)", greatest}} {
		register(Function{
			Name: f.name, Signature: f.name + "(x, key)", Description: "A tuple of the x and the key of a row with the " + f.which + " key.",
			Example: f.name + "(x, -x)", Answer: f.answer, bind: f.direction.bindWithKey,
		})
	}
	register(Function{
		Name:      "any_respect_nulls",
		Aliases:   []string{"anyRespectNulls", "any_value_respect_nulls", "anyValueRespectNulls", "first_value_respect_nulls", "firstValueRespectNulls"},
		Signature: "any_respect_nulls(x)", Description: "The first value met, even if it is NULL.",
		Example: "any_respect_nulls(nullif(x, 1)) IS NULL", Answer: "t", bind: first.bindRespectingNulls,
	})
	register(Function{
		Name: "anyLast_respect_nulls", Aliases: []string{"anyLastRespectNulls", "last_value_respect_nulls", "lastValueRespectNulls"},
		Signature: "anyLast_respect_nulls(x)", Description: "The last value met, even if it is NULL.",
		Example: "anyLast_respect_nulls(nullif(x, 7)) IS NULL", Answer: "t", bind: last.bindRespectingNulls,
	})
}

// shown is a folder with a result of its own making.
type shown struct {
	folder
	show func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error
}

// showing gives b, which has a folder, another result.
func showing(b *binding, result *column.Type, show func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error) *binding {
	changed := *b
	changed.result, changed.ifEmpty = result, nil
	changed.newFolder = func() folder { return shown{b.newFolder(), show} }
	return &changed
}

func (s shown) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return s.folder.merge(groups, from.(shown).folder, fromGroups)
}

func (s shown) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	return s.show(s.folder, dst, t, lo, hi)
}

// castResult makes b give values of type to.
func castResult(r *request, b *binding, to *column.Type) (*binding, error) {
	if b.result.Same(to) {
		return b, nil
	}
	cast, err := fn.Cast(r.env, b.result, to, fn.Explicit)
	if b.finish != nil {
		b.newFolder, b.keepsOrder = bindCollector(b, nil, nil, false).newFolder, !b.anyOrder
		b.finish = nil
	}
	return showing(b, to, func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error {
		var own column.Vector
		if err := f.result(&own, b.result, lo, hi); err != nil {
			return err
		}
		converted, err := applyCall(cast, &own)
		if dst.MakeZeros(t, 0); err == nil {
			dst.Append(converted)
		}
		return err
	}), err
}

func bindSumCount(r *request) (*binding, error) {
	if r.number() == nil {
		return nil, nil
	}
	b, err := bindSum(r)
	sum := b.result.WithNullable(false)
	b.neverNull, b.newFolder = true, func() folder { return &mean{sum: newSummer(b.args[0])} }
	result := column.RecordOf([]column.Field{{Name: "sum", Type: sum}, {Name: "count", Type: column.TypeUInt64}})
	return showing(b, result, func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error {
		var sums, counts column.Vector
		if err := cmp.Or(f.(*mean).sum.result(&sums, sum, lo, hi), f.(*mean).count.result(&counts, column.TypeUInt64, lo, hi)); err != nil {
			return err
		}
		for row, null := range sums.Nulls {
			if null {
				copyCell(&sums, row, column.DefaultValue(sum), 0)
			}
		}
		sums.Nulls = nil
		column.ImplodeRecords(dst, t, []*column.Vector{&sums, &counts}, hi-lo)
		return nil
	}), err
}

func bindLine(r *request) (*binding, error) {
	b := &binding{args: r.floats(2), neverNull: true, chainable: true, newFolder: func() folder { return new(regression) }}
	if b.args == nil {
		return nil, nil
	}
	return showing(b, floatTuple("k", "b"), func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error {
		dst.MakeZeros(t, 0)
		for _, m := range f.(*regression).groups[lo:hi] {
			slope := m.xy / m.yy // a regression calls its first argument y
			pushFloatTuple(dst, slope, (m.x-float64(slope*m.y))/float64(m.n))
		}
		return nil
	}), nil
}

func (d direction) bindWithKey(r *request) (*binding, error) {
	b := bindPicker(r.values(), 2, d)
	if b == nil {
		return nil, nil
	}
	result := column.TupleOf(b.args[0].WithNullable(false), b.args[1].WithNullable(false))
	return showing(b, result, func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error {
		p := f.(*picker)
		dst.MakeZeros(t, 0)
		for g := lo; g < hi; g++ {
			if p.used[g] {
				dst.PushString(string(column.AppendCell(column.AppendCell(nil, p.cells[0], g), p.cells[1], g)))
			} else {
				dst.PushNull()
			}
		}
		return nil
	}), nil
}

// bindRespectingNulls picks among tuples of one value, which are never NULL.
func (d direction) bindRespectingNulls(r *request) (*binding, error) {
	args := r.values()
	if len(args) != 1 {
		return nil, nil
	}
	tuple := column.TupleOf(args[0].WithNullable(true))
	b := &binding{args: args, keepsNulls: 1, newFolder: func() folder { return &tupled{folder: newPicker([]*column.Type{tuple}, d), tuple: tuple} }}
	return showing(b, args[0], func(f folder, dst *column.Vector, t *column.Type, lo, hi int) error {
		var tuples column.Vector
		err := f.result(&tuples, tuple, lo, hi)
		dst.MakeZeros(t, 0)
		for _, picked := range tuples.Strings {
			dst.PushCell(column.Cells(picked).At(0))
		}
		return err
	}), nil
}

// tupled gives a folder of one argument the tuple of its own.
type tupled struct {
	folder
	tuple *column.Type
	rows  column.Vector
}

func (t *tupled) add(groups []uint32, args []*column.Vector) error {
	column.ImplodeRecords(&t.rows, t.tuple, args, len(groups))
	return t.folder.add(groups, []*column.Vector{&t.rows})
}

func (t *tupled) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return t.folder.merge(groups, from.(*tupled).folder, fromGroups)
}
