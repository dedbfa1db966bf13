package agg

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A combinator binds a request through calls of an inner aggregate, whose name it is given.
type combinator struct {
	suffix, signature string
	bind              func(r *request, inner string) (*binding, error)
}

// combined returns the function that a combinator at the end of name makes of the rest, or nil.
func combined(name string) *Function {
	for _, c := range []combinator{
		{"Array", "an array for each argument of", bindArray},
		{"ForEach", "an array for each argument of", bindForEach},
		{"Map", "a map whose values are the argument of", bindMap},
		{"Resample", "parameters start, end and step, and a key after the arguments of", bindResample},
		{"OrNull", "the arguments of", bindOrNull},
		{"OrDefault", "the arguments of", bindOrDefault},
		{"ArgMin", "a key after the arguments of", least.bindAmongBest},
		{"ArgMax", "a key after the arguments of", greatest.bindAmongBest},
	} {
		rest, found := strings.CutSuffix(name, strings.ToLower(c.suffix))
		if !found {
			continue
		}
		if inner, ok := parseName(rest); ok && !inner.function.withinGroup {
			return &Function{
				Name: inner.String() + c.suffix, Signature: inner.String() + c.suffix + " with " + c.signature + " " + inner.function.Signature,
				maxParams: manyParams, textParams: true,
				bind: func(r *request) (*binding, error) { return c.bind(r, inner.String()) },
			}
		}
	}
	return nil
}

// inner binds a combinator's aggregate, which has ClickHouse's meaning, and settles r's parameters by it.
func (r *request) inner(name string, args []*column.Type) (*Call, error) {
	env := *r.env
	env.ClickHouse = true
	call, err := Resolve(&env, name, r.params, args, Options{})
	if err == nil {
		r.params = call.Params
	}
	return call, err
}

// wrapper is a folder that leaves its work to an accumulator. Combinators embed it.
type wrapper struct{ inner Accumulator }

func wrap(call *Call, args []*column.Type, newFolder func(w wrapper) folder) *binding {
	return &binding{
		args: args, result: call.Result, ownsNulls: true, keepsOrder: call.KeepsOrder, fixedParams: call.fixedParams,
		newFolder: func() folder { return newFolder(wrapper{call.New()}) },
	}
}

func (w wrapper) wrapped() Accumulator { return w.inner }
func (w wrapper) resize(groups int)    { w.inner.Resize(groups) }

func (w wrapper) add(groups []uint32, args []*column.Vector) error {
	return w.inner.Add(groups, args, len(groups))
}

func (w wrapper) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return w.inner.Merge(groups, from.(interface{ wrapped() Accumulator }).wrapped(), fromGroups)
}

func (w wrapper) result(dst *column.Vector, _ *column.Type, lo, hi int) error {
	return w.inner.Result(dst, lo, hi)
}

func (w wrapper) appendState(dst []byte, group int) []byte { return w.inner.AppendState(dst, group) }

func (w wrapper) mergeState(group uint32, r *stateReader) error {
	r.require(r.rest != "")
	return w.inner.MergeState(group, r.take(len(r.rest)))
}

func bindOrNull(r *request, name string) (*binding, error)    { return bindOr(r, name, true) }
func bindOrDefault(r *request, name string) (*binding, error) { return bindOr(r, name, false) }

func bindOr(r *request, name string, null bool) (*binding, error) {
	call, err := r.inner(name, r.args)
	if err != nil {
		return nil, err
	}
	b := wrap(call, call.Args, func(w wrapper) folder { return orElse{w} })
	if b.keepsNulls = len(call.Args); null && call.Result.Kind != column.Array && call.Result.Kind != column.Map {
		b.result = call.Result.WithNullable(true)
	}
	return b, nil
}

// orElse gives its type's default, which may be NULL, for a group that got no rows.
type orElse struct{ wrapper }

func (o orElse) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	if err := o.inner.Result(dst, lo, hi); err != nil {
		return err
	}
	dst.Type = t
	fallback := column.DefaultValue(t.WithNullable(false))
	var state []byte
	for i := range hi - lo {
		if state = o.inner.AppendState(state[:0], lo+i); len(state) > 0 {
			continue
		}
		if copyCell(dst, i, fallback, 0); t.Nullable {
			setNull(dst, i)
		}
	}
	return nil
}

// overElements binds the inner call to the elements of r's arrays. It returns nil if they are not arrays.
func (r *request) overElements(name string) (*Call, error) {
	elements := elementTypes(r.args)
	if elements == nil {
		return nil, nil
	}
	return r.inner(name, elements)
}

func bindArray(r *request, name string) (*binding, error) {
	call, err := r.overElements(name)
	if call == nil {
		return nil, err
	}
	return wrap(call, listsOf(nil, call), func(w wrapper) folder { return &overArrays{wrapper: w} }), nil
}

// overArrays folds the elements of arrays as if they were rows.
type overArrays struct {
	wrapper
	elements
	groups []uint32
}

func (o *overArrays) add(groups []uint32, args []*column.Vector) error {
	if err := o.explode(args); err != nil {
		return err
	}
	o.groups = o.groups[:0]
	for row, g := range groups {
		for end := int(o.ends[row]); len(o.groups) < end; {
			o.groups = append(o.groups, g)
		}
	}
	return o.feed(o.inner, o.groups)
}

// elements holds the elements of arrays that have equal lengths in each row.
type elements struct {
	all, part    column.Batch
	ends, others []uint32
}

var errLengths = sqlerr.New(sqlerr.ArraySubscriptError, "the arrays must have equal lengths")

func (e *elements) explode(arrays []*column.Vector) error {
	for i, array := range arrays {
		if i == len(e.all.Cols) {
			e.all.Cols = append(e.all.Cols, new(column.Vector))
		}
		e.others = column.Explode(e.all.Cols[i], e.others, array)
		if i == 0 {
			e.ends, e.others = e.others, e.ends
		} else if !slices.Equal(e.ends, e.others) {
			return errLengths
		}
	}
	return nil
}

// span returns the range of a row's elements.
func (e *elements) span(row int) (lo, hi int) {
	if row > 0 {
		lo = int(e.ends[row-1])
	}
	return lo, int(e.ends[row])
}

// feed adds element i to group groups[i], a block at a time.
func (e *elements) feed(acc Accumulator, groups []uint32) error {
	for lo := 0; lo < len(groups); lo += column.BlockRows {
		hi := min(lo+column.BlockRows, len(groups))
		e.part.Borrow(&e.all, lo, hi)
		if err := acc.Add(groups[lo:hi], e.part.Cols, hi-lo); err != nil {
			return err
		}
	}
	return nil
}

// resultsOf makes dst the results of any groups of an accumulator of call.
func resultsOf(dst *column.Vector, call *Call, acc Accumulator, groups []uint32) error {
	if len(groups) == 0 {
		dst.MakeZeros(call.Result, 0)
		return nil
	}
	inOrder := call.New()
	inOrder.Resize(len(groups))
	if err := inOrder.Merge(ascending(nil, len(groups)), acc, groups); err != nil {
		return err
	}
	return inOrder.Result(dst, 0, len(groups))
}
